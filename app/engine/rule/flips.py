"""The prices at which the first choice changes."""

import copy
from dataclasses import dataclass

from app.engine.rule.lookahead import Lookahead
from app.engine.rule.options import Round
from app.engine.rule.terms import State
from app.engine.rule.ways import Way
from app.money import PLACES

MOST_SECONDS = 1.0  # for each query, beyond a few trials
LEAST_TRIALS = 4
MOST_QUERIES = 4


@dataclass(frozen=True)
class Flip:
    query: int
    price: float  # as it stands
    flips_at: float
    then_ask: Round
    exact: bool


def find_flips(look: Lookahead, state: State, way: Way, first: Round, rivals: list[int]) -> list[Flip]:
    """How dear each query of the first round must get to be dropped, and how cheap each rival must get to be taken."""
    beyond = round(state.loss * 10**PLACES) + 1
    queries = [*first, *(query for query in rivals if query not in first)][:MOST_QUERIES]
    ends = {query: int(look.terms.charges[query]) + beyond if query in first else 0 for query in queries}
    return [flip for query, end in ends.items() if (flip := _bisect(look, state, way, first, query, min(end, 2**60)))]


def _bisect(look: Lookahead, state: State, way: Way, first: Round, query: int, far: int) -> Flip | None:
    terms = copy.copy(look.terms)
    terms.charges = terms.charges.copy()
    near, seconds = int(terms.charges[query]), min(look.problem.planning_seconds, MOST_SECONDS)
    spent, trials, exact = 0.0, 0, True

    def choose_at(charge: int) -> Round:
        nonlocal spent, trials, exact
        terms.charges[query] = charge
        trial = Lookahead(terms, seconds, look.seed)
        options = way.choose(trial, state)
        spent, trials = spent + seconds - trial.seconds_left, trials + 1
        exact &= options.exact or not way.plans_ahead
        return options.best.ask

    if (then_ask := choose_at(far)) == first:
        return None
    # Where plans are not proved best, more digits would only be noise.
    while abs(far - near) > (1 if exact else max(1, near // 100)) and (spent < MOST_SECONDS or trials < LEAST_TRIALS):
        # The flip is usually close to the present price, and the far end a long way off.
        middle = min((near + far) // 2, 2 * near + 10**PLACES)
        if (ask := choose_at(middle)) == first:
            near = middle
        else:
            far, then_ask = middle, ask
    price = int(look.terms.charges[query]) / 10**PLACES
    # The tie itself may fall on either side, one millionth apart.
    flips_at = min(near, far, key=lambda charge: len(str(charge).rstrip("0"))) if abs(far - near) <= 1 else far
    return Flip(query, price, flips_at / 10**PLACES, then_ask, exact and abs(far - near) <= 1)
