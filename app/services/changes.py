"""The log of who changed what. Answers and money have their own records."""

from datetime import datetime
from typing import Literal

from sqlalchemy import Connection, insert, select

from app.services.access import Actor
from app.services.backend import Backend
from app.services.fields import Id, View
from app.services.paging import Page, Paging, fetch_page
from app.store import schema
from app.store.schema import changes, users

type Kind = Literal["user", "pool", "family", "budget", "session", "rehearsal", "webhook"]

_TABLES = {
    "user": users,
    "pool": schema.pools,
    "family": schema.families,
    "budget": schema.budgets,
    "session": schema.sessions,
    "rehearsal": schema.rehearsals,
}
_CHANGES = select(changes, users.c.name.label("user")).outerjoin(users)


class ChangeFilter(Paging):
    user_id: Id | None = None
    kind: Kind | None = None
    subject_id: Id | None = None


class Change(View):
    id: int
    at: datetime
    user_id: int | None
    user: str | None
    """None for a command run on the server."""
    kind: Kind
    subject_id: int
    subject: str
    """Its name at the time."""
    action: str


def note_change(
    connection: Connection, actor: Actor | None, now: datetime, kind: Kind, id_: int, action: str, name: str = ""
) -> None:
    """In the change's own transaction, and before a deletion. The action must hold no secret, case or label."""
    subject = name or connection.scalar(select(_TABLES[kind].c.name).where(_TABLES[kind].c.id == id_))
    if subject is not None:  # or there was nothing to change
        said = {"kind": kind, "subject_id": id_, "subject": subject, "action": action}
        connection.execute(insert(changes), {"at": now, "user_id": actor and actor.id, **said})


def list_changes(backend: Backend, actor: Actor, which: ChangeFilter) -> Page[Change]:
    actor.require_admin()
    with backend.database.read() as connection:
        return fetch_page(connection, _CHANGES, Change, which)
