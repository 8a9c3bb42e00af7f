"""What is recorded with no query and no charge: observations and corrections."""

from datetime import datetime

from sqlalchemy import Connection, select

from app.errors import Conflict, Forbidden, NotFound
from app.services.access import Actor, fetch, require_session
from app.services.answer_log import (
    Recorded,
    append,
    append_correction,
    is_visible_to,
    list_versions,
    make_entry,
    read_answer,
)
from app.services.answers import Repeated, record_resent_note
from app.services.backend import Backend
from app.services.changes import note_change
from app.services.idempotency import remember
from app.services.premises import load_current_purpose
from app.services.purposes.base import Given, Observation, check_observation
from app.services.queries import take_turn
from app.store.schema import answers


def observe(backend: Backend, actor: Actor, session_id: int, given: Observation) -> Recorded:
    """Something known of a case that nobody asked for. It is free, and accepted after a stop too."""
    actor.require_manager()
    check_observation(load_current_purpose(backend, session_id), given)
    with backend.database.write() as connection:
        take_turn(connection, session_id)
        (recorded,) = append(connection, session_id, [make_entry(actor, given.row, given, backend.now())])
        remember(connection, actor, recorded.id, backend.now())
        note_change(connection, actor, backend.now(), "session", session_id, f"recorded observation {recorded.id}")
    return recorded


def correct(backend: Backend, actor: Actor, answer_id: int, given: Given, *, in_session: int | None = None) -> Recorded:
    """Supersedes an answer, which stays on record. A correction is free."""
    with backend.database.read() as connection:
        stored = fetch(connection, select(answers), "answer", answer_id)
        if stored.user_id == actor.id:  # they may have been taken off the session since
            require_session(connection, stored.session_id, actor)
    if in_session not in (None, session_id := stored.session_id):
        raise NotFound(f"This session has no answer {answer_id}.")
    if stored.user_id != actor.id and not actor.manages:
        raise Forbidden(f"Answer {answer_id} is someone else's.")
    (purpose := load_current_purpose(backend, session_id)).check(given)
    try:
        with backend.database.write() as connection:
            take_turn(connection, session_id)
            wrong = read_answer(connection, answer_id)
            if wrong.corrected_by_id:
                return _record_resent_correction(connection, actor, wrong, given, backend.now())
            if stored.user_id != actor.id:
                action = f"corrected answer {answer_id}, by {wrong.user}"
                note_change(connection, actor, backend.now(), "session", session_id, action)
            is_partial = not purpose.is_whole(given)
            return append_correction(connection, actor, wrong, given, backend.now(), is_partial=is_partial)
    except Repeated as repeat:
        return repeat.earlier


def _record_resent_correction(
    connection: Connection, actor: Actor, superseded: Recorded, given: Given, now: datetime
) -> Recorded:
    """Handle a correction of an answer that has one already. It must repeat one that `actor` may see."""
    versions = list_versions(connection, superseded)[1:]
    matches = [
        answer
        for answer in versions
        if is_visible_to(actor, answer)
        and not answer.completes
        and answer.includes(given)
        and answer.values == (given.values or None)
    ]
    # A retry matches the first correction. A match with only a later one is a conflicting request.
    if matches and matches[0] is versions[0]:
        return record_resent_note(connection, actor, matches, given.note, now)
    cause = "has been added to" if versions[0].completes else "already has a different correction"
    raise Conflict(f"Answer {superseded.id} {cause}. To change it, send a correction of answer {versions[-1].id}.")
