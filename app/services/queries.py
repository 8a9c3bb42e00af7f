"""The life of a query. Issuing reserves its price, answering charges it, and any other end frees it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from datetime import datetime, timedelta
from operator import attrgetter
from typing import Literal

from sqlalchemy import ColumnElement, Connection, bindparam, insert, select, update

from app.engine.seam import Request
from app.errors import Conflict, Forbidden, NotFound
from app.services.access import IS_KEPT, Actor, fetch
from app.services.backend import Backend
from app.services.changes import note_change
from app.services.events import announce
from app.services.ledger import Move, post
from app.store.database import Record
from app.store.schema import IS_OPEN, queries, sessions

_ISSUE = insert(queries).returning(queries)
_CLAIM = (
    update(queries).where(queries.c.id == bindparam("query"), IS_OPEN, queries.c.user_id.is_(None)).returning(queries)
)
_NEXT_TURN = update(sessions).where(sessions.c.id == bindparam("session"), IS_KEPT).values(turn=sessions.c.turn + 1)


def take_turn(connection: Connection, session_id: int, **changes: object) -> None:
    """Locks the session for this transaction, and voids any decision that is being worked out meanwhile.

    Raises `NotFound` if the session has been deleted.
    """
    if not connection.execute(_NEXT_TURN, {"session": session_id, **changes}).rowcount:
        raise NotFound(f"There is no session {session_id}.")


def issue(
    connection: Connection, session: Record, decision_id: int, requests: Sequence[Request], now: datetime
) -> list[Record]:
    origin = {"session_id": session.id, "premises_version": session.premises_version, "decision_id": decision_id}
    lines = [{**origin, **asdict(request), "status": "open", "issued_at": now} for request in requests]
    issued = sorted(connection.execute(_ISSUE, lines), key=attrgetter("id")) if lines else []
    post(connection, Move.RESERVE, issued, now)
    return issued


def claim(connection: Connection, session: Record, query_id: int, actor: Actor, now: datetime) -> Record:
    holder = {"user_id": actor.id, "shown_at": now, "expires_at": now + timedelta(seconds=session.hold_seconds)}
    return connection.execute(_CLAIM, {"query": query_id, **holder}).one()


def end(
    connection: Connection,
    session_id: int,
    status: Literal["expired", "withdrawn"],
    now: datetime,
    *conditions: ColumnElement[bool],
) -> int:
    """Ends the session's open queries that meet the conditions, and counts them."""
    statement = update(queries).where(queries.c.session_id == session_id, IS_OPEN, *conditions).values(status=status)
    post(connection, Move.RELEASE, ended := connection.execute(statement.returning(queries)).all(), now)
    return len(ended)


def expire_overdue(backend: Backend) -> None:
    """The case is offered again when someone next asks, so an abandoned session holds no money."""
    overdue = queries.c.expires_at <= backend.now()
    with backend.database.read() as connection:
        session_ids = (
            connection.execute(select(queries.c.session_id).where(IS_OPEN, overdue).distinct()).scalars().all()
        )
    for session_id in session_ids:
        with suppress(NotFound), backend.database.write() as connection:
            expire_queries(connection, session_id, backend.now(), overdue)


def put_back(backend: Backend, actor: Actor, query_id: int) -> int:
    """Ends a query as if it had expired, so that someone else can have its case. Returns its session's id."""
    with backend.database.write() as connection:
        query = fetch(connection, select(queries), "query", query_id)
        if query.user_id != actor.id and not actor.manages:
            raise Forbidden(f"Query {query_id} is not yours.")
        expire_queries(connection, query.session_id, backend.now(), queries.c.id == query_id)
        if fetch(connection, select(queries), "query", query_id).status == "answered":
            raise Conflict(f"Query {query_id} has been answered already.")
        if query.user_id != actor.id and query.status == "open":
            note_change(connection, actor, backend.now(), "session", query.session_id, f"took query {query_id} back")
    return int(query.session_id)


def expire_queries(connection: Connection, session_id: int, now: datetime, condition: ColumnElement[bool]) -> None:
    """Expire the session's open queries that meet `condition`, so that their cases can be offered again."""
    take_turn(connection, session_id, waiting=False)
    if end(connection, session_id, "expired", now, condition):
        announce(connection, "query.ready", now, session_id=session_id)
