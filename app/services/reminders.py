"""E-mail to specialists for whom queries are waiting."""

import logging
from collections.abc import Sequence
from datetime import datetime, timedelta
from email.message import EmailMessage
from email.utils import format_datetime, make_msgid
from typing import Any
from urllib.parse import urlsplit

from sqlalchemy import ColumnElement, Select, delete, exists, insert, or_, select, update

from app.services.access import Actor, open_to
from app.services.assignments import is_for
from app.services.backend import Backend
from app.services.mail import Mailer
from app.services.snapshot import IS_IDLE
from app.store.database import Record
from app.store.schema import IS_OPEN, queries, reminders, session_specialists, sessions, users
from app.wording import counted

GRACE = timedelta(minutes=1)  # in which someone at the desk would have taken the query
QUIET = timedelta(hours=1)
RETRY = timedelta(minutes=5)

log = logging.getLogger(__name__)


def remind(mailer: Mailer, backend: Backend) -> None:
    """Each person hears at most once an hour, and of a session only if it has moved since they last did."""
    now = backend.now()
    with backend.database.read() as connection:
        people = connection.execute(select(users).where(users.c.email.is_not(None), _may_hear(now))).all()
        due = [(user, connection.execute(_waiting_for(user, now)).all()) for user in people]
    for user, waiting in due:
        if waiting and _claim(backend, user.id, now):
            try:
                mailer.send(_write(mailer, user, waiting, now))
            except OSError as error:
                log.warning("A reminder could not be sent, and will be tried again", exc_info=error)
            else:
                _record(backend, user.id, waiting, now)


def _may_hear(now: datetime) -> ColumnElement[bool]:
    return or_(users.c.quiet_until.is_(None), users.c.quiet_until <= now)


def _claim(backend: Backend, user_id: int, now: datetime) -> bool:
    """Of several servers, only the one whose update succeeds sends."""
    with backend.database.write() as connection:
        statement = update(users).where(users.c.id == user_id, _may_hear(now)).values(quiet_until=now + RETRY)
        return bool(connection.execute(statement).rowcount)


def _waiting_for(user: Record, now: datetime) -> Select[*tuple[Any, ...]]:
    """A manager may answer anywhere, but hears only of the sessions that name them."""
    actor, of_session = Actor.of(user), queries.c.session_id == sessions.c.id
    named = exists().where(session_specialists.c.session_id == sessions.c.id, session_specialists.c.user_id == user.id)
    waits = exists().where(of_session, IS_OPEN, is_for(actor), queries.c.issued_at <= now - GRACE)
    told = exists().where(
        reminders.c.user_id == user.id, reminders.c.session_id == sessions.c.id, reminders.c.turn == sessions.c.turn
    )
    is_theirs = named if actor.manages else open_to(actor)
    return select(*sessions.c["id", "name", "turn"]).where(is_theirs, waits | IS_IDLE, ~told)


def _write(mailer: Mailer, user: Record, waiting: Sequence[Record], now: datetime) -> EmailMessage:
    """It holds nothing of any case."""
    message, site = EmailMessage(), mailer.public_url
    message["From"], message["To"], message["Date"] = mailer.sender, user.email, format_datetime(now)
    message["Subject"] = f"Askwise: your answer is wanted in {counted(len(waiting), 'session')}"
    message["Message-ID"], message["Auto-Submitted"] = make_msgid(domain=urlsplit(site).hostname), "auto-generated"
    links = "".join(f"{session.name}\n{site}/desk/{session.id}\n\n" for session in waiting)
    message.set_content(f"{links}To stop these messages, remove your address at {site}/account\n")
    return message


def _record(backend: Backend, user_id: int, waiting: Sequence[Record], now: datetime) -> None:
    rows = [{"user_id": user_id, "session_id": session.id, "turn": session.turn} for session in waiting]
    theirs = reminders.c.user_id == user_id, reminders.c.session_id.in_([session.id for session in waiting])
    with backend.database.write() as connection:
        connection.execute(update(users).where(users.c.id == user_id).values(quiet_until=now + QUIET))
        connection.execute(delete(reminders).where(*theirs))
        connection.execute(insert(reminders), rows)
