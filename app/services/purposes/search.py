"""Search sessions."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from app.engine.anticipating import imagine
from app.engine.arrays import Flags, Ints
from app.engine.seam import Answer, Decision, Prospect, Request, Situation, total_price
from app.engine.search.goals import Goal
from app.engine.search.problem import SearchProblem, random_half
from app.engine.search.strategies import STRATEGIES
from app.errors import Invalid
from app.money import PLACES
from app.services.fields import MOST_PRICE, parse
from app.services.purposes.base import (
    MOST_OBSERVATIONS,
    Given,
    Observation,
    Outcome,
    choose_strategy,
    flag_rows,
    hidden_columns,
)
from app.services.purposes.search_features import load_features
from app.services.purposes.search_findings import Findings
from app.services.purposes.search_settings import SearchPriceSpec, SearchSessionSpec
from app.tables.columns import Table
from app.tables.matching import numbers_in
from app.wording import listed, quoted

DEFAULT_CHECK = 5


class SearchPurpose:
    deadline, fans_out = None, False

    def __init__(self, spec: SearchSessionSpec, table: Table, seed: int) -> None:
        self.spec, self.table = spec, table
        self.strategy = choose_strategy(STRATEGIES, spec.strategy)
        self.goals = [goal.model_dump() for goal in spec.goals]
        # A target or a limit would tell the specialist what to find.
        self.wanted = {"goals": _describe_goals(spec, table)}
        # A pool may come with its goals filled in. Nobody may see those values without paying for them.
        goal_names = {_bare(goal.name) for goal in spec.goals}
        self.hidden = hidden_columns(table, spec) | {c.name for c in table.columns if _bare(c.name) in goal_names}
        self.columns, features = load_features(table, self.hidden)
        held_out = _held_out(spec, table.cells.height, seed)
        self.problem = SearchProblem(
            features=features,
            goals=tuple(Goal(**goal.model_dump(exclude={"unit"})) for goal in spec.goals),
            price=spec.price.default,
            row_prices=_row_prices(spec.price, table),
            held_out=held_out,
            check=_check_count(spec, has_holdout=held_out is not None),
            more=spec.more,
            keep=spec.keep,
            leaf=spec.leaf,
            depth=spec.depth,
        )
        self.size = 4 * int(table.cells.estimated_size())

    def may_take(self, user_id: int, request: Request, answers: Sequence[Answer]) -> bool:
        return True

    def foresee(self, situation: Situation[SearchProblem], decision: Decision) -> Prospect:
        problem = self.problem
        more = min(situation.left.requests or 0, problem.features.size) * problem.check_price
        return Prospect(spend=float(total_price(situation.pending) + more), at_most=problem.row_prices is None)

    def think_ahead(self, situation: Situation[SearchProblem], by: int) -> Iterator[None]:
        """Any values will do: what takes most time is learnt from the measurements before the latest."""
        whole = (answer for answer in reversed(situation.answers) if len(answer.values) == len(self.goals))
        self.strategy(imagine(situation, next(whole, Answer(0))))
        yield

    def check(self, given: Given) -> None:
        if given.failure == "cannot_tell":
            raise Invalid('A `failure` in a search is "failed" or "impossible".')
        names = [goal.name for goal in self.problem.goals]
        goals = listed([quoted(name) for name in names], most=12)
        if given.label is not None or not (given.values or given.failure):
            raise Invalid(
                f"An answer in a search has no `label`: it is `values`, with a number for {goals}, or a `failure`."
            )
        if unknown := [quoted(name) for name in given.values or () if name not in names]:
            raise Invalid(f"There is no goal {listed(unknown)}. The goals are {goals}.")
        if given.failure and len(given.values or ()) == len(names):
            raise Invalid(f"The answer has a value for every goal, so it cannot also be {given.failure}.")

    def is_whole(self, given: Given) -> bool:
        return bool(given.failure) or len(given.values or ()) == len(self.goals)

    def conclude(self, situation: Situation[SearchProblem]) -> Outcome:
        findings = Findings(self.problem, self.table, self.hidden, self.columns, situation.answers)
        return Outcome(findings.as_result(), goals=self.goals)


def with_premeasured(spec: SearchSessionSpec, table: Table) -> SearchSessionSpec:
    """Values in the pool's goal columns become observations. By default, not if they leave no row to measure."""
    names = find_goal_columns(spec, [c.name for c in table.columns if c.name not in spec.hidden_columns])
    if spec.premeasured and not names:
        raise Invalid("premeasured is true, but the pool has no column named like a goal.")
    if spec.premeasured is False or not names:
        return spec
    filled = np.any([table.cells.get_column(name).is_not_null().to_numpy() for name in names.values()], axis=0)
    if filled.all() and not spec.premeasured:
        return spec
    if len(rows := np.flatnonzero(filled)) + len(spec.observations) > MOST_OBSERVATIONS:
        raise Invalid(
            f"The pool has goal values for {len(rows):,} rows, and a search takes at most {MOST_OBSERVATIONS:,} "
            "measured beforehand. Use fewer, or leave them out (premeasured: false)."
        )
    values = pl.DataFrame([numbers_in(table, name).gather(rows).alias(str(i)) for i, name in enumerate(names.values())])
    known = [
        {"row": row, "values": {goal: value for goal, value in zip(names, cells, strict=True) if value is not None}}
        for row, cells in zip(rows.tolist(), values.iter_rows(), strict=True)
    ]
    return spec.model_copy(update={"observations": [*parse(list[Observation], known), *spec.observations]})


