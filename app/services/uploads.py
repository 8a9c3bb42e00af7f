"""Files that wait in the database, so that any process can preview or import them."""

from datetime import datetime, timedelta
from functools import partial
from typing import BinaryIO

from sqlalchemy import ColumnElement, Connection, delete, insert, select

from app.errors import NotFound
from app.services.access import Actor
from app.services.backend import Backend
from app.store.database import Record
from app.store.schema import imports, upload_parts, uploads

PART_BYTES = 8 * 2**20
KEPT = timedelta(days=1)


def keep_upload(backend: Backend, actor: Actor, name: str, file: BinaryIO) -> int:
    """A part to a transaction, so that no answer waits behind a large file. Its id is unknown until it is whole."""
    actor.require_submitter()
    statement = insert(uploads).values(name=name, created_by=actor.id, created_at=backend.now()).returning(uploads.c.id)
    with backend.database.write() as connection:
        upload_id = int(connection.execute(statement).scalar_one())
    for part in iter(partial(file.read, PART_BYTES), b""):
        with backend.database.write() as connection:
            connection.execute(insert(upload_parts), {"upload_id": upload_id, "content": part})
    return upload_id


def get_upload(backend: Backend, actor: Actor, upload_id: int) -> Record:
    actor.require_manager()
    with backend.database.read() as connection:
        upload = connection.execute(select(uploads).where(uploads.c.id == upload_id)).first()
    if upload is None:
        raise NotFound("That file has been imported already, or is more than a day old. Choose it again.")
    return upload


def is_kept(backend: Backend, upload_id: int) -> bool:
    with backend.database.read() as connection:
        return connection.scalar(select(uploads.c.id).where(uploads.c.id == upload_id)) is not None


def read_upload(backend: Backend, upload_id: int) -> bytes:
    parts = select(upload_parts.c.content).where(upload_parts.c.upload_id == upload_id).order_by(upload_parts.c.id)
    with backend.database.read() as connection:
        return b"".join(connection.scalars(parts.execution_options(yield_per=1)))


def drop_uploads(connection: Connection, which: ColumnElement[bool]) -> None:
    """Except those that a job still needs."""
    unused = select(uploads.c.id).where(
        which, uploads.c.id.not_in(select(imports.c.upload_id).where(imports.c.error.is_(None)))
    )
    connection.execute(delete(upload_parts).where(upload_parts.c.upload_id.in_(unused)))
    connection.execute(delete(uploads).where(uploads.c.id.in_(unused.correlate(None))))


def drop_old_uploads(connection: Connection, now: datetime) -> None:
    drop_uploads(connection, uploads.c.created_at < now - KEPT)
