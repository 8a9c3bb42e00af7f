"""What a round of queries would do to a state of questioning. Every planner is built on this."""

import math
from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from app.engine.arrays import Floats, Ints
from app.engine.rule.belief import Belief, arrange, count_receiving, find_label_chances
from app.engine.rule.options import SHORTFALL_WEIGHT, Option, Options, Plan, Round, joined
from app.engine.rule.shared_errors import likelihood_after
from app.engine.rule.terms import State, Terms
from app.engine.seam import Resources

# Planning time is counted in work and not read from a clock, so that every process reaches the same decision.
# These rates were measured on one core of a server.
SECONDS_PER_CALL = 6e-5
SECONDS_PER_PRODUCT = 3e-11
SECONDS_PER_CELL = 3e-9
CELLS_AT_ONCE = 2_000_000
LEAST_SURVEY_SECONDS = 0.5  # what valuing every query once may take, however short the planning time


class Branch(NamedTuple):
    outcomes: tuple[tuple[int, int], ...]  # (query, outcome), sorted
    chance: float
    state: State

    @property
    def name(self) -> str:
        return " ".join(str(outcome) for _, outcome in self.outcomes)


@dataclass(frozen=True)
class Additions:
    """Each of some queries added to a round, with that round as the last."""

    queries: Ints
    prices: Floats
    totals: Floats
    scores: Floats
    bounds: Floats  # on the score, however questioning goes on
    left_out: float  # a bound on the queries that there was no time to value

    def options(self, ask: Round = ()) -> list[Option]:
        rounds = (joined(ask, query) for query in self.queries.tolist())
        return list(map(Option, rounds, self.totals.tolist(), self.scores.tolist(), strict=True))


