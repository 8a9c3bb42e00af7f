"""One-step choice: value each query as if it were the last."""

import heapq
import itertools

from app.engine.rule.lookahead import Lookahead
from app.engine.rule.options import TIE, Options, Round, rank
from app.engine.rule.terms import State


def one_step_options(look: Lookahead, state: State, *, value_all: bool = False) -> Options:
    """A query that tells nothing cannot be best, so it is valued only with `value_all`."""
    found = look.extend(state, (look.terms.askable if value_all else look.terms.informative)(state))
    ranked = rank([look.stopping(state), *found.options()])
    return Options(ranked, min(ranked[0].score, found.left_out))


def one_step_costs_at_least(look: Lookahead, state: State, first: Round, score: float) -> bool:
    """Follows one-step choice, likeliest branch first, until its prices and losses alone prove it or work runs out."""
    bound, order = 0.0, itertools.count()
    branches = [(-1.0, next(order), state, 0.0)]
    while branches and bound * TIE < score and (look.seconds_left > 0 or branches[0][2] is state):
        unlikeliness, _, here, floor = heapq.heappop(branches)
        ask = first if here is state else () if look.is_adequate(here) else one_step_options(look, here).best.ask
        bound -= unlikeliness * ((look.terms.price(here.left, ask) if ask else look.stopping(here).score) - floor)
        for _, chance, after in look.answered(here, ask) if ask else ():
            heapq.heappush(branches, (unlikeliness * chance, next(order), after, floor := look.floor(after)))
            bound -= unlikeliness * chance * floor
    return bound * TIE >= score
