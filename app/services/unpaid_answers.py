"""Paying for, or dismissing, a late answer that was not charged because it would exceed a limit."""

from sqlalchemy import select

from app.errors import Conflict
from app.services.access import Actor, fetch
from app.services.answer_log import (
    ANSWERS,
    AWAITS_RESOLUTION,
    Recorded,
    Resolution,
    append,
    list_versions,
    query_behind,
    read_answer,
)
from app.services.answers import charge_late_answer
from app.services.backend import Backend
from app.services.changes import note_change
from app.services.paging import Page, Paging, fetch_page
from app.services.queries import take_turn
from app.store.schema import answers, queries

_COPIED_COLUMNS = ("user_id", "row", "label", "values", "failure", "note", "working_seconds")


def list_unpaid_answers(backend: Backend, actor: Actor, session_id: int, paging: Paging) -> Page[Recorded]:
    """Return the session's unpaid answers that have been neither paid nor dismissed."""
    actor.require_manager()
    statement = ANSWERS.where(answers.c.session_id == session_id, AWAITS_RESOLUTION)
    with backend.database.read() as connection:
        return fetch_page(connection, statement, Recorded, paging)


def resolve_unpaid_answer(backend: Backend, actor: Actor, answer_id: int, resolution: Resolution) -> Recorded:
    """Supersede an unpaid answer with a copy that has `resolution`. A paid one is charged, and its strategy uses it.

    It is idempotent. A dismissed answer can still be paid.
    """
    actor.require_manager()
    with backend.database.write() as connection:
        now = backend.now()
        session_id = read_answer(connection, answer_id).session_id
        take_turn(connection, session_id)
        versions = list_versions(connection, read_answer(connection, answer_id))
        latest = versions[-1]
        if latest.resolution == resolution or (resolution == "paid" and versions[0].unpaid and not latest.unpaid):
            return latest
        if not latest.unpaid:
            raise Conflict(f"Answer {answer_id} is not unpaid.")
        query = fetch(connection, select(queries), "query", query_behind(connection, latest) or 0)
        original = connection.execute(select(answers).where(answers.c.query_id == query.id)).one()
        is_paid = resolution == "paid"
        if is_paid and not charge_late_answer(connection, query, original.working_seconds, original.answered_at, now):
            raise Conflict("This answer would exceed the session's budget or its limit on answers. Top it up first.")
        stored = fetch(connection, select(answers), "answer", latest.id)._mapping
        entry = {name: stored[name] for name in _COPIED_COLUMNS} | {
            "corrects_id": latest.id,
            "completes_query_id": query.id,
            "owes_query_id": query.id if is_paid and latest.partial else None,
            "answered_at": original.answered_at,
            "late": True,
            "unpaid": not is_paid,
            "resolution": resolution,
        }
        note_change(connection, actor, now, "session", session_id, f"{resolution} the unpaid answer {latest.id}")
        return append(connection, session_id, [entry])[0]
