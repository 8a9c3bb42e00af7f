"""What a strategy is given and what it returns. The same situation gives the same decision in any process."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from decimal import Decimal
from enum import StrEnum
from typing import Any, Literal

type Plain = Mapping[str, Any]  # survives a trip through JSON
# Why a query came back with no label or value. A failed measurement may be tried again.
type Failure = Literal["failed", "impossible", "cannot_tell"]

NO_ROW = -1  # the case is not in the pool: it is a written example, or came in a stream


@dataclass(frozen=True, slots=True)
class Request:
    """One case to put to a specialist."""

    row: int
    price: Decimal
    phase: str | None = None
    answerer: str | None = None
    type: str | None = None  # of a case that has no row
    arrival: int | None = None  # its place in the stream
    ticket: tuple[float, ...] | None = None  # an audit's draw or a model's prediction; returned with the answer


def total_price(requests: Iterable[Request]) -> Decimal:
    return sum((request.price for request in requests), Decimal(0))


@dataclass(frozen=True, slots=True)
class Answer:
    """What is known of one case. A correction takes the place of the answer that it supersedes."""

    row: int
    label: str | None = None
    values: Mapping[str, float] = field(default_factory=dict)
    phase: str | None = None
    bought: bool = True
    failure: Failure | None = None
    price: Decimal = Decimal(0)
    answerer: str | None = None
    type: str | None = None
    arrival: int | None = None
    ticket: tuple[float, ...] | None = None
    id: int | None = None  # by which a manager can correct it
    by: int | None = None  # the person
    delay: float | None = None  # seconds
    case: Plain | None = None  # its cells, if it came in a stream


@dataclass(frozen=True, slots=True)
class Resources:
    """What is left once the pending requests are paid for. None is no limit."""

    requests: int | None = None
    money: Decimal | None = None
    unit: str = ""
    seconds: float | None = None  # to the deadline

    def count_affordable(self, price: Decimal, wanted: int) -> int:
        by_money = int(self.money // price) if self.money is not None and price else None
        return min(limit for limit in (wanted, self.requests, by_money) if limit is not None)

    def after(self, requests: int, price: Decimal) -> Resources:
        return replace(
            self,
            requests=None if self.requests is None else self.requests - requests,
            money=None if self.money is None else self.money - price,
        )


@dataclass(frozen=True)
class Situation[ProblemT]:
    problem: ProblemT
    answers: tuple[Answer, ...] = ()
    pending: tuple[Request, ...] = ()  # in specialists' hands
    left: Resources = field(default_factory=Resources)
    seed: int = 0
    memo: Plain = field(default_factory=dict)  # as the last Ask left it
    arrived: int = 0  # how many cases a stream has brought, counting the one that is `arriving`
    arriving: str | None = None  # the type of a case that must be taken or passed now
    arriving_case: Plain | None = None  # its cells
    askers: int = 1  # specialists who want a query now, for whom a strategy may choose together


class Reason(StrEnum):
    """Why a session stops, in order of precedence."""

    STOPPED_BY_MANAGER = "stopped_by_manager"
    CONTRADICTION = "contradiction"
    ADEQUATE = "adequate"
    RESOURCES_EXHAUSTED = "resources_exhausted"
    POOL_EXHAUSTED = "pool_exhausted"
    NOT_WORTH_COST = "not_worth_cost"


@dataclass(frozen=True)
class Prospect:
    """What a decision foresees, as far as that is cheap to say."""

    loss: float | None = None  # expected, from acting now
    spend: float | None = None  # until the stop, with the pending requests
    at_most: bool = False  # `spend` is a bound
    final_loss: float | None = None
    baseline_loss: float | None = None  # with no answers, as estimated now; None if the first estimate still holds


@dataclass(frozen=True)
class Ask:
    """Every request that should be out now, other than the pending ones."""

    requests: tuple[Request, ...]
    why: str
    figures: Plain = field(default_factory=dict)
    memo: Plain = field(default_factory=dict)
    outlasts_pending: bool = False  # still right if pending requests are answered before it is stored
    delay: float = 0  # seconds until the answers are expected
    holds_for: float | None = None  # seconds, after which the deadline calls for a new decision
    prospect: Prospect = Prospect()


@dataclass(frozen=True)
class Wait:
    """The next choice depends on a pending answer, or on a case that is yet to arrive."""

    why: str
    figures: Plain = field(default_factory=dict)
    holds_for: float | None = None
    prospect: Prospect = Prospect()


@dataclass(frozen=True)
class Stop:
    reason: Reason
    why: str
    figures: Plain = field(default_factory=dict)
    prospect: Prospect = Prospect()


type Decision = Ask | Wait | Stop
type Strategy[ProblemT] = Callable[[Situation[ProblemT]], Decision]
