"""Fixed batch: choose a set before any of its answers, pay for every member, and value the set jointly."""

import heapq
import math

import numpy as np

from app.engine.rule.lookahead import SECONDS_PER_CALL, Lookahead
from app.engine.rule.options import TIE, Options, Round, joined, rank
from app.engine.rule.terms import State

SECONDS_PER_SET = 2e-6


def batch_options(look: Lookahead, state: State, *, keep: int = 1) -> Options:
    """The `keep` best sets. The best so far is grown first, so a short search is at least a greedy one."""
    # A member that tells nothing cannot be in the best set, but belongs in a list of options.
    terms, stop = look.terms, look.stopping(state)
    candidates = terms.informative if keep == 1 else terms.askable
    first = candidates(state)
    cheapest = terms.least_addition(first)
    valued = {stop.ask: stop}
    lowest = [-stop.score]  # a max-heap of the `keep` lowest scores
    frontier: list[tuple[float, Round, float]] = [(stop.score, (), 0.0)]
    bound = math.inf
    while frontier:
        _, members, price = heapq.heappop(frontier)
        if len(members) == state.left.requests or (len(lowest) == keep and (price + cheapest) * TIE >= -lowest[0]):
            continue
        if members and look.seconds_left <= 0:
            bound = min(bound, price + cheapest)
            continue
        allowed = (candidates(state, members) if members else first).tolist()
        queries = np.array([query for query in allowed if joined(members, query) not in valued], dtype=int)
        look.seconds_left -= SECONDS_PER_CALL + SECONDS_PER_SET * len(allowed)
        if not len(queries):
            continue
        if members and not look.can_extend(state, members, queries):
            bound = min(bound, price + cheapest)
            continue
        found = look.extend(state, queries, members)
        bound = min(bound, found.left_out)
        for option, larger_price in zip(found.options(members), found.prices.tolist(), strict=True):
            valued[option.ask] = option
            heapq.heappush(frontier, (option.score, option.ask, larger_price))
            (heapq.heappush if len(lowest) < keep else heapq.heappushpop)(lowest, -option.score)
    contenders = [option for option in valued.values() if option.score <= -lowest[0] * TIE]
    ranked = rank(sorted(contenders, key=lambda option: len(option.ask)))[:keep]
    return Options(ranked, min(bound, ranked[0].score))
