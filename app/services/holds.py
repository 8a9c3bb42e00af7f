"""A person's hold on a query: its expiry, its renewal, and its release when they lose access."""

from datetime import datetime, timedelta
from typing import Literal

from sqlalchemy import Connection, bindparam, select, true, update

from app.errors import Forbidden, NotFound
from app.services.access import Actor, open_to
from app.services.backend import Backend
from app.services.fields import View
from app.services.queries import expire_queries
from app.store.schema import IS_OPEN, queries, sessions

MAX_RENEWAL_INTERVAL_SECONDS = 60

_HOLD = (
    select(*queries.c["user_id", "status", "expires_at"], sessions.c.hold_seconds)
    .join(sessions)
    .where(queries.c.id == bindparam("query"))
)


class Hold(View):
    status: Literal["open", "answered", "expired", "withdrawn"]
    seconds_left: float
    """Until the query expires; 0 unless it is open."""


def check_hold(backend: Backend, actor: Actor, query_id: int, *, renew: bool) -> Hold:
    """Return the state of the actor's query. With `renew`, first restart its `hold_seconds` if it is still open.

    To limit writes, a renewal is skipped until a quarter of the hold, or a minute, has elapsed.
    """
    query = backend.database.find(_HOLD, {"query": query_id})
    if query is None:
        raise NotFound(f"There is no query {query_id}.")
    if query.user_id != actor.id:
        raise Forbidden(f"Query {query_id} is not yours.")
    now = backend.now()
    seconds_left = (query.expires_at - now).total_seconds()
    if query.status != "open" or seconds_left <= 0:
        return Hold(status="expired" if query.status == "open" else query.status, seconds_left=0)
    if renew and query.hold_seconds - seconds_left >= min(query.hold_seconds / 4, MAX_RENEWAL_INTERVAL_SECONDS):
        expires_at = now + timedelta(seconds=query.hold_seconds)
        with backend.database.write() as connection:
            connection.execute(update(queries).where(queries.c.id == query_id, IS_OPEN).values(expires_at=expires_at))
        return check_hold(backend, actor, query_id, renew=False)
    return Hold(status="open", seconds_left=seconds_left)


def release_holds(connection: Connection, holder: Actor, now: datetime, *, keep_accessible: bool) -> None:
    """Expire the open queries of `holder`. With `keep_accessible`, skip the sessions in which their role may answer."""
    is_held = queries.c.user_id == holder.id
    statement = select(sessions.c.id).where(
        sessions.c.id.in_(select(queries.c.session_id).where(IS_OPEN, is_held)),
        ~open_to(holder) if keep_accessible else true(),
    )
    session_ids = connection.scalars(statement.order_by(sessions.c.id).with_for_update(key_share=True)).all()
    # The statement has locked every session, which must happen before any budget is locked.
    for session_id in session_ids:
        expire_queries(connection, session_id, now, is_held)
