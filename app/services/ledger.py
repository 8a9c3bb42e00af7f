"""The only code that moves money. Callers lock the session first, so locks are always taken session, then budget."""

from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal
from enum import Enum

from sqlalchemy import Connection, bindparam, insert, or_, update

from app.services.events import announce, is_low
from app.store.database import Record
from app.store.schema import budgets, ledger, sessions
from app.store.types import Money


class Move(Enum):
    """By how many prices it changes (spent, reserved)."""

    RESERVE = (0, 1)
    RELEASE = (0, -1)
    CHARGE = (1, -1)
    LATE_CHARGE = (1, 0)


class Unaffordable(Exception):
    """The move would pass a limit. The caller must undo the transaction."""


_spend, _reserve = bindparam("spend", type_=Money()), bindparam("reserve", type_=Money())
_used, _open = sessions.c.requests_used + bindparam("use"), sessions.c.requests_open + bindparam("open")
_MOVE_IN_SESSION = (
    update(sessions)
    .where(
        sessions.c.id == bindparam("session"),
        or_(sessions.c.max_requests.is_(None), _used + _open <= sessions.c.max_requests),
    )
    .values(
        spent=sessions.c.spent + _spend,
        reserved=sessions.c.reserved + _reserve,
        requests_used=_used,
        requests_open=_open,
    )
    .returning(sessions.c.budget_id)
)
# Test and change are one statement, so two sessions cannot both take a shared budget's last money.
_MOVE_IN_BUDGET = (
    update(budgets)
    .where(
        budgets.c.id == bindparam("budget"), budgets.c.spent + budgets.c.reserved + _spend + _reserve <= budgets.c.limit
    )
    .values(spent=budgets.c.spent + _spend, reserved=budgets.c.reserved + _reserve)
    .returning(budgets.c.spent, budgets.c.limit)
)
_APPEND = insert(ledger)


def post(connection: Connection, move: Move, queries: Sequence[Record], now: datetime) -> None:
    """For all of the queries, which are of one session, or for none."""
    if not queries:
        return
    (spend, reserve), session_id = move.value, queries[0].session_id
    total = sum(query.price for query in queries)
    money = {"spend": spend * total, "reserve": reserve * total}
    counts = {"use": spend * len(queries), "open": reserve * len(queries)}
    if (session := connection.execute(_MOVE_IN_SESSION, {"session": session_id, **counts, **money}).first()) is None:
        raise Unaffordable
    budget = session.budget_id and connection.execute(_MOVE_IN_BUDGET, {"budget": session.budget_id, **money}).first()
    if session.budget_id and budget is None:
        raise Unaffordable
    spent = budget.spent - money["spend"] if budget else Decimal(0)
    if budget and is_low(budget.limit, budget.spent) and not is_low(budget.limit, spent):
        announce(connection, "budget.low", now, budget_id=session.budget_id, limit=budget.limit, spent=budget.spent)
    shared, entries = (
        {"budget_id": session.budget_id, "session_id": session_id, "kind": move.name.lower(), "at": now},
        [],
    )
    for query in queries:
        spent += spend * query.price
        own = {"query_id": query.id, "user_id": query.user_id, "amount": query.price}
        entries.append({**shared, **own, "budget_spent": spent if budget else None})
    connection.execute(_APPEND, entries)
