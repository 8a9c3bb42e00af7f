"""What every purpose takes and provides."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Annotated, Any, Protocol, Self

import numpy as np
from pydantic import Field

from app.engine.arrays import Flags
from app.engine.seam import Answer, Decision, Failure, Prospect, Request, Situation, Strategy
from app.errors import Invalid
from app.services.fields import Id, Key, Label, Name, Number, Price, Prose, RowNumber, Spec, Weight
from app.tables.columns import Table
from app.wording import listed, quoted

MOST_OBSERVATIONS = 10_000

Requests = Annotated[int, Field(ge=0, le=10**9)]
HoldSeconds = Annotated[float, Field(gt=0, le=366 * 86400)]


class PriceSpec(Spec):
    default: Price = Decimal(1)


class TypedPriceSpec(PriceSpec):
    by_type: dict[Name, Price] = Field(default_factory=dict)


class Given(Spec):
    """An answer as it is sent."""

    label: Label | None = None
    values: dict[Name, Number] | None = None
    failure: Failure | None = None
    note: Annotated[Prose, Field(max_length=2000)] | None = None
    working_seconds: Weight | None = None


class Observation(Given):
    row: RowNumber


class DeskSpec(Spec):
    """What specialists see. None of it changes which case is asked about."""

    instructions: Annotated[Prose, Field(max_length=20_000)] = ""
    omitted_columns: list[Key] = []
    show_prediction: bool = False

    def with_omitted_columns(self, names: Iterable[str]) -> Self:
        """Return a copy that also omits the columns in `names`."""
        return self.model_copy(update={"omitted_columns": list(dict.fromkeys([*self.omitted_columns, *names]))})


class SessionSpec(Spec):
    name: Name
    pool_id: Id
    budget_id: Id | None = None
    unit: Name | None = None
    """Of prices and losses, if there is no budget to give it."""
    seed: Annotated[int, Field(ge=0, lt=2**63)] | None = None
    specialists: Annotated[list[Name], Field(max_length=1000)] = []
    hidden_columns: list[Key] = []
    desk: DeskSpec = DeskSpec()
    observations: Annotated[list[Observation], Field(max_length=MOST_OBSERVATIONS)] = []


@dataclass(frozen=True)
class Outcome:
    result: Mapping[str, Any]
    expected_loss: float | None = None
    goals: Sequence[Mapping[str, Any]] | None = None  # with what only a manager may see of them


class Purpose(Protocol):
    """A session's premises, checked against its pool and ready for the engine."""

    @property
    def spec(self) -> SessionSpec: ...
    @property
    def table(self) -> Table: ...
    @property
    def problem(self) -> Any: ...
    @property
    def strategy(self) -> Strategy[Any]: ...
    @property
    def hidden(self) -> frozenset[str]:
        """Columns that a specialist must not see."""

    @property
    def wanted(self) -> Mapping[str, Any]:
        """What a query asks for: `labels` to choose from, or `goals` to measure."""

    @property
    def size(self) -> int:
        """Roughly the bytes that it holds."""

    @property
    def deadline(self) -> datetime | None: ...
    @property
    def fans_out(self) -> bool:
        """Whether someone who may take none of the open queries might be given another."""

    def may_take(self, user_id: int, request: Request, answers: Sequence[Answer]) -> bool: ...
    def check(self, given: Given) -> None: ...
    def is_whole(self, given: Given) -> bool:
        """False if it leaves something still to come."""

    def conclude(self, situation: Situation[Any]) -> Outcome: ...
    def foresee(self, situation: Situation[Any], decision: Decision) -> Prospect: ...
    def think_ahead(self, situation: Situation[Any], by: int) -> Iterator[None]:
        """Makes the next decision quicker, a step at a time, while that person has the first pending request."""


def seconds_left(purpose: Purpose, now: datetime) -> float | None:
    return (purpose.deadline - now).total_seconds() if purpose.deadline else None


def check_observation(purpose: Purpose, given: Observation) -> None:
    if given.row >= (size := purpose.table.cells.height):
        raise Invalid(f"The pool has no row {given.row}. Its rows are 0 to {size - 1}.")
    purpose.check(given)


def check_observations(purpose: Purpose, spec: SessionSpec) -> None:
    for known in spec.observations:
        try:
            check_observation(purpose, known)
        except Invalid as cause:
            raise Invalid(f"The observation of row {known.row} is refused. {cause}") from cause


def flag_rows(rows: Sequence[int], size: int, setting: str) -> Flags:
    if (last := max(rows, default=0)) >= size:
        raise Invalid(f"{setting} names row {last}, but the pool's last row is {size - 1}.")
    return np.isin(np.arange(size), rows)


def hidden_columns(table: Table, spec: SessionSpec) -> frozenset[str]:
    """Those named in the settings, and those that the header marks as holding answers."""
    for name in spec.desk.omitted_columns:
        table.column(name)
    marked = [column.name for column in table.columns if column.role in ("min", "max", "label")]
    return frozenset([*marked, *(table.column(name).name for name in spec.hidden_columns)])


def choose_strategy(strategies: Mapping[str, Strategy[Any]], name: str) -> Strategy[Any]:
    if name not in strategies:
        raise Invalid(
            f"There is no strategy {quoted(name)} for this purpose. Use {listed(list(strategies), joiner='or')}."
        )
    return strategies[name]
