"""What an operator's monitoring is told of the database and of the work in it."""

from dataclasses import dataclass

from sqlalchemy import ColumnExpressionArgument, FromClause, func, select

from app.errors import Conflict, Unavailable
from app.services.answer_log import AWAITS_RESOLUTION
from app.services.backend import Backend
from app.services.budgets import Budget
from app.services.sessions import STATE
from app.store.migrate import read_revision
from app.store.schema import (
    IS_DUE,
    IS_OPEN,
    IS_UNFINISHED,
    answers,
    budgets,
    deliveries,
    embeddings,
    imports,
    queries,
    rehearsal_runs,
    sessions,
)

_WAITING: dict[str, tuple[FromClause, ColumnExpressionArgument[bool]]] = {
    "import": (imports, imports.c.error.is_(None)),
    "embedding": (embeddings, embeddings.c.error.is_(None) & (embeddings.c.done < embeddings.c.total)),
    "rehearsal_run": (rehearsal_runs, IS_UNFINISHED),
    "delivery": (deliveries, IS_DUE),
}


@dataclass(frozen=True)
class Stock:
    sessions: dict[str, int]  # by state
    open_queries: int
    bought: int
    unpaid: int
    jobs: dict[str, int]  # unfinished, by kind
    budgets: list[Budget]


def require_ready(backend: Backend) -> None:
    """Raises if the database is away, or a newer server has migrated it."""
    try:
        with backend.database.read() as connection:
            read_revision(connection)
    except Conflict as newer:
        raise Unavailable(str(newer)) from newer


def take_stock(backend: Backend) -> Stock:
    states = select(STATE.label("state")).subquery()
    with backend.database.read() as connection:

        def count(table: FromClause, *conditions: ColumnExpressionArgument[bool]) -> int:
            return connection.execute(select(func.count()).select_from(table).where(*conditions)).scalar_one()

        return Stock(
            dict(connection.execute(select(states.c.state, func.count()).group_by(states.c.state)).all()),
            count(queries, IS_OPEN),
            connection.scalar(select(func.sum(sessions.c.requests_used))) or 0,
            count(answers, AWAITS_RESOLUTION),
            {kind: count(*which) for kind, which in _WAITING.items()},
            list(map(Budget.model_validate, connection.execute(select(budgets)))),
        )
