"""The conditional planner for sure answers, asked one at a time. It drives the compiled search over sets of rules."""

import math
from collections.abc import Callable, Iterator
from itertools import chain, pairwise

import numpy as np

from app.engine.rule import set_search
from app.engine.rule.crowding import find_crowding
from app.engine.rule.lookahead import SECONDS_PER_CALL, SECONDS_PER_CELL, Additions, Lookahead
from app.engine.rule.options import TIE, Option, Options, Policy, Step, rank
from app.engine.rule.set_search import ENTRY, ROOM, STOP, UNLIMITED, WORK, Sets
from app.engine.rule.terms import MOST_ROUNDS, State
from app.money import PLACES

MOST_COST_CELLS = 2_000_000
MOST_ENTRIES = 2**22  # 128 MB
FULLEST = 0.6
PER_ENTRY = 15.0  # nanoseconds to make room for one
# However short the planning time, one whole policy and one-step choice to compare it with may take this long.
FIRST_PASS_SECONDS, ONE_STEP_SECONDS = 0.4, 0.01
PASSES_GROW_BY = 5
GOOD_PASS_SECONDS = 0.002


def suits(look: Lookahead, state: State) -> bool:
    problem, terms = look.problem, look.terms
    is_sure = all(answerer.error_free for answerer in problem.answerers if answerer.available)
    return (
        is_sure
        and not (terms.cannot_tell[terms.offered].any() or problem.transitions or problem.consumed)
        and not terms.rounds_matter(state.left)
        and problem.loss.size <= MOST_COST_CELLS
    )


