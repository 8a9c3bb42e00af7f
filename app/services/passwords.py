"""Signing in by name and password."""

import threading
from datetime import datetime, timedelta
from functools import cache
from typing import Annotated

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError
from pydantic import Field
from sqlalchemy import Connection, delete, func, insert, select, update

from app.errors import Invalid, NotSignedIn, TooOften
from app.services.access import Actor
from app.services.backend import Backend
from app.services.credentials import Kind, sign_in_as
from app.services.fields import Name, Spec
from app.services.usernames import find_user, normalize_username
from app.store.database import Lock, lock
from app.store.schema import credentials, sign_in_attempts, users

MOST_FOR_A_NAME, MOST_FROM_AN_ADDRESS, ATTEMPT_MINUTES = 10, 100, 15

_hasher = PasswordHasher()
_hashing = threading.Semaphore(2)  # each hash takes 64 MB


class SignIn(Spec):
    name: Name
    password: Annotated[str, Field(max_length=1000)]


class NewPassword(Spec):
    current_password: Annotated[str, Field(max_length=1000)] = ""
    password: Annotated[str, Field(min_length=10, max_length=1000)]


def sign_in(backend: Backend, given: SignIn, address: str | None = None) -> str:
    """The secret of a new sign-in."""
    with backend.database.write() as connection:
        _count_attempt(connection, given.name, address, backend.now())
        user = find_user(connection, given.name)
    if _matches(user.password_hash if user else None, given.password) and user:
        # An admin may have ended the password while it was being checked.
        as_checked = select(users.c.id).where(users.c.id == user.id, users.c.password_hash == user.password_hash)
        with backend.database.write() as connection:
            if connection.scalar(as_checked.with_for_update(key_share=True)):
                clear_failed_attempts(connection, given.name)
                return sign_in_as(connection, user.id, backend.now(), "signed in with a password")
    raise NotSignedIn("The name or the password is wrong.")


def set_password(backend: Backend, actor: Actor, given: NewPassword, address: str | None = None) -> str:
    """Set the actor's password, sign them out everywhere, and return the secret of a new sign-in.

    If they have a password, `current_password` must match it. A mismatch counts as a failed sign-in.
    """
    with backend.database.write() as connection:
        current_hash = connection.scalar(select(users.c.password_hash).where(users.c.id == actor.id))
        if current_hash:
            _count_attempt(connection, actor.name, address, backend.now())
    if current_hash and not _matches(current_hash, given.current_password):
        raise Invalid("The current password is wrong.", fields=["current_password"])
    with _hashing:
        password_hash = _hasher.hash(given.password)
    sign_ins = delete(credentials).where(credentials.c.user_id == actor.id, credentials.c.kind == Kind.SIGN_IN.value)
    conditional_update = update(users).where(
        users.c.id == actor.id, users.c.password_hash.is_not_distinct_from(current_hash)
    )
    with backend.database.write() as connection:
        is_updated = connection.execute(conditional_update.values(password_hash=password_hash)).rowcount
        if not is_updated or not connection.execute(sign_ins).rowcount:  # their access has just been reset or revoked
            raise NotSignedIn("Sign in to go on.")
        clear_failed_attempts(connection, actor.name)
        return sign_in_as(connection, actor.id, backend.now(), "set a password")


def clear_failed_attempts(connection: Connection, name: str) -> None:
    """End any lockout of the user name `name`."""
    connection.execute(delete(sign_in_attempts).where(sign_in_attempts.c.name == normalize_username(name)))


def _count_attempt(connection: Connection, name: str, address: str | None, now: datetime) -> None:
    """Before it is judged and under a lock, so that parallel guesses count too, on whichever server."""
    lock(connection, Lock.PEOPLE)
    name = normalize_username(name)
    attempts = sign_in_attempts.c
    connection.execute(delete(sign_in_attempts).where(attempts.at < now - timedelta(minutes=ATTEMPT_MINUTES)))
    for same, most in (attempts.name == name, MOST_FOR_A_NAME), (attempts.address == address, MOST_FROM_AN_ADDRESS):
        if connection.execute(select(func.count()).where(same)).scalar_one() >= most:
            raise TooOften(f"Too many wrong passwords. Wait {ATTEMPT_MINUTES} minutes, or ask an admin for a link.")
    connection.execute(insert(sign_in_attempts).values(name=name, address=address, at=now))


def _matches(password_hash: str | None, password: str) -> bool:
    with _hashing:
        try:
            return _hasher.verify(password_hash or _decoy(), password) and password_hash is not None
        except VerificationError:
            return False


@cache
def _decoy() -> str:
    """Checked when there is no such password, so that the time taken does not tell which names exist."""
    return _hasher.hash("decoy")
