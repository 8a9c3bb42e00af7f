"""The sessions that are open to a specialist, and how much waits for them in each."""

from typing import Any

from sqlalchemy import ColumnElement, Select, exists, func, select

from app.engine.seam import Reason
from app.services.access import Actor, fetch, open_to
from app.services.answer_log import is_owed_by
from app.services.backend import Backend
from app.services.fields import View
from app.services.paging import Page, Paging, fetch_page
from app.store.schema import IS_OPEN, answers, queries, session_answerers, sessions


class Assignment(View):
    id: int
    name: str
    purpose: str
    stop_reason: Reason | None
    shelved: str | None
    failed: bool  # its strategy has failed, and is waiting for a retry
    waiting: bool  # nothing more is asked until an answer is in, or a case arrives
    unclaimed: int
    mine: int
    others: int
    owed: int  # the caller's answers with goals still to come


def list_assignments(
    backend: Backend, actor: Actor, paging: Paging, *, running: bool | None = None
) -> Page[Assignment]:
    holds = exists().where(queries.c.session_id == sessions.c.id, IS_OPEN, queries.c.user_id == actor.id)
    statement = _assignments(actor).where(sessions.c.shelved.is_distinct_from("archived") | holds)
    if running is not None:
        has_work = sessions.c.stop_reason.is_(None) | _owed(actor, answers.c.id).exists()
        statement = statement.where(has_work if running else ~has_work)
    with backend.database.read() as connection:
        return fetch_page(connection, statement, Assignment, paging)


def get_assignment(backend: Backend, actor: Actor, session_id: int) -> Assignment:
    with backend.database.read() as connection:
        return Assignment.model_validate(fetch(connection, _assignments(actor), "session", session_id))


def is_for(actor: Actor) -> ColumnElement[bool]:
    """The unclaimed queries that the actor could take."""
    named = exists().where(
        session_answerers.c.session_id == queries.c.session_id, session_answerers.c.answerer == queries.c.answerer
    )
    return queries.c.user_id.is_(None) & (~named | named.where(session_answerers.c.user_id == actor.id))


def _owed(actor: Actor, what: ColumnElement[Any]) -> Select[Any]:
    return select(what).join_from(answers, queries, is_owed_by(actor)).where(answers.c.session_id == sessions.c.id)


def _assignments(actor: Actor) -> Select[*tuple[Any, ...]]:
    holders = {
        "unclaimed": is_for(actor),
        "mine": queries.c.user_id == actor.id,
        "others": queries.c.user_id != actor.id,
    }
    counts = (
        select(func.count()).where(queries.c.session_id == sessions.c.id, IS_OPEN, holder).scalar_subquery().label(name)
        for name, holder in holders.items()
    )
    owed = _owed(actor, func.count()).scalar_subquery().label("owed")
    failed = sessions.c.failure.is_not(None).label("failed")
    columns = sessions.c["id", "name", "purpose", "stop_reason", "shelved", "waiting"]
    return select(*columns, failed, *counts, owed).where(open_to(actor))
