"""Users and their roles."""

import re
from datetime import datetime
from functools import partial
from typing import Annotated

from pydantic import AfterValidator, StringConstraints
from sqlalchemy import Connection, delete, insert, select, update

from app.errors import Conflict, Forbidden, NotFound
from app.roles import Role
from app.services.access import Actor, fetch
from app.services.backend import Backend
from app.services.changes import note_change
from app.services.credentials import Kind, issue
from app.services.fields import Name, Spec, View, parse
from app.services.holds import release_holds
from app.services.idempotency import remember
from app.services.passwords import clear_failed_attempts
from app.services.usernames import find_user
from app.store.database import Lock, lock
from app.store.schema import credentials, users
from app.wording import quoted


def _one_address(text: str) -> str:
    if not re.fullmatch(r"[\w.+'=-]+@[\w-]+(\.[\w-]+)*", text, re.ASCII):
        raise ValueError("must be one address, such as name@example.org")
    return text


_PEOPLE = select(
    users, users.c.password_hash.is_not(None).label("has_password"), users.c.identity.is_not(None).label("has_sign_on")
).order_by(users.c.name)

Email = Annotated[str, StringConstraints(strip_whitespace=True, max_length=254), AfterValidator(_one_address)]


class PersonSpec(Spec):
    name: Name
    role: Role
    email: Email | None = None


class PersonChanges(Spec):
    role: Role | None = None
    email: Email | None = None


class Person(View):
    id: int
    name: str
    role: Role
    email: str | None
    has_password: bool
    has_sign_on: bool
    invited_as: str | None
    created_at: datetime


def ensure_user(backend: Backend, name: str, role: Role | None) -> Actor:
    """For whoever runs commands on the server, who has the database anyway and so needs no permission."""
    name = parse(Name, name)
    with backend.database.read() as connection:
        user = find_user(connection, name)
    if user is None and role is None:
        raise NotFound(f"There is no user {quoted(name)}. Give a role to create one.")
    if user is None:
        return _add(backend, None, PersonSpec(name=name, role=role))
    if role not in (None, user.role):
        raise Conflict(f"{quoted(name)} already has the role {user.role}. Leave the role out, or use another name.")
    return Actor.of(user)


def add_user(backend: Backend, actor: Actor, spec: PersonSpec) -> int:
    """Add a user, and return their id. They need a link from `renew_link` to sign in."""
    actor.require_admin()
    return _add(backend, actor, spec).id


def renew_link(backend: Backend, actor: Actor, user_id: int) -> tuple[str, str]:
    """The user's name, and the secret of a new sign-in link."""
    actor.require_admin()
    with backend.database.read() as connection:
        user = fetch(connection, select(users), "user", user_id)
    return user.name, issue(backend, user_id, Kind.LINK, by=actor)


def reset_password(backend: Backend, actor: Actor, user_id: int) -> tuple[str, str]:
    """As `renew_link`, after `clear_credentials`."""
    actor.require_admin()
    if user_id == actor.id:
        raise Conflict("Set your own password on your account page.")
    with backend.database.write() as connection:
        _lock_people(connection, actor)
        clear_credentials(connection, actor, user_id, backend.now())
    return renew_link(backend, actor, user_id)


def clear_credentials(connection: Connection, actor: Actor | None, user_id: int, now: datetime) -> None:
    """Delete the user's password, single sign-on, tokens, links, sign-ins and lockout. A command has no `actor`."""
    user = fetch(connection, select(users), "user", user_id)
    connection.execute(update(users).where(users.c.id == user_id).values(password_hash=None, identity=None))
    connection.execute(delete(credentials).where(credentials.c.user_id == user_id))
    clear_failed_attempts(connection, user.name)
    note_change(connection, actor, now, "user", user_id, "reset their password")


def change_person(backend: Backend, actor: Actor, user_id: int, changes: PersonChanges) -> None:
    """Anyone may change their own address. Nobody changes their own role, so an admin always remains."""
    if user_id != actor.id:
        actor.require_admin()
    elif changes.role not in (None, actor.role):
        raise Conflict("You cannot change your own role. Ask another admin.", fields=["role"])
    with backend.database.write() as connection:
        _lock_people(connection, actor)
        user, change = fetch(connection, select(users), "user", user_id), update(users).where(users.c.id == user_id)
        note = partial(note_change, connection, actor, backend.now(), "user", user_id)
        if changes.role and changes.role != user.role:
            release_holds(connection, Actor(user_id, user.name, changes.role), backend.now(), keep_accessible=True)
            connection.execute(change.values(role=changes.role))
            note(f"changed their role from {user.role} to {changes.role}")
        if changes.email != user.email:
            connection.execute(change.values(email=changes.email))
            note(f"changed their address to {changes.email or 'none'}")
        # An address that people give for themselves lets nobody in, until an admin saves it.
        if actor.role == Role.ADMIN and (invited_as := changes.email and changes.email.lower()) != user.invited_as:
            connection.execute(change.values(invited_as=invited_as))
            if changes.email == user.email:
                note(f"confirmed their address as {changes.email or 'none'}")


def get_person(backend: Backend, actor: Actor, user_id: int) -> Person:
    if user_id != actor.id:
        actor.require_admin()
    with backend.database.read() as connection:
        return Person.model_validate(fetch(connection, _PEOPLE, "user", user_id))


def revoke_access(backend: Backend, actor: Actor, user_id: int) -> None:
    """Ends the user's password, single sign-on, tokens, links, sign-ins, reminders and queries. Their answers stay."""
    actor.require_admin()
    if user_id == actor.id:
        raise Conflict("You cannot revoke your own access.")
    with backend.database.write() as connection:
        _lock_people(connection, actor)
        user = fetch(connection, select(users), "user", user_id)
        release_holds(connection, Actor.of(user), backend.now(), keep_accessible=False)
        ended = dict.fromkeys(["password_hash", "email", "invited_as", "identity"])
        connection.execute(update(users).where(users.c.id == user_id).values(ended))
        note_change(connection, actor, backend.now(), "user", user_id, "revoked their access")
        connection.execute(delete(credentials).where(credentials.c.user_id == user_id))


def list_people(backend: Backend, actor: Actor) -> list[Person]:
    actor.require_manager()
    with backend.database.read() as connection:
        return [Person.model_validate(row) for row in connection.execute(_PEOPLE)]


def _lock_people(connection: Connection, actor: Actor) -> None:
    """Of two admins who demote each other at once, only one succeeds."""
    lock(connection, Lock.PEOPLE)
    if connection.scalar(select(users.c.role).where(users.c.id == actor.id)) != actor.role:
        raise Forbidden("Your role has just changed.")


def _add(backend: Backend, actor: Actor | None, spec: PersonSpec) -> Actor:
    addresses = {"email": spec.email, "invited_as": spec.email and spec.email.lower()}
    statement = insert(users).values(name=spec.name, role=spec.role.value, created_at=backend.now(), **addresses)
    with backend.database.write() as connection:
        lock(connection, Lock.PEOPLE)
        if existing_user := find_user(connection, spec.name):
            raise Conflict(f"There is already a user {quoted(existing_user.name)}.", fields=["name"])
        user_id = connection.execute(statement.returning(users.c.id)).scalar_one()
        if actor:
            remember(connection, actor, user_id, backend.now())
        note_change(connection, actor, backend.now(), "user", user_id, f"added them with the role {spec.role}")
    return Actor(user_id, spec.name, spec.role)
