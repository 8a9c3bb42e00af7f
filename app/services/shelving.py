"""Pausing, archiving, copying and deleting sessions."""

from typing import Literal

from sqlalchemy import delete, select, update

from app.engine.seam import Reason
from app.errors import Conflict
from app.services.access import Actor
from app.services.backend import Backend
from app.services.changes import note_change
from app.services.premises import SESSION_SPEC, load_current_purpose
from app.services.queries import end, take_turn
from app.services.session_views import Session
from app.services.sessions import create_session, get_session, lock_session
from app.store import schema
from app.store.schema import audits, decisions, frozen_rules, queries, sessions
from app.wording import listed, quoted

type Step = Literal["pause", "resume", "archive", "restore"]

_OWNED = (
    *(schema.answers, schema.arrivals, audits, frozen_rules, schema.premise_versions),
    *(schema.session_specialists, schema.session_answerers, schema.reminders),
)


def shelve(backend: Backend, actor: Actor, session_id: int, step: Step) -> Session:
    """A paused or archived session asks nothing more. A query that someone holds can still be answered."""
    actor.require_manager()
    with backend.database.write() as connection:
        session = lock_session(connection, session_id)
        if step == "pause" and session.stop_reason and not session.failure:
            raise Conflict("The session has stopped, so there is nothing to pause.")
        # Coming out of the archive must not start spending.
        restored = "paused" if session.shelved and not session.stop_reason else None
        shelved = {"pause": "paused", "resume": None, "archive": "archived", "restore": restored}[step]
        if shelved != session.shelved:
            take_turn(connection, session_id, shelved=shelved, review_at=None, decided_revision=-1)
            note_change(connection, actor, backend.now(), "session", session_id, f"{step}d it")
        if step == "resume" and session.failure:  # ends the backoff
            take_turn(connection, session_id, failure=None, decided_revision=-1)
        if shelved:
            end(connection, session_id, "withdrawn", backend.now(), queries.c.user_id.is_(None))
    return get_session(backend, actor, session_id)


def clone(backend: Backend, actor: Actor, session_id: int) -> Session:
    """The same settings with a new seed and no bought answers. It is paused, so it spends nothing by surprise."""
    actor.require_manager()
    spec = load_current_purpose(backend, session_id).spec
    settings = spec.model_dump() | {"name": f"{spec.name[:190]} (copy)", "seed": None}
    if "premeasured" in settings:
        settings["premeasured"] = False  # they are among its observations already
    return create_session(backend, actor, SESSION_SPEC.validate_python(settings), paused=True)


def delete_session(backend: Backend, actor: Actor, session_id: int) -> None:
    """Its answers, settings and frozen rules go. Its name and its ledger entries stay: the money is spent."""
    actor.require_manager()
    auditing = select(sessions.c.name).select_from(
        sessions.join(audits).join(frozen_rules, audits.c.rule_id == frozen_rules.c.id)
    )
    blank = {"why": "", "figures": {}, "memo": {}}
    with backend.database.write() as connection:
        lock_session(connection, session_id)
        if names := connection.scalars(auditing.where(frozen_rules.c.session_id == session_id)).all():
            raise Conflict(
                f"Its rule is audited by {listed(list(map(quoted, names)))}. Delete that first, or archive this."
            )
        end(connection, session_id, "withdrawn", backend.now())
        note_change(connection, actor, backend.now(), "session", session_id, "deleted it")
        ended = {"stop_reason": Reason.STOPPED_BY_MANAGER.value, "review_at": None, "failure": None}
        take_turn(connection, session_id, shelved="deleted", **ended, **blank)
        connection.execute(update(decisions).where(decisions.c.session_id == session_id).values(blank))
        for table in _OWNED:
            connection.execute(delete(table).where(table.c.session_id == session_id))