class SetPlanner:
    def __init__(self, look: Lookahead, state: State, first_queries: Additions | None) -> None:
        """Needs at least one informative query. `first_queries` is left out where one-step choice is not to be met."""
        self.look, self._state = look, state
        problem, terms, left = look.problem, look.terms, state.left
        table = problem.table[state.rules]
        is_open = problem.find_disputed(state.rules)
        queries = terms.cheapest_of_each_type(terms.informative(state))
        by_price = (np.cumsum(is_open) - 1)[terms.types[queries]]
        self._query, charge = np.zeros((2, is_open.sum()), dtype=np.int64)
        self._query[by_price], charge[by_price] = queries, terms.charges[queries]
        self._overhead = terms.overhead(left) / 10**PLACES
        self._money = UNLIMITED if left.money is None else left.money - terms.overhead(left)
        self._requests = min(len(queries), UNLIMITED if left.requests is None else left.requests)
        if self._requests == len(queries):  # one to spare, for a first query that tells nothing
            self._requests += self._requests != left.requests
        if self._money >= self._requests * int(terms.charges.max()):
            self._money = UNLIMITED

        cost = problem.loss * problem.receiving[:, None, None]
        least = problem.least_loss * problem.receiving[:, None]
        own_loss = least[np.arange(len(cost)), table].sum(axis=1) if least.any() else 0
        settled_loss = float(least[np.arange(len(cost)), table[0]][~is_open].sum())
        cost, table = cost[is_open].transpose(1, 2, 0).copy(), np.ascontiguousarray(table[:, is_open], dtype=np.int16)
        (rules, types), labels = table.shape, len(problem.labels)
        depths = min(self._requests, rules, MOST_ROUNDS) + 2
        entries = min(MOST_ENTRIES, max(2**12, 8 << rules.bit_length()))
        whole, part, rest = np.zeros((3, labels, types))
        width = -(-types // 8) * 8  # whole vectors
        listed = min(rules + 1, MOST_COST_CELLS // width) if cost.shape[:2] == (2, 2) else 0
        self._sets = Sets(
            table=table,
            mass=state.masses,
            keys=np.random.default_rng(0).integers(2**64, size=(rules,), dtype=np.uint64),
            own_loss=state.masses * own_loss,
            crowding=state.masses * find_crowding(table, cost),
            cost=cost,
            settled_loss=settled_loss,
            adequate=look.adequate,
            required=min(look.required, 1e300),
            by_price=by_price,
            price=charge / 10**PLACES,
            charge=charge,
            order=np.arange(rules),
            memo=np.zeros(entries, ENTRY),
            left=np.array([0, FULLEST * entries]),
            spare=np.arange(rules),
            whole=whole,
            part=part,
            rest=rest,
            sums=np.zeros((2, types)),
            leanings=np.zeros((listed, width)),
            firsts=np.zeros(listed),
            summed=np.zeros(width),
            moves=np.zeros((depths, types + 1), dtype=np.int64),
            ends=np.zeros((depths, labels), dtype=np.int64),
            founds=np.zeros((depths, labels)),
            bounds=np.zeros((depths, labels)),
        )
        look.seconds_left -= 8 * SECONDS_PER_CALL + 4 * table.size * SECONDS_PER_CELL
        self._valued = {option.ask: option for option in first_queries.options()} if first_queries else {}
        self._one_step = rank([look.stopping(state), *self._valued.values()])[0] if first_queries else None
        self._one_step_bound = look.stopping(state).score

    def search(self, *, value_all: bool = False) -> Options:
        look, stop = self.look, self.look.stopping(self._state)
        found, lower = self._search_root(math.inf, FIRST_PASS_SECONDS)
        if self._one_step and self._one_step.ask:
            self._follow_one_step(self._one_step.ask[0])
        is_shallow = min(self._requests, len(self._sets.order)) < MOST_ROUNDS
        for stake in self._stakes():
            if found > lower * TIE:
                found, lower = self._search_root(stake)
            if not stake and look.seconds_left > 0 and self._sets.left[ROOM] > 0 and is_shallow:
                lower = found  # a whole search is a proof, whatever rounding has done to its bounds
            if found <= lower * TIE:
                break
        if self._one_step and self._one_step.ask and found + self._overhead > self._one_step_bound * TIE:
            self._value_first(self._one_step.ask[0], math.inf, FIRST_PASS_SECONDS)
        if value_all:
            self._value_all()
        type_, total, score = self._write(0, len(self._sets.order), self._requests, self._money)[0, :3].tolist()
        if type_ != STOP:
            self._record(Option((int(self._query[int(type_)]),), self._overhead + total, self._overhead + score))
        return Options(rank([stop, *self._valued.values()]), min(stop.score, lower + self._overhead))

    def matches_one_step(self, score: float) -> bool:
        """Whether repeated one-step choice is proved to score no better."""
        return score <= self._one_step_bound * TIE

    def write_policy(self, first: Option) -> Policy:
        policy = [Step(first.ask, first.total, first.score, {})]
        for label, begin, end, requests, money in self._parts(first.ask[0]):
            steps = self._write(begin, end, requests, money)
            steps[0, 4:] = -1, label
            places = {-1: 0}
            for row in np.flatnonzero(steps[:, 0] != STOP).tolist():
                type_, total, score, mass, parent, answer = steps[row].tolist()
                places[row] = policy[places[int(parent)]].after[str(int(answer))] = len(policy)
                policy.append(Step((int(self._query[int(type_)]),), total / mass, score / mass, {}))
        return policy

    def _stakes(self) -> Iterator[float]:
        """Each pass should take several times as long as the last, so that the early ones add little.

        With time to spare and a good policy in hand, the whole search is tried at once, on half of that time.
        """
        look, stake, factor, last, has_tried_whole = self.look, 1 / 16, 8.0, 0.0, False
        while look.seconds_left > 0 and self._sets.left[ROOM] > 0:
            before = look.seconds_left
            yield stake
            if not stake:
                return
            took, last = (before - look.seconds_left) / (last or math.inf), before - look.seconds_left
            if not has_tried_whole and GOOD_PASS_SECONDS < last < look.seconds_left / 100:
                has_tried_whole, kept_back = True, look.seconds_left / 2
                look.seconds_left -= kept_back
                try:
                    yield 0.0
                finally:
                    look.seconds_left += kept_back
            factor = factor**2 if 0 < took < PASSES_GROW_BY else factor
            stake = stake / factor if stake / factor > 1e-12 else 0.0

    def _search_root(self, stake: float, least_seconds: float = 0) -> tuple[float, float]:
        whole = 0, len(self._sets.order), self._requests, self._money
        return self._run(set_search.search, *whole, math.inf, stake, 0, least_seconds=least_seconds)

    def _follow_one_step(self, query: int) -> None:
        look = self.look
        # In a large family, it may take what the session's first decision had to spend on valuing each query.
        spared = look.survey_seconds(len(look.problem.rules) - len(self._sets.order), len(self._sets.by_price))
        seconds = max(look.seconds_left / 2, ONE_STEP_SECONDS, min(spared, FIRST_PASS_SECONDS))
        work = 1e9 * seconds / len(self._sets.order)
        total = self._one_step_bound = self.look.terms.price(self._state.left, (query,))
        for _, begin, end, requests, money in self._parts(query):
            found, bound = self._run(set_search.follow_one_step, begin, end, requests, money, work * (end - begin), 0)
            total, self._one_step_bound = total + found, self._one_step_bound + bound
        self._record_first(query, total)

    def _value_first(self, query: int, stake: float, least_seconds: float = 0) -> bool:
        """Whether the query's total is now exact."""
        total = lower = self.look.terms.price(self._state.left, (query,))
        for _, *part in self._parts(query):
            found, bound = self._run(set_search.search, *part, math.inf, stake, 0, least_seconds=least_seconds)
            total, lower = total + found, lower + bound
        self._record_first(query, total)
        return total <= lower * TIE

    def _value_all(self) -> None:
        unsure = [option.ask[0] for option in rank(list(self._valued.values()))]
        self.look.seconds_left = max(self.look.seconds_left, ONE_STEP_SECONDS)
        for stake in chain([math.inf], self._stakes()):
            unsure = [query for query in unsure if self.look.seconds_left <= 0 or not self._value_first(query, stake)]
            if not unsure:
                return

    def _record_first(self, query: int, score: float) -> None:
        total = score
        if self.look.required < math.inf:
            parts = (self._write(*part)[0, 1:3] for _, *part in self._parts(query))
            total, score = sum(parts, np.full(2, self.look.terms.price(self._state.left, (query,)))).tolist()
        self._record(Option((query,), total, score))

    def _record(self, option: Option) -> None:
        if option.ask not in self._valued or option.score < self._valued[option.ask].score:
            self._valued[option.ask] = option

    def _parts(self, query: int) -> Iterator[tuple[int, int, int, int, int]]:
        """For each answer to a first query: its label, the set's stretch, and the requests and money left."""
        problem, order = self.look.problem, self._sets.order
        labels = problem.table[self._state.rules, problem.type_of(query)]
        order[:] = np.argsort(labels, kind="stable")
        money = UNLIMITED if self._money == UNLIMITED else self._money - int(self.look.terms.charges[query])
        for label, (begin, end) in enumerate(pairwise([0, *np.cumsum(np.bincount(labels)).tolist()])):
            if end > begin:
                yield label, begin, end, self._requests - 1, money

    def _write(self, begin: int, end: int, requests: int, money: int) -> np.ndarray:
        steps = np.zeros((2 * (end - begin), 6))
        return steps[: set_search.write_policy(self._sets, begin, end, requests, money, 0, steps, 0)]

    def _run[T](self, function: Callable[..., T], *arguments: float, least_seconds: float = 0) -> T:
        """Runs again with a larger memo whenever it fills. What was found is kept, so little is repeated."""
        work = 1e9 * max(self.look.seconds_left, least_seconds)
        self._sets.left[WORK] = work
        while True:
            result, sets = function(self._sets, *arguments), self._sets
            if sets.left[ROOM] > 0 or len(sets.memo) == MOST_ENTRIES:
                break
            memo = np.zeros(min(MOST_ENTRIES, 4 * len(sets.memo)), ENTRY)
            sets.left[ROOM] = FULLEST * len(memo)
            set_search.copy_entries(sets.memo, memo, sets.left)
            sets.left[WORK] -= PER_ENTRY * len(memo)
            self._sets = sets._replace(memo=memo)
        self.look.seconds_left -= SECONDS_PER_CALL + (work - sets.left[WORK]) / 1e9
        return result