class Lookahead:
    """Steps from state to state, and counts the work that this takes."""

    def __init__(self, terms: Terms, seconds: float, seed: int = 0) -> None:
        self.terms, self.problem, self.seed, self.seconds_left = terms, terms.problem, seed, seconds
        problem = self.problem
        self.adequate = problem.level(problem.adequate_loss)
        self.required = problem.required
        self._outcomes = len(problem.labels) + bool(terms.cannot_tell.any())
        self._likelihoods = np.stack([answerer.likelihood for answerer in problem.answerers])
        self._is_sure = problem.error_free and not (problem.transitions or problem.consumed or terms.cannot_tell.any())

    def afresh(self, seconds: float) -> Lookahead:
        return Lookahead(self.terms, seconds, self.seed)

    def start(self, belief: Belief, resources: Resources) -> State:
        rules = np.flatnonzero(belief.posterior)
        masses, left = belief.posterior[rules], self.terms.read(resources, prepared=belief.has_bought)
        (loss,) = self._losses(rules, masses[None], belief.used)
        return State(rules, masses, belief.evidence, belief.used, loss, left)

    def is_adequate(self, state: State) -> bool:
        return state.loss <= self.adequate

    def stopping(self, state: State) -> Option:
        return Option((), state.loss, state.loss * (SHORTFALL_WEIGHT if state.loss > self.required else 1))

    def floor(self, state: State) -> float:
        """No policy scores better: it either stops now or pays at least the lowest price."""
        queries = () if self.is_adequate(state) else self.terms.informative(state)
        self.seconds_left -= SECONDS_PER_CALL / 2
        cheapest = float(self.terms.prices(state.left, np.asarray(queries)).min()) if len(queries) else math.inf
        return min(self.stopping(state).score, cheapest)

    def as_plan(self, state: State, options: Options) -> Plan:
        total = options.best.total
        if options.exact:
            return Plan(total, total, exact=True)
        # A bound on the score says nothing of the total once a shortfall weighs more than its loss.
        bound = options.lower_bound if self.required == math.inf else min(state.loss, self.floor(state))
        return Plan(total, min(total, bound), exact=False)

    def identity(self, state: State) -> Hashable:
        """Equal for states that have the same future. With sure answers, only the surviving rules matter."""
        return state.rules.tobytes() if self._is_sure else (state.evidence, state.used), state.left

    def answered(self, state: State, ask: Round) -> list[Branch]:
        """Where each way of answering the round leads, once it is paid for."""
        return self.imagine(replace(state, left=self.terms.pay(state.left, ask)) if ask else state, ask)

    def imagine(self, state: State, ask: Round, most: int | None = None) -> list[Branch]:
        """As `answered`, with nothing paid. With `most`, only that many of the likeliest are kept at each answer."""
        branches = [Branch((), 1.0, state)]
        for query in ask:
            merged: dict[Hashable, Branch] = {}
            for before in branches:
                for outcome, chance, after in self._hear(before.state, query):
                    outcomes = tuple(sorted((*before.outcomes, (query, outcome))))
                    alike = merged[outcomes].chance if outcomes in merged else 0.0
                    merged[outcomes] = Branch(outcomes, alike + before.chance * chance, after)
            branches = list(merged.values())
            if most is not None and len(branches) > most:
                branches = sorted(branches, key=lambda branch: -branch.chance)[:most]
                kept = sum(branch.chance for branch in branches)
                branches = [branch._replace(chance=branch.chance / kept) for branch in branches]
        return branches

    def can_extend(self, state: State, ask: Round, queries: Ints) -> bool:
        """Whether the work that is left covers `extend`."""
        ways = math.prod(math.comb(times + self._outcomes - 1, times) for times in Counter(ask).values())
        ways = min(ways, len(state.rules)) if self._is_sure else ways
        rules = len(state.rules) // (ways if self._is_sure else 1)
        return ways * (self.survey_seconds(rules, len(queries)) + SECONDS_PER_CALL) <= self.seconds_left

    def extend(self, state: State, queries: Ints, ask: Round = ()) -> Additions:
        terms, left = self.terms, state.left
        # What a later round costs at the least. It may hold queries that are not among these.
        later = terms.offered.nonzero()[0] if ask or terms.moving.any() else queries
        prepared = replace(left, prepared=True)
        cheapest = float(terms.prices(prepared, later).min(initial=1e300))
        queries, left_out = self._shortlist(state, queries, ask)
        goes_on = np.full(len(queries), left.requests != len(ask) + 1)
        takes = terms.joining(left, queries, ask), terms.joining(prepared, later)
        for limit, now, then in zip((left.money, left.time), *takes, strict=True):
            if limit is not None:
                goes_on &= now + then.min(initial=2**60) <= limit
        prices = terms.prices(left, queries, ask)
        totals, scores, bounds = prices.copy(), prices.copy(), prices.copy()
        for branch in self.imagine(state, ask) if len(queries) else ():
            chances, losses = self.survey(branch.state, queries)
            weighed = losses
            if self.required < math.inf:
                weighed = np.where(losses > self.required * chances, SHORTFALL_WEIGHT * losses, losses)
            asks_on = goes_on[:, None] & (losses > self.adequate * chances)
            totals += branch.chance * losses.sum(axis=1)
            scores += branch.chance * weighed.sum(axis=1)
            floors = np.where(asks_on, np.minimum(weighed, chances * cheapest), weighed)
            bounds += branch.chance * floors.sum(axis=1)
        return Additions(queries, prices, totals, scores, bounds, left_out)

    def survey_seconds(self, rules: int, queries: int) -> float:
        width, rows = len(self.problem.predictions) * len(self.problem.types), queries * (self._outcomes - 1)
        cells = rows * (width + rules) + rules * width
        return 2 * SECONDS_PER_CALL + rows * width * rules * SECONDS_PER_PRODUCT + cells * SECONDS_PER_CELL

    def survey(self, state: State, queries: Ints) -> tuple[Floats, Floats]:
        """[query, outcome] -> the chance of the outcome, and that chance times the loss of acting after it."""
        terms, receiving = self.terms, count_receiving(self.problem, state.used)
        chances, losses = np.zeros((2, len(queries), self._outcomes))
        for some, some_chances, costs in self.costs_after(state, queries):
            least = costs.min(axis=2)
            chances[some], losses[some] = some_chances, least @ receiving
            if self.problem.consumed and self.problem.receives_pool:
                asked = least[np.arange(len(least)), :, terms.types[queries[some]]]
                losses[some] -= asked * terms.consuming[queries[some], None]
        for place in terms.moving[queries].nonzero()[0]:
            losses[place] = 0
            for outcome, chance, after in self._hear(state, int(queries[place])):
                losses[place, outcome] = chance * after.loss
        return chances, losses.clip(0)

    def costs_after(self, state: State, queries: Ints) -> Iterator[tuple[slice, Floats, Floats]]:
        """For some queries at a time, the chances and [query, outcome, prediction, type] -> chance times case loss."""
        self.seconds_left -= self.survey_seconds(len(state.rules), len(queries))
        cost = self.error_cost(state.rules)
        flat, table = cost.reshape(len(cost), -1), self.problem.table[state.rules].T
        whole, step = state.masses @ flat, max(1, CELLS_AT_ONCE // (max(flat.shape) * self._outcomes))
        for first in range(0, len(queries), step):
            some = slice(first, first + step)
            likelihoods = self.likelihoods(state, queries[some])
            count, labels, outcomes = likelihoods.shape
            # The last outcome takes what the others leave, which halves the work for two labels.
            places = table[self.terms.types[queries[some]]] + labels * np.arange(count)[:, None]
            masses = likelihoods.reshape(-1, outcomes).T[:-1].take(places, axis=1) * state.masses
            costs, chances = np.empty((outcomes, count, len(whole))), np.empty((outcomes, count))
            np.matmul(masses.reshape(-1, len(flat)), flat, out=costs[:-1].reshape(-1, len(whole)))
            costs[-1], chances[:-1] = whole - costs[:-1].sum(axis=0), masses.sum(axis=2)
            chances[-1] = 1 - chances[:-1].sum(axis=0)
            yield some, chances.T.clip(0), costs.reshape(outcomes, count, *cost.shape[1:]).swapaxes(0, 1)

    def likelihoods(self, state: State, queries: Ints) -> Floats:
        """[query, true label, outcome]"""
        problem, terms = self.problem, self.terms
        found = self._likelihoods[queries // len(problem.types)]
        if problem.shares_errors and (problem.allows_repeats or len(problem.answerers) > 1):
            tallies: dict[int, Counter[tuple[int, int]]] = {}
            for pair in state.evidence:
                if pair[1] < len(problem.labels):
                    tallies.setdefault(problem.type_of(pair[0]), Counter())[pair] += 1
            for place, query in enumerate(queries.tolist()):
                if earlier := tallies.get(problem.type_of(query)):
                    self.seconds_left -= SECONDS_PER_CALL * (1 + len(earlier))
                    found[place] = likelihood_after(problem, earlier, query)
        if self._outcomes == len(problem.labels):
            return found
        unable = terms.cannot_tell[queries, None, None]
        return np.concatenate([found * (1 - unable), np.broadcast_to(unable, (*found.shape[:2], 1))], axis=2)

    def label_chances(self, state: State) -> Floats:
        cells = len(state.rules) * len(self.problem.types) * len(self.problem.labels)
        self.seconds_left -= SECONDS_PER_CALL / 2 + cells * SECONDS_PER_CELL / 2
        return find_label_chances(self.problem, state.rules, state.masses)

    def _hear(self, state: State, query: int) -> Iterator[tuple[int, float, State]]:
        problem, rules, type_ = self.problem, state.rules, self.problem.type_of(query)
        joint = state.masses * self.likelihoods(state, np.array([query]))[0][problem.table[rules, type_]].T
        chances = joint.sum(axis=1)
        outcomes = chances.nonzero()[0]
        beliefs = joint[outcomes] / chances[outcomes, None]
        if transition := problem.transitions.get(type_):
            spread = (np.bincount(rules, masses, len(problem.rules)).astype(float) for masses in beliefs)
            beliefs, rules = np.array([transition.apply(masses) for masses in spread]), np.arange(len(problem.rules))
        used = tuple(sorted((*state.used, type_))) if self.terms.consuming[query] else state.used
        for outcome, masses, loss in zip(outcomes.tolist(), beliefs, self._losses(rules, beliefs, used), strict=True):
            possible, evidence = masses > 0, arrange(problem, (*state.evidence, (query, outcome)))
            after = State(rules[possible], masses[possible], evidence, used, loss, state.left)
            yield outcome, float(chances[outcome]), after

    def _losses(self, rules: Ints, beliefs: Floats, used: tuple[int, ...]) -> list[float]:
        cost = self.error_cost(rules)
        self.seconds_left -= SECONDS_PER_CALL * (1 + len(beliefs) / 8)
        self.seconds_left -= cost.size * (SECONDS_PER_CELL / 2 + len(beliefs) * SECONDS_PER_PRODUCT)
        least = (beliefs @ cost.reshape(len(cost), -1)).reshape(len(beliefs), *cost.shape[1:]).min(axis=1)
        losses: list[float] = (least @ count_receiving(self.problem, used)).tolist()
        return losses

    def error_cost(self, rules: Ints) -> Floats:
        cost = self.problem.error_cost
        return cost if len(rules) == len(cost) else cost[rules]

    def _shortlist(self, state: State, queries: Ints, ask: Round) -> tuple[Ints, float]:
        """Where there is no time to value them all, those with the most uncertain cases for their price."""
        allowed = max(self.seconds_left, LEAST_SURVEY_SECONDS)
        if (needed := self.survey_seconds(len(state.rules), len(queries))) <= allowed:
            return queries, math.inf
        doubt = (1 - self.label_chances(state).max(axis=1)) * (1 + self.problem.worst_loss)
        prices = self.terms.prices(state.left, queries, ask)
        order = np.argsort(-doubt[self.terms.types[queries]] / (prices + 1e-12), kind="stable")
        count = max(1, int(len(queries) * allowed / needed))
        return np.sort(queries[order[:count]]), float(prices[order[count:]].min(initial=math.inf))
