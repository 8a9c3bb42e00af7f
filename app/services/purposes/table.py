"""Rule sessions on a table family."""

from collections.abc import Mapping, Sequence

import numpy as np

from app.engine.anticipating import Anticipating
from app.engine.arrays import Floats
from app.engine.rule.belief import Belief, find_label_chances, learn, predict
from app.engine.rule.endings import describe_basis
from app.engine.rule.fitted.logit import Votes
from app.engine.rule.problem import RuleProblem
from app.engine.rule.strategies import STRATEGIES
from app.engine.seam import Answer, Request, Situation
from app.errors import Conflict, Invalid
from app.portable.inputs import Inputs, Types
from app.portable.rule import ByType, Rule
from app.services.backend import Backend
from app.services.families import RuleTable
from app.services.purposes.base import Outcome, choose_strategy
from app.services.purposes.rule import RulePurpose
from app.services.purposes.rule_settings import RuleSessionSpec
from app.services.purposes.table_problem import TableBuilder
from app.tables.sheet import Cell, whole_if_possible

MOST_SECONDS_AHEAD = 1  # a longer plan, which cannot be broken off, would hold up other sessions and a shutdown
CONTRADICTED = "The session's answers contradict its premises, so it has no rule. Correct an answer or revise them."


class TablePurpose(RulePurpose):
    kind = "table"
    problem: RuleProblem

    def __init__(self, backend: Backend, spec: RuleSessionSpec, family: RuleTable, user_ids: Mapping[str, int]) -> None:
        super().__init__(backend, spec, family.labels, user_ids)
        spec.refuse_any(("label_column", "label_error", "added_labels", "overlap"), "a table family")
        if spec.type_column is None:
            raise Invalid("A session on a table family needs a `type_column`: the column that gives each case's type.")
        self.strategy = Anticipating(choose_strategy(STRATEGIES, spec.strategy))
        self.type_column, self.types = spec.type_column, Types(self.table.column(spec.type_column), family.types)
        self.problem = TableBuilder(spec, family).build(*self._read_types())
        self.size = int(self.table.cells.estimated_size()) + 8 * family.table.size * len(self.problem.predictions)

    def conclude(self, situation: Situation[RuleProblem]) -> Outcome:
        problem, result = self.problem, self.describe_answering(situation.answers)
        if not isinstance(belief := learn(problem, situation.answers), Belief):
            return Outcome({"posterior": None, "rule": None, "types": None, **result})
        prediction, chances = predict(problem, belief), self._find_chances(belief)
        names = [problem.predictions[choice] for choice in prediction.choices.tolist()]
        places = {label: place for place, label in enumerate(problem.labels)}
        types = {
            type_: {
                "cases": whole_if_possible(float(prediction.cases[t])),
                "chance": float(chances[t, places[names[t]]]) if names[t] in places else None,
                "expected_loss": float(prediction.losses[t]),
            }
            for t, type_ in enumerate(problem.types)
        }
        posterior = dict(zip(problem.rules, belief.posterior.tolist(), strict=True))
        rule = dict(zip(problem.types, names, strict=True))
        return Outcome({"posterior": posterior, "rule": rule, "types": types, **result}, prediction.loss)

    def make_rule(self, answers: Sequence[Answer]) -> Rule:
        if not isinstance(belief := learn(problem := self.problem, answers), Belief):
            raise Conflict(CONTRADICTED)
        model, basis = (
            ByType(predict(problem, belief).choices, self._find_chances(belief)),
            describe_basis(problem, answers),
        )
        return Rule(problem.labels, problem.predictions, self.types, np.zeros(0), Inputs(), Votes(), model, basis)

    def show_example(self, type_: str) -> dict[str, Cell]:
        return {self.type_column: type_, "written example": self.spec.examples[type_]}

    def _find_chances(self, belief: Belief) -> Floats:
        rules = np.flatnonzero(belief.posterior)
        return find_label_chances(self.problem, rules, belief.posterior[rules])

    def _expect_answer(self, situation: Situation[RuleProblem]) -> Floats | None:
        if self.problem.planning_seconds > MOST_SECONDS_AHEAD:
            return None
        problem, belief = self.problem, learn(self.problem, situation.answers)
        type_ = problem.type_of(problem.query_of(situation.pending[0]))
        return self._find_chances(belief)[type_] if isinstance(belief, Belief) else None

    def _find_heard(self, request: Request, answers: Sequence[Answer]) -> set[int | None]:
        problem = self.problem
        if (type_ := problem.type_of(problem.query_of(request))) in problem.transitions:
            return set()
        return {a.by for a in answers if a.bought and problem.type_of(problem.query_of(a)) == type_}
