"""What each query costs, and which can be paid for with what is left."""

import math
from dataclasses import dataclass, replace

import numpy as np

from app.engine.arrays import Flags, Floats, Ints
from app.engine.rule.options import Round
from app.engine.rule.premises import Premises
from app.engine.seam import Resources
from app.money import PLACES, to_millionths


@dataclass(frozen=True, slots=True)
class Left:
    """None is no limit."""

    requests: int | None
    money: int | None  # millionths
    time: int | None  # milliseconds
    prepared: bool

    @property
    def limits(self) -> list[str]:
        """Those that are set, in the order in which a stop blames them."""
        return [limit for limit in ("money", "requests", "time") if getattr(self, limit) is not None]

    def without(self, *limits: str) -> Left:
        return replace(self, **dict.fromkeys(limits))  # type: ignore[arg-type]


class Prices:
    """Its arrays go by query."""

    def __init__(self, problem: Premises) -> None:
        self.problem, answerers, types = problem, problem.answerers, len(problem.types)
        self.types = np.tile(np.arange(types), len(answerers))
        self.charges = np.concatenate([answerer.charges for answerer in answerers])
        self.cannot_tell = np.concatenate([answerer.cannot_tell for answerer in answerers])
        self.delays = np.repeat([math.ceil(1000 * answerer.delay) for answerer in answerers], types)
        self.available = np.repeat([answerer.available for answerer in answerers], types)
        self.offered = self.available & ((problem.cases > 0) | bool(problem.stream))[self.types]
        self.most_rounds = problem.stream.arrivals if problem.stream else len(problem.type_of_row)
        self._once, self.each_round = map(to_millionths, (problem.preparation_once, problem.preparation_each_round))

    def read(self, resources: Resources, *, prepared: bool) -> Left:
        """A deadline that no plan could reach is no limit, which lets equal states be seen as equal."""
        money = None if resources.money is None else to_millionths(resources.money)
        binds = resources.seconds is not None and self._slack(resources) < 0
        time = math.floor(1000 * resources.seconds + 1e-6) if resources.seconds is not None and binds else None
        return Left(resources.requests, money, time, prepared or not self._once)

    def holds_for(self, resources: Resources) -> float | None:
        """The seconds until fewer rounds fit before the deadline."""
        if resources.seconds is None:
            return None
        delays = [answerer.delay for answerer in self.problem.answerers if answerer.available and answerer.delay]
        return max(self._slack(resources), min([resources.seconds, *(resources.seconds % delay for delay in delays)]))

    def _slack(self, resources: Resources) -> float:
        rounds = self.most_rounds if resources.requests is None else min(self.most_rounds, resources.requests)
        return (resources.seconds or 0) - rounds * int(self.delays[self.offered].max(initial=0)) / 1000

    def rounds_matter(self, left: Left) -> bool:
        """Whether queries can cost less, or come back in time, by going out together."""
        waits = bool(self.problem.waiting_price) or left.time is not None
        return bool(self.each_round) or (waits and bool(self.delays[self.offered].any()))

    def overhead(self, left: Left) -> int:
        return self.each_round + (0 if left.prepared else self._once)

    def charge(self, left: Left, ask: Round) -> int:
        return sum(int(self.charges[query]) for query in ask) + self.overhead(left) if ask else 0

    def delay(self, ask: Round) -> int:
        return max((int(self.delays[query]) for query in ask), default=0)

    def price(self, left: Left, ask: Round) -> float:
        """The full price of a round: preparation, answers and waiting."""
        return float(self.charge(left, ask) / 10**PLACES) + self.problem.waiting_price * self.delay(ask) / 1000

    def joining(self, left: Left, queries: Ints | slice, ask: Round = ()) -> tuple[Ints, Ints]:
        """The charge and the delay of the round with each of the queries added."""
        charges = self.charges[queries] + (self.charge(left, ask) if ask else self.overhead(left))
        return charges, np.maximum(self.delays[queries], self.delay(ask))

    def prices(self, left: Left, queries: Ints, ask: Round = ()) -> Floats:
        """The full price of the round with each of the queries added."""
        charges, delays = self.joining(left, queries, ask)
        return np.asarray(charges / 10**PLACES + self.problem.waiting_price * delays / 1000)

    def cheapest_of_each_type(self, queries: Ints) -> Ints:
        """Cheapest first."""
        queries = queries[np.argsort(self.charges[queries], kind="stable")]
        cheapest: Ints = queries[np.sort(np.unique(self.types[queries], return_index=True)[1])]
        return cheapest

    def least_addition(self, queries: Ints) -> float:
        """The least by which one of the queries raises the price of a round."""
        return float(self.charges[queries].min() / 10**PLACES) if len(queries) else math.inf

    def pay(self, left: Left, ask: Round) -> Left:
        return Left(
            None if left.requests is None else left.requests - len(ask),
            None if left.money is None else left.money - self.charge(left, ask),
            None if left.time is None else left.time - self.delay(ask),
            prepared=True,
        )

    def affordable(self, left: Left, ask: Round = ()) -> Flags:
        """Whether the resources allow each query to join the round."""
        allowed = self.offered & (left.requests is None or left.requests > len(ask))
        if left.money is not None:
            allowed &= self.joining(left, slice(None), ask)[0] <= left.money
        if left.time is not None:
            allowed &= self.delays <= left.time
        return np.asarray(allowed)
