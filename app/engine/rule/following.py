"""The expected cost of following a way of choosing until it stops."""

import heapq
import itertools
from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from app.engine.rule.conditional import conditional_options
from app.engine.rule.lookahead import Lookahead
from app.engine.rule.options import Plan, Round
from app.engine.rule.terms import State
from app.engine.rule.ways import Way

SHARE_FOR_SAMPLES = 0.5
SECONDS_PER_DRAW = 2e-5


@dataclass(frozen=True)
class Followed:
    plan: Plan
    seconds: float  # the work that its later decisions are expected to take


def follow(look: Lookahead, state: State, way: Way, first: Round) -> Followed:
    """Ask the first round, then what the way says, likeliest branch first.

    What the work does not reach is estimated from paths drawn through it, or failing that as if questioning ended.
    """
    if way.plans_ahead:
        return Followed(_plan_after(look, state, first), 0.0)
    total, seconds, order, kept_back = state.loss, 0.0, itertools.count(), SHARE_FOR_SAMPLES * look.seconds_left
    branches, seen = [(-1.0, next(order), state)], dict[Hashable, tuple[Round, float]]()
    while branches and (look.seconds_left > kept_back or branches[0][2] is state):
        unlikeliness, _, here = heapq.heappop(branches)
        if (identity := look.identity(here)) not in seen and here is not state:
            seen[identity] = _decide(look, here, way)
        (ask, took), chance = (first, 0.0) if here is state else seen[identity], -unlikeliness
        seconds += chance * took
        if ask:
            total += chance * (look.terms.price(here.left, ask) - here.loss)
            for branch in look.answered(here, ask):
                total += chance * branch.chance * branch.state.loss
                heapq.heappush(branches, (-chance * branch.chance, next(order), branch.state))
    if not branches and look.seconds_left > 0:
        return Followed(Plan(max(total, 0.0), max(total, 0.0), exact=True), seconds)
    rng, chances = np.random.default_rng(look.seed), -np.array([branch[0] for branch in branches])
    paths = []
    while branches and (path := _draw_path(look, branches[_draw(rng, chances)][2], way, rng)):
        paths.append(path)
    if paths:
        more_total, more_seconds = chances.sum() * np.mean(paths, axis=0)
        total, seconds = total + float(more_total), seconds + float(more_seconds)
    floor = min(state.loss, look.floor(state))
    return Followed(Plan(max(total, floor), floor, exact=False), seconds)


def _plan_after(look: Lookahead, state: State, first: Round) -> Plan:
    total = bound = look.terms.price(state.left, first)
    seconds, exact = look.seconds_left, True
    for _, chance, after in look.answered(state, first):
        plan = Plan(after.loss, after.loss, exact=True)
        if not look.is_adequate(after):
            plan = look.as_plan(after, conditional_options(look.afresh(seconds * chance), after))
        total, bound, exact = total + chance * plan.total, bound + chance * plan.lower_bound, exact and plan.exact
    return Plan(total, bound, exact)


def _decide(look: Lookahead, state: State, way: Way) -> tuple[Round, float]:
    before = look.seconds_left
    return way.ask(look, state), before - look.seconds_left


def _draw_path(look: Lookahead, state: State, way: Way, rng: np.random.Generator) -> tuple[float, float] | None:
    """What one run of answers adds to the total and to the work. None if the work ran out on the way."""
    change, seconds = -state.loss, 0.0
    while look.seconds_left > 0:
        ask, took = _decide(look, state, way)
        look.seconds_left -= SECONDS_PER_DRAW
        seconds += took
        if not ask:
            return change + state.loss, seconds
        branches = look.answered(state, ask)
        change += look.terms.price(state.left, ask)
        state = branches[_draw(rng, np.array([branch.chance for branch in branches]))].state
    return None


def _draw(rng: np.random.Generator, chances: np.ndarray) -> int:
    return int(rng.choice(len(chances), p=chances / chances.sum()))
