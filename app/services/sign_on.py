"""Single sign-on: which user a provider's word lets in. It never creates one."""

from dataclasses import dataclass

from sqlalchemy import Connection, select, update

from app.errors import Conflict, Forbidden
from app.services.backend import Backend
from app.services.changes import note_change
from app.services.credentials import Kind, identify, sign_in_as
from app.store.database import Lock, lock
from app.store.schema import users


@dataclass(frozen=True)
class Identity:
    key: str  # the issuer and the subject, which a provider never gives to anyone else
    email: str | None  # only if the provider has verified it


def sign_in(backend: Backend, identity: Identity) -> str:
    """The secret of a new sign-in. An address counts the first time only, since it may pass to someone else."""
    invited = select(users.c.id).where(users.c.invited_as == (identity.email or "").lower(), users.c.identity.is_(None))
    with backend.database.write() as connection:
        if (user_id := _find_holder(connection, identity)) is None:
            # Lower case makes some other letters into ASCII ones, as it does the sign for kelvin.
            found = connection.scalars(invited).all() if identity.email and identity.email.isascii() else []
            if len(found) != 1:
                raise Forbidden(
                    f"Askwise knows no one person as {identity.email or 'that account'}. Ask an admin for a sign-in "
                    "link, and then connect single sign-on on your account page."
                )
            connection.execute(update(users).where(users.c.id == (user_id := found[0])).values(identity=identity.key))
        return sign_in_as(connection, user_id, backend.now(), "signed in with single sign-on")


def connect(backend: Backend, sign_in_secret: str, identity: Identity) -> None:
    """For someone who is signed in already."""
    with backend.database.write() as connection:
        holder, actor = _find_holder(connection, identity), identify(backend, sign_in_secret, Kind.SIGN_IN)
        if holder not in (None, actor.id):
            raise Conflict(
                "That account signs in someone else here. An admin can end that by resetting their password."
            )
        connection.execute(update(users).where(users.c.id == actor.id).values(identity=identity.key))
        note_change(connection, actor, backend.now(), "user", actor.id, "connected single sign-on")


def _find_holder(connection: Connection, identity: Identity) -> int | None:
    lock(connection, Lock.PEOPLE)
    holder: int | None = connection.scalar(select(users.c.id).where(users.c.identity == identity.key))
    return holder
