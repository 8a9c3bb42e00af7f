"""Conditional continuation: value each round together with the best choices after each of its answers.

A search that runs out of time departs from one-step choice only for a policy that is proved no worse. That policy is
then carried from decision to decision, and given up only for a better one.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from app.engine.rule import set_planner
from app.engine.rule.induction import Induction
from app.engine.rule.lookahead import Additions, Lookahead
from app.engine.rule.options import TIE, Option, Options, Policy, Step, rank
from app.engine.rule.set_planner import SetPlanner
from app.engine.rule.terms import State

LEAST_SEARCH_SECONDS = 0.001


@dataclass(frozen=True)
class Planned(Options):
    write_policy: Callable[[], Policy] = list
    is_promise: bool = False  # later decisions must keep to the policy, or beat it


def conditional_options(look: Lookahead, state: State, promised: Policy | None = None) -> Planned:
    """`promised` is what an earlier decision foresaw for this state. An empty one stops here."""
    stop, queries = look.stopping(state), look.terms.informative(state)
    if not len(queries):
        return Planned([stop], stop.score)
    first = look.extend(state, queries) if promised is None or not set_planner.suits(look, state) else None
    safe = rank([stop, *(first.options() if first else ())])[0]
    if promised is not None:
        safe = Option(*promised[0][:3]) if promised else stop
    as_before = promised or ([Step(safe.ask, safe.total, safe.score, {})] if safe.ask else [])
    if price := look.problem.planning_price:  # no longer than the most that it could save would pay for
        look.seconds_left = min(look.seconds_left, (safe.score - (floor := look.floor(state))) / price)
        if look.seconds_left < LEAST_SEARCH_SECONDS:
            return Planned([safe], floor, lambda: as_before, bool(promised))

    planner = _choose_planner(look, state, first)
    found = planner.search()
    best = found.best
    if promised is not None and safe.score * TIE < best.score:
        return Planned([safe], found.lower_bound, lambda: as_before, is_promise=True)
    if promised is None and not found.exact and not planner.matches_one_step(best.score):
        chosen = next(option for option in found.ranked if option.ask == safe.ask)
        return Planned([chosen], found.lower_bound, lambda: planner.write_policy(chosen) if chosen.ask else [])
    return Planned(
        found.ranked, found.lower_bound, lambda: planner.write_policy(best) if best.ask else [], not found.exact
    )


def all_conditional_options(look: Lookahead, state: State) -> Options:
    """Every first round with its best continuation, and not only the best."""
    queries = look.terms.askable(state)
    # A query that tells nothing comes last, so that it loses a tie.
    informative = look.terms.informative(state)
    first = look.extend(state, np.concatenate([informative, np.setdiff1d(queries, informative)]))
    if not len(informative):
        return Options(rank([look.stopping(state), *first.options()]), look.stopping(state).score)
    return _choose_planner(look, state, first).search(value_all=True)


def _choose_planner(look: Lookahead, state: State, first: Additions | None) -> SetPlanner | Induction:
    if first is None or set_planner.suits(look, state):
        return SetPlanner(look, state, first)
    return Induction(look, state, first)
