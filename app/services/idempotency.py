"""A creating call that is sent again with its key creates nothing, and answers with what it created before."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from io import IOBase
from typing import Any

from pydantic_core import to_json
from sqlalchemy import Connection, delete, insert, select
from sqlalchemy.exc import IntegrityError

from app.errors import Invalid, Refusal
from app.services.access import Actor
from app.services.backend import Backend
from app.store.schema import idempotency_keys as keys

KEPT = timedelta(days=7)


class KeyReusedError(Invalid):
    """An idempotency key was sent again with a different request."""


def once[ViewT](
    backend: Backend,
    actor: Actor,
    key: str | None,
    create: Callable[..., ViewT],
    read: Callable[[Backend, Actor, int], ViewT],
    *arguments: Any,
) -> ViewT:
    """Call the service function `create` with `arguments`, or `read` what an earlier call with `key` created."""
    return create_idempotently(
        backend,
        actor,
        key,
        [create.__name__, *arguments],
        create=lambda caller: create(backend, caller, *arguments),
        replay=partial(read, backend, actor),
    )


def create_idempotently[ResultT](
    backend: Backend,
    actor: Actor,
    key: str | None,
    request: Sequence[object],
    *,
    create: Callable[[Actor], ResultT],
    replay: Callable[[int], ResultT],
) -> ResultT:
    """Call `create`, or else `replay` with the id that an earlier call with the same `key` and `request` created.

    `request` holds files and JSON-serialisable values. `create` must pass the actor that it is given to `remember`,
    in the transaction that creates, so that a crash cannot store one without the other.
    """
    if key is None:
        return create(actor)
    parts = [_digest_file(part) if isinstance(part, IOBase) else part for part in request]
    digest = hashlib.sha256(to_json(parts)).hexdigest()

    def find_created_id() -> int | None:
        with backend.database.read() as connection:
            earlier = connection.execute(select(keys).where(keys.c.user_id == actor.id, keys.c.key == key)).first()
        if earlier and earlier.digest != digest:
            raise KeyReusedError("That Idempotency-Key was used for a different call. Give each call a key of its own.")
        return None if earlier is None else int(earlier.created_id)

    if (created_id := find_created_id()) is None:
        try:
            return create(replace(actor, call=(key, digest)))
        except IntegrityError, Refusal:  # a concurrent duplicate may have committed first
            if (created_id := find_created_id()) is None:
                raise
    return replay(created_id)


def remember(connection: Connection, actor: Actor, created_id: int, now: datetime) -> None:
    if actor.call:
        key, digest = actor.call
        connection.execute(insert(keys).values(user_id=actor.id, key=key, digest=digest, created_id=created_id, at=now))


def drop_old_keys(connection: Connection, now: datetime) -> None:
    connection.execute(delete(keys).where(keys.c.at < now - KEPT))


def _digest_file(file: Any) -> str:
    digest = hashlib.file_digest(file, "sha256").hexdigest()
    file.seek(0)
    return digest
