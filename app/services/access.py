"""Who is calling, and what they may reach."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, exists, false, select, true

from app.errors import Forbidden, NotFound
from app.roles import Role
from app.services.backend import Backend
from app.store.database import Record
from app.store.schema import pools, session_specialists, sessions


@dataclass(frozen=True)
class Actor:
    id: int
    name: str
    role: Role
    call: tuple[str, str] | None = None  # the idempotency key and the digest of a call that has one

    @classmethod
    def of(cls, user: Record) -> Actor:
        return cls(user.id, user.name, Role(user.role))

    @property
    def manages(self) -> bool:
        return self.role in (Role.ADMIN, Role.MANAGER)

    def require_manager(self) -> None:
        if not self.manages:
            raise Forbidden("Only a manager or an admin may do this.")

    def require_submitter(self) -> None:
        if self.role == Role.SPECIALIST:
            raise Forbidden("Only a manager, an admin or a client may do this.")

    def require_person(self) -> None:
        if self.role == Role.CLIENT:
            raise Forbidden("A client works through the API. Its tokens are on its account page.")

    def require_nothing(self) -> None:
        """Any role will do."""

    def require_admin(self) -> None:
        if self.role != Role.ADMIN:
            raise Forbidden("Only an admin may do this.")


IS_KEPT = sessions.c.shelved.is_distinct_from("deleted")


def open_to(actor: Actor) -> ColumnElement[bool]:
    """The sessions in which the actor may answer."""
    if actor.role == Role.CLIENT:
        return false()
    named = exists().where(session_specialists.c.session_id == sessions.c.id, session_specialists.c.user_id == actor.id)
    return IS_KEPT if actor.manages else IS_KEPT & (sessions.c.open_to_all | named)


def submitted_by(actor: Actor, pool_id: ColumnElement[int] = sessions.c.pool_id) -> ColumnElement[bool]:
    """A client's own are the pools that it has submitted, and the sessions on them. A manager reaches all."""
    actor.require_submitter()
    own = select(pools.c.id).where(pools.c.created_by == actor.id).correlate(None)
    return true() if actor.manages else pool_id.in_(own)


def require_results(backend: Backend, actor: Actor, session_id: int) -> None:
    with backend.database.read() as connection:
        fetch(connection, select(sessions.c.id).where(IS_KEPT, submitted_by(actor)), "session", session_id)


def require_session(connection: Connection, session_id: int, actor: Actor) -> None:
    fetch(connection, select(sessions.c.id).where(open_to(actor)), "session", session_id)


def fetch(connection: Connection, statement: Select[*tuple[Any, ...]], noun: str, id_: int) -> Record:
    """The statement's row with that id. One that the caller may not reach looks the same as one that does not exist."""
    if (row := connection.execute(statement.where(statement.selected_columns["id"] == id_)).first()) is None:
        raise NotFound(f"There is no {noun} {id_}.")
    return row
