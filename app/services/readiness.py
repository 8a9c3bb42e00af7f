"""Doing a decision's work before a specialist waits for it. Nothing here is stored, and no decision depends on it."""

import time
from contextlib import suppress
from datetime import timedelta

from sqlalchemy import func, select

from app.engine.rule.warming import is_compiled, warm_up
from app.errors import Refusal
from app.services.backend import Backend
from app.services.snapshot import SESSIONS, take_snapshot
from app.store.schema import decisions, sessions

QUIET_SECONDS = 0.1  # whoever answers sooner is a program, and would only be slowed down
MOST_LOADED, RECENTLY = 8, timedelta(days=1)

_RUNNING = SESSIONS.where(sessions.c.stop_reason.is_(None), sessions.c.shelved.is_(None))
_RUNNING_RULE = _RUNNING.where(sessions.c.purpose == "rule").limit(1)
_own = decisions.alias()
_LATEST = select(func.max(_own.c.id)).where(_own.c.session_id == sessions.c.id).scalar_subquery()
_ACTIVE = (
    _RUNNING.with_only_columns(sessions.c.id, sessions.c.premises_version, decisions.c.at)
    .join_from(sessions, decisions, decisions.c.id == _LATEST)
    .order_by(decisions.c.id.desc())
    .limit(MOST_LOADED)
)


def prepare_for_rules(backend: Backend) -> None:
    """Loads the compiled code. A server with no rule to learn is spared its 55 MB."""
    if not warm_up.cache_info().currsize and backend.database.find(_RUNNING_RULE, {}) and is_compiled():
        warm_up()


def load_active(backend: Backend, loaded: dict[int, int]) -> None:
    """After a restart, a change of settings, or a start in another process. `loaded` has each session's version."""
    prepare_for_rules(backend)
    with backend.database.read() as connection:
        active = connection.execute(_ACTIVE).all()
    for session_id, version, decided_at in active:
        if loaded.get(session_id) != version and backend.now() - decided_at < RECENTLY:
            loaded[session_id] = version
            with suppress(Refusal):
                take_snapshot(backend, session_id)
                backend.handed_out.setdefault(session_id, 0)


def think_ahead(backend: Backend) -> None:
    """While specialists read their cases. It gives way to any call that is being planned."""
    for session_id, since in backend.handed_out.copy().items():
        if backend.is_busy or time.monotonic() - since < QUIET_SECONDS:
            continue
        del backend.handed_out[session_id]
        with suppress(Refusal):
            if (snapshot := take_snapshot(backend, session_id)).held and not snapshot.needs_decision:
                for _ in snapshot.purpose.think_ahead(snapshot.situation(), snapshot.held[0].user_id):
                    if backend.is_busy or session_id in backend.handed_out:
                        break
