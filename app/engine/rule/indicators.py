"""Cheaper indicators of what to ask (Settles, Active Learning Literature Survey, sections 3 and 4).

None of them knows what an answer is worth. Each asks its favourite among the queries that cost less than knowing
everything would save, and stops when there is none.
"""

import math
from collections.abc import Callable

import numpy as np
from scipy.special import entr

from app.engine.arrays import Floats, Ints
from app.engine.rule.belief import count_receiving, find_label_chances
from app.engine.rule.lookahead import Lookahead
from app.engine.rule.options import TIE, Option, Options
from app.engine.rule.terms import State

type Indicator = Callable[[Lookahead, State, Ints], Floats]

PLAUSIBLE = 0.05  # of the likeliest rule's chance
LEAST_INFORMATION = 1e-12


def uncertainty(look: Lookahead, state: State, queries: Ints) -> Floats:
    """The entropy of the type's label."""
    return np.asarray(entr(look.label_chances(state)).sum(axis=1)[look.terms.types[queries]])


def disagreement(look: Lookahead, state: State, queries: Ints) -> Floats:
    """The entropy of the plausible rules' votes, one vote each."""
    committee = state.rules[state.masses >= PLAUSIBLE * state.masses.max()]
    votes = find_label_chances(look.problem, committee, np.full(len(committee), 1 / len(committee)))
    return np.asarray(entr(votes).sum(axis=1)[look.terms.types[queries]])


def expected_change(look: Lookahead, state: State, queries: Ints) -> Floats:
    """How many types' predictions the answer is expected to change."""
    changes = np.zeros(len(queries))
    for some, chances, costs in look.costs_after(state, queries):
        now = costs[0].sum(axis=0)
        chosen = (now <= now.min(axis=0) * TIE).argmax(axis=0)
        is_beaten = costs[:, :, chosen, np.arange(len(chosen))] > costs.min(axis=2) + (TIE - 1) * now.max(axis=0)
        changes[some] = (chances * is_beaten.sum(axis=2)).sum(axis=1)
    return changes


def coverage(look: Lookahead, state: State, queries: Ints) -> Floats:
    """The type's receiving cases, shared among the answers about it."""
    problem = look.problem
    asked = np.bincount([problem.type_of(query) for query, _ in state.evidence], minlength=len(problem.types))
    return np.asarray((count_receiving(problem, state.used) / (1 + asked))[look.terms.types[queries]])


def at_random(look: Lookahead, state: State, queries: Ints) -> Floats:
    return np.random.default_rng([look.seed, len(state.evidence)]).random(len(look.terms.types))[queries]


def by_indicator(indicator: Indicator, look: Lookahead, state: State) -> Options:
    """A tie goes to the more uncertain type, then to the lower price."""
    problem, stop, queries = look.problem, look.stopping(state), look.terms.informative(state)
    chances, prices = look.label_chances(state), look.terms.prices(state.left, queries)
    unavoidable = (chances * problem.least_loss).sum(axis=1) @ count_receiving(problem, state.used)
    pays = prices * TIE < state.loss - unavoidable - problem.level(0)
    if not pays.any():
        return Options([stop], stop.score)
    queries, prices = queries[pays], prices[pays]
    best = np.ones(len(queries), dtype=bool)
    for scores in indicator(look, state, queries), entr(chances).sum(axis=1)[look.terms.types[queries]]:
        best &= scores.clip(0) * TIE >= scores[best].max()
    return _unvalued(int(queries[best][prices[best].argmin()]))


def most_informative(look: Lookahead, state: State) -> Options | None:
    """For a required level that no query seems to bring nearer: the one that tells most, if any tells anything."""
    if not len(queries := look.terms.informative(state)):
        return None
    chances, likelihoods = look.label_chances(state)[look.terms.types[queries]], look.likelihoods(state, queries)
    outcomes = np.einsum("ql,qlo->qo", chances, likelihoods)
    information = entr(outcomes).sum(axis=1) - (chances * entr(likelihoods).sum(axis=2)).sum(axis=1)
    return _unvalued(int(queries[information.argmax()])) if information.max() > LEAST_INFORMATION else None


def _unvalued(query: int) -> Options:
    return Options([Option((query,), math.inf, math.inf)], 0.0)
