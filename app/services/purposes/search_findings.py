"""The result of a search, in the pool's own names."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from app.engine.seam import Answer
from app.engine.search.goals import measure
from app.engine.search.problem import SearchProblem
from app.engine.search.result import compute_medians, non_dominated, progress, rank_tree
from app.engine.search.tree import Cut, Tree
from app.services.purposes.search_features import FeatureColumns
from app.tables.columns import Table
from app.tables.sheet import as_text, whole_if_possible

MOST_NON_DOMINATED = 200


class Findings:
    def __init__(
        self,
        problem: SearchProblem,
        table: Table,
        hidden: frozenset[str],
        columns: FeatureColumns,
        answers: Sequence[Answer],
    ) -> None:
        self.problem, self.table, self.hidden, self.columns = problem, table, hidden, columns
        self.answers = problem.admit(answers)
        self.measured = measure(problem.goals, self.answers)
        self.tree = rank_tree(problem.grow_tree(self.measured), self.measured)

    def as_result(self) -> dict[str, Any]:
        measured, contenders = self.measured, self.problem.contenders(self.measured)
        best = None
        if len(contenders):
            best = self._row(contenders[0])
            best["measurements"] = Counter(answer.row for answer in self.answers if answer.values)[best["row"]]
            best["case"] = self.table.case(best["row"], self.hidden)
        front = non_dominated(measured, contenders, MOST_NON_DOMINATED)
        others = np.setdiff1d(np.arange(len(measured.rows)), front)[-MOST_NON_DOMINATED:]
        return {
            "best": best,
            "measured": len(measured.rows),
            "within_limits": int(measured.within_limits.sum()),
            "non_dominated": [self._row(place) for place in front],
            "others": [self._row(place) for place in others.tolist()],
            "progress": [
                {"requests": step.requests, "spent": whole_if_possible(float(step.spent)), **self._row(step.best)}
                for step in progress(measured, contenders, self.answers)
            ],
            "tree": self._branches(self.tree, self.tree.leaf_means()),
        }

    def _row(self, position: int) -> dict[str, Any]:
        return {"row": int(self.measured.rows[position]), "values": self.measured.named_values(position)}

    def _branches(self, tree: Tree, leaf_means: list[float]) -> list[dict[str, Any]]:
        """The better one first. Leaves are numbered from the best."""
        if not tree.split:
            return []
        cut, *sides = tree.split
        branches = []
        for condition, side in sorted(zip(self._conditions(cut), sides, strict=True), key=lambda pair: pair[1].mean):
            medians = compute_medians(side, self.measured).tolist()
            branches.append(
                {
                    "if": condition,
                    "rows": len(side.rows),
                    "medians": {goal.name: value for goal, value in zip(self.problem.goals, medians, strict=True)},
                    "leaf": None if side.split else leaf_means.index(side.mean) + 1,
                    "then": self._branches(side, leaf_means),
                }
            )
        return branches

    def _conditions(self, cut: Cut) -> list[str]:
        """In words: that the cut holds, and that it does not."""
        if not cut.is_number:
            name, levels = list(self.columns.levels.items())[cut.feature]
            return [f"{name} {verb} {levels[int(cut.at)]}" for verb in ("is", "is not")]
        name = self.columns.numbers[cut.feature]
        conditions = [f"{name} {sign} {as_text(cut.at)}" for sign in "≤>"]
        if self.table.cells.get_column(name).has_nulls():
            conditions[0 if cut.missing_goes_yes else 1] += " or missing"
        return conditions
