"""Secrets that prove who is calling. Only their digests are stored."""

import hashlib
import secrets
from datetime import datetime, timedelta
from enum import StrEnum

from sqlalchemy import ColumnElement, Connection, and_, bindparam, delete, insert, or_, select, update

from app.errors import NotFound, NotSignedIn
from app.services.access import Actor, fetch
from app.services.backend import Backend
from app.services.changes import note_change
from app.services.fields import View
from app.services.idempotency import remember
from app.store.schema import credentials, users
from app.wording import quoted


class Kind(StrEnum):
    TOKEN = "token"
    LINK = "link"
    SIGN_IN = "sign_in"


class Token(View):
    id: int
    name: str | None
    created_at: datetime


LIFETIMES = {Kind.LINK: timedelta(days=7), Kind.SIGN_IN: timedelta(days=30)}
_REFUSALS = {
    Kind.TOKEN: "This call needs a valid token, sent as `Authorization: Bearer TOKEN`.",
    Kind.LINK: "This link has been used or has expired. Ask an admin for a new one.",
    Kind.SIGN_IN: "Sign in to go on.",
}
_VALID = and_(
    credentials.c.digest == bindparam("secret_digest"),
    credentials.c.kind == bindparam("secret_kind"),
    or_(credentials.c.expires_at.is_(None), credentials.c.expires_at > bindparam("now")),
)
_USERS = select(*users.c["id", "name", "role"])
_HOLDER = _USERS.join(credentials).where(_VALID)
_USE_UP = delete(credentials).where(_VALID).returning(credentials.c.user_id)


def issue(backend: Backend, user_id: int, kind: Kind, name: str | None = None, *, by: Actor | None = None) -> str:
    """With nobody to do it `by`, a command on the server has done it."""
    with backend.database.write() as connection:
        action = "made a sign-in link" if kind == Kind.LINK else f"made a {_describe(kind, name)}"
        note_change(connection, by, backend.now(), "user", user_id, action)
        credential_id, secret = _add(connection, user_id, kind, backend.now(), name)
        if by:
            remember(connection, by, credential_id, backend.now())
    return secret


def rotate_token(backend: Backend, actor: Actor, token_id: int) -> str:
    """Replace the secret of the actor's token, and return it. Only digests are stored, so none can be resent."""
    secret = _generate_secret()
    statement = update(credentials).where(_tokens_of(actor, actor.id), credentials.c.id == token_id)
    with backend.database.write() as connection:
        if not connection.execute(statement.values(digest=_digest(secret))).rowcount:
            raise NotFound("That token has been revoked.")
    return secret


def sign_in_as(connection: Connection, user_id: int, now: datetime, action: str) -> str:
    """The secret of a new sign-in, for a user who has proved who they are."""
    user = fetch(connection, _USERS, "user", user_id)
    note_change(connection, Actor.of(user), now, "user", user_id, action)
    _, secret = _add(connection, user_id, Kind.SIGN_IN, now)
    return secret


def drop_expired(connection: Connection, now: datetime) -> None:
    connection.execute(delete(credentials).where(credentials.c.expires_at <= now))


def list_tokens(backend: Backend, actor: Actor, user_id: int) -> list[Token]:
    statement = (
        select(*credentials.c["id", "name", "created_at"]).where(_tokens_of(actor, user_id)).order_by(credentials.c.id)
    )
    with backend.database.read() as connection:
        return list(map(Token.model_validate, connection.execute(statement)))


def revoke_token(backend: Backend, actor: Actor, user_id: int, token_id: int) -> None:
    statement = delete(credentials).where(_tokens_of(actor, user_id), credentials.c.id == token_id)
    with backend.database.write() as connection:
        for name in connection.scalars(statement.returning(credentials.c.name)).all():
            note_change(connection, actor, backend.now(), "user", user_id, f"revoked a {_describe(Kind.TOKEN, name)}")


def _tokens_of(actor: Actor, user_id: int) -> ColumnElement[bool]:
    if user_id != actor.id:
        actor.require_admin()
    return and_(credentials.c.user_id == user_id, credentials.c.kind == Kind.TOKEN.value)


def identify(backend: Backend, secret: str, kind: Kind) -> Actor:
    if (user := backend.database.find(_HOLDER, _presented(backend, secret, kind))) is None:
        raise NotSignedIn(_REFUSALS[kind])
    return Actor.of(user)


def sign_out(backend: Backend, secret: str) -> None:
    with backend.database.write() as connection:
        connection.execute(_USE_UP, _presented(backend, secret, Kind.SIGN_IN))


def sign_in_by_link(backend: Backend, secret: str) -> str:
    """Deleting the link is the check, so of two callers with one link only one gets in."""
    with backend.database.write() as connection:
        if (user_id := connection.scalar(_USE_UP, _presented(backend, secret, Kind.LINK))) is None:
            raise NotSignedIn(_REFUSALS[Kind.LINK])
        return sign_in_as(connection, user_id, backend.now(), "signed in with a link")


def _add(connection: Connection, user_id: int, kind: Kind, now: datetime, name: str | None = None) -> tuple[int, str]:
    """Insert a credential, and return its id and its secret."""
    secret, expires_at = _generate_secret(), now + LIFETIMES[kind] if kind in LIFETIMES else None
    held = {"user_id": user_id, "kind": kind.value, "digest": _digest(secret), "name": name}
    statement = insert(credentials).values(**held, created_at=now, expires_at=expires_at).returning(credentials.c.id)
    return connection.execute(statement).scalar_one(), secret


def _generate_secret() -> str:
    return secrets.token_hex(32)


def _describe(kind: Kind, name: str | None) -> str:
    return kind.replace("_", "-") + (f" named {quoted(name)}" if name else "")


def _presented(backend: Backend, secret: str, kind: Kind) -> dict[str, object]:
    return {"secret_digest": _digest(secret), "secret_kind": kind.value, "now": backend.now()}


def _digest(secret: str) -> str:
    # A fast hash is enough: the secrets are random, not chosen by people.
    return hashlib.sha256(secret.encode()).hexdigest()
