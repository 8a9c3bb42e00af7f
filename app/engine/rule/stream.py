"""Cases that arrive one at a time. Each is asked about or gone, so it is weighed against those still expected."""

import math
from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from app.engine.arrays import Floats, Ints
from app.engine.compiling import compiled
from app.engine.rule.conditional import conditional_options
from app.engine.rule.lookahead import SECONDS_PER_CALL, SECONDS_PER_CELL, Branch, Lookahead
from app.engine.rule.options import TIE, Option, Plan, Round, rank
from app.engine.rule.premises import Stream
from app.engine.rule.terms import MOST_ROUNDS, State

MOST_CELLS = 2_000_000  # arrivals × queries, in one state
MOST_BRANCHES = 16  # of the answers that are still out
PLENTY = 5  # expected arrivals of the best type for each answer still wanted, from which it is waited for


class _OutOfWork(Exception):
    pass


@dataclass(frozen=True)
class Verdict:
    ask: Round  # nothing is passing
    plan: Plan
    totals: tuple[float, float] | None  # of asking and of passing, where they are known
    wants_more: bool  # some later case would be asked about


def weigh_arrival(look: Lookahead, state: State, out: Round, type_: int | None, to_come: Stream) -> Verdict:
    """`out` is paid for and not yet answered. Later cases are taken to arrive after the answers before them."""
    branches, seconds = look.imagine(state, out, MOST_BRANCHES), look.seconds_left
    queries = np.unique(np.concatenate([look.terms.informative(branch.state) for branch in branches]))
    queries = queries[look.terms.types[queries] == type_]
    for branch in branches:
        queries = np.intersect1d(queries, look.terms.askable(branch.state))
    try:
        options = _Recursion(look.afresh(seconds / 2), to_come.shares).value_choices(
            branches, queries, to_come.arrivals
        )
    except _OutOfWork:
        return _by_rank(look.afresh(seconds / 2), state, branches, queries, to_come, len(out))
    passing, *asking = options
    # A case that would be asked about sooner or later is asked about now, since the later one may never come.
    asks_later = passing.score * TIE < sum(branch.chance * look.stopping(branch.state).score for branch in branches)
    best = rank([*asking, passing] if asks_later else options)[0]
    totals = (rank(asking)[0].total, passing.total) if asking else None
    exact = len(branches) < MOST_BRANCHES
    return Verdict(best.ask, Plan(best.total, best.total if exact else 0.0, exact), totals, asks_later)


class _Recursion:
    def __init__(self, look: Lookahead, shares: Floats) -> None:
        self.look, self._shares, self._known = look, shares, dict[Hashable, Floats]()

    def value_choices(self, branches: list[Branch], queries: Ints, later: int) -> list[Option]:
        """Passing first, then each query."""
        if later > MOST_CELLS:
            raise _OutOfWork
        options = []
        for ask in [(), *zip(queries.tolist())]:
            score, total = sum(
                (b.chance * self._after(b.state, ask, later, 0)[:, later] for b in branches), np.zeros(2)
            )
            options.append(Option(ask, float(total), float(score)))
        return options

    def _after(self, state: State, ask: Round, later: int, depth: int) -> Floats:
        price, values = self.look.terms.price(state.left, ask), np.zeros((2, later + 1))
        for _, chance, after in self.look.answered(state, ask):
            values += chance * self._values(after, later, depth + 1)
        return values + price

    def _values(self, state: State, arrivals: int, depth: int) -> Floats:
        """[score or total, arrivals left]"""
        look = self.look
        if (known := self._known.get(identity := look.identity(state))) is not None and known.shape[1] > arrivals:
            return known[:, : arrivals + 1]
        stop, queries = look.stopping(state), look.terms.informative(state)
        wanted = (look.terms.prices(state.left, queries) < stop.score) & (self._shares[look.terms.types[queries]] > 0)
        queries = queries[wanted & bool(arrivals) & (not look.is_adequate(state))]
        queries = queries[np.argsort(look.terms.types[queries], kind="stable")]
        cells = (arrivals + 1) * (1 + len(queries))
        look.seconds_left -= SECONDS_PER_CALL + 4 * cells * SECONDS_PER_CELL
        if look.seconds_left <= 0 or cells > MOST_CELLS or depth > MOST_ROUNDS:
            raise _OutOfWork
        values = np.array([[stop.score], [stop.total]]).repeat(arrivals + 1, axis=1)
        if len(queries):
            asking = np.stack([self._after(state, (query,), arrivals - 1, depth) for query in queries.tolist()])
            sweep(values, asking, look.terms.types[queries], self._shares)
        self._known[identity] = values
        return values


@compiled
def sweep(values: Floats, asking: Floats, types: Ints, shares: Floats) -> None:
    """Each arrival is of some type, and is then asked about by the best of that type's queries, or passed."""
    for n in range(1, values.shape[1]):
        score, total = values[0, n - 1], values[1, n - 1]
        values[0, n], values[1, n] = score, total
        best_score, best_total = score, total
        for place in range(len(types)):
            if asking[place, 0, n - 1] * TIE < best_score:
                best_score, best_total = asking[place, 0, n - 1], asking[place, 1, n - 1]
            if place + 1 == len(types) or types[place + 1] != types[place]:
                values[0, n] += shares[types[place]] * (best_score - score)
                values[1, n] += shares[types[place]] * (best_total - total)
                best_score, best_total = score, total


def _by_rank(look: Lookahead, state: State, branches: list[Branch], here: Ints, to_come: Stream, out: int) -> Verdict:
    """Ask if fewer better cases are expected to come than a plan with every type to hand would still ask about."""
    terms, shares, later = look.terms, to_come.shares, to_come.arrivals
    likeliest = max(branches, key=lambda branch: branch.chance).state
    planned = conditional_options(look.afresh(look.seconds_left), likeliest)
    loss = sum(branch.chance * branch.state.loss for branch in branches)
    plan = Plan(loss, 0.0 if out else look.as_plan(likeliest, planned).lower_bound, exact=False)
    queries = np.union1d(terms.informative(likeliest), here)
    if not len(here) or not planned.best.ask:
        return Verdict((), plan, None, bool(planned.best.ask))
    worth = _worth_for_price(look, branches, queries)
    place = np.searchsorted(queries, here)[worth[np.searchsorted(queries, here)].argmax()]
    query, policy = int(queries[place]), planned.write_policy()
    better = np.unique(terms.types[queries[worth > worth[place] * TIE]])
    expected = float((1 - (1 - shares[better]) ** later).sum())
    wanted = math.log(1 + len(policy), len(look.problem.labels))
    wanted = min(wanted, math.inf if state.left.requests is None else state.left.requests)
    can_wait = later * shares[terms.types[list(planned.best.ask)]].max() >= PLENTY * wanted
    takes = query in planned.best.ask or (not can_wait and worth[place] > TIE and expected < wanted)
    return Verdict((query,) if takes else (), plan, None, wants_more=True)


def _worth_for_price(look: Lookahead, branches: list[Branch], queries: Ints) -> Floats:
    saved, prices = np.zeros(len(queries)), look.terms.prices(branches[0].state.left, queries)
    for _, chance, state in branches:
        found = look.extend(state, queries)
        places = np.searchsorted(queries, found.queries)
        saved[places] += chance * (look.stopping(state).score - found.scores + found.prices)
    return saved / (prices + 1e-12)