def find_goal_columns(spec: SearchSessionSpec, columns: Sequence[str]) -> dict[str, str]:
    """By goal, where it has one."""
    return {
        goal.name: found[0]
        for goal in spec.goals
        if (found := [n for n in columns if n == goal.name] or [n for n in columns if _bare(n) == _bare(goal.name)])
    }


def _describe_goals(spec: SearchSessionSpec, table: Table) -> list[dict[str, str | None]]:
    """A goal with no unit has that of its column, if there is one."""
    columns, units = find_goal_columns(spec, table.cells.columns), table.units()
    return [
        {"name": goal.name, "direction": goal.direction}
        | ({"unit": unit} if (unit := goal.unit or units.get(columns.get(goal.name, ""))) else {})
        for goal in spec.goals
    ]


def _bare(name: str) -> str:
    return name.rstrip("+- ").casefold()


def _row_prices(price: SearchPriceSpec, table: Table) -> Ints | None:
    if price.column is None:
        return None
    prices = numbers_in(table, price.column).fill_null(float(price.default)).to_numpy()
    if (wrong := (prices < 0) | (prices > MOST_PRICE) | ((prices > 0) & (prices < 10**-PLACES))).any():
        raise Invalid(
            f"Row {wrong.argmax()} has the price {prices[wrong.argmax()]:g} in the column {quoted(price.column)}. "
            f"A price is 0, or from {10**-PLACES:f} to {MOST_PRICE:,}."
        )
    return np.asarray(np.rint(prices * 10**PLACES), dtype=np.int64)


def _held_out(spec: SearchSessionSpec, size: int, seed: int) -> Flags | None:
    if spec.holdout_rows is None:
        if not spec.holdout:
            return None
        # Holding out a row that is measured already would waste what is known of it.
        held_out = random_half(size, seed) & ~np.isin(np.arange(size), [known.row for known in spec.observations])
    elif not spec.holdout:
        raise Invalid("holdout_rows is given, but holdout is not true.")
    else:
        held_out = flag_rows(spec.holdout_rows, size, "holdout_rows")
    if held_out.all() or not held_out.any():
        raise Invalid("A holdout needs at least one row set aside, and at least one left to study.")
    return held_out


def _check_count(spec: SearchSessionSpec, *, has_holdout: bool) -> int:
    check = min(DEFAULT_CHECK, spec.max_requests) if spec.check is None else spec.check
    if check > spec.max_requests:
        raise Invalid(f"check is {check}, but max_requests, which counts the checks, is only {spec.max_requests}.")
    if has_holdout and not check:
        raise Invalid("A holdout needs at least one check, since only a checked row can win.")
    return check
