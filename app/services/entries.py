"""Reading the ledger: filtered, added up, and as a file."""

from datetime import UTC, date, datetime, time
from decimal import Decimal
from typing import Annotated, Literal

from pydantic import Field
from sqlalchemy import ColumnElement, func, null, select

from app.services.access import Actor
from app.services.backend import Backend
from app.services.fields import Amount, Id, Spec, View
from app.services.paging import Page, Paging, fetch_page
from app.services.tabulating import read_parts
from app.store.schema import IS_LIMIT, IS_OPEN, budgets, ledger, queries, sessions, users
from app.tables.writing import Parts

Day = Annotated[date, Field(ge=date(2000, 1, 1), lt=date(3000, 1, 1))]

ENTRIES = (
    select(
        *ledger.c["id", "at", "kind", "amount", "budget_id", "session_id", "query_id"],
        func.coalesce(budgets.c.unit, sessions.c.price_unit).label("unit"),
        budgets.c.name.label("budget"),
        sessions.c.name.label("session"),
        users.c.name.label("user"),
    )
    .select_from(ledger)
    .outerjoin(budgets, budgets.c.id == ledger.c.budget_id)
    .outerjoin(sessions, sessions.c.id == ledger.c.session_id)
    .outerjoin(users, users.c.id == ledger.c.user_id)
)

# These are found by their own indexes, and not by reading a budget's entries until some turn up.
_FEW = {
    "limit": select(ledger.c.id).where(IS_LIMIT),
    "reserved": select(ledger.c.id).where(
        ledger.c.kind == "reserve", ledger.c.query_id.in_(select(queries.c.id).where(IS_OPEN))
    ),
}


class Filter(Spec):
    budget_id: Id | None = None
    session_id: Id | None = None
    user_id: Id | None = None
    kind: Literal["spent", "reserved", "reserve", "release", "limit"] | None = None  # `reserved` is still held
    since: Day | None = None
    until: Day | None = None

    @property
    def has_a_total(self) -> bool:
        """Only amounts of one kind, in one unit, are added up."""
        return bool(self.budget_id or self.session_id) and self.kind not in (None, "limit")


class Entry(View):
    id: int
    at: datetime
    kind: str
    amount: Amount
    unit: str | None
    budget_id: int | None
    budget: str | None
    session_id: int | None
    session: str | None
    query_id: int | None
    user: str | None


def list_entries(backend: Backend, actor: Actor, which: Filter, paging: Paging) -> Page[Entry]:
    actor.require_manager()
    with backend.database.read() as connection:
        return fetch_page(connection, ENTRIES.where(*_conditions(which)), Entry, paging)


def add_up(backend: Backend, actor: Actor, which: Filter) -> tuple[int, Decimal | None]:
    """How many entries there are, and their total if they have one."""
    actor.require_manager()
    statement = select(func.count(), func.sum(ledger.c.amount) if which.has_a_total else null()).select_from(ledger)
    with backend.database.read() as connection:
        count, total = connection.execute(statement.where(*_conditions(which))).one()
    return count, (total or Decimal(0)) if which.has_a_total else None


def tabulate_entries(backend: Backend, actor: Actor, which: Filter) -> Parts:
    actor.require_manager()
    return read_parts(backend.database.read, ENTRIES.where(*_conditions(which)))


def _conditions(which: Filter) -> list[ColumnElement[bool]]:
    owners = which.model_dump(include={"budget_id", "session_id", "user_id"}, exclude_none=True)
    found = [ledger.c[name] == id_ for name, id_ in owners.items()]
    if which.kind in _FEW:
        found.append(ledger.c.id.in_(_FEW[which.kind].correlate(None)))
    elif which.kind:
        found.append(ledger.c.kind.in_(["charge", "late_charge"] if which.kind == "spent" else [which.kind]))
    if which.since:
        found.append(ledger.c.at >= datetime.combine(which.since, time.min, UTC))
    if which.until:
        found.append(ledger.c.at <= datetime.combine(which.until, time.max, UTC))
    return found
