"""From a file or rows to a pool. A large file becomes a job, which any process can take up."""

import threading
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from datetime import timedelta
from typing import Annotated, Any, BinaryIO

from pydantic import BeforeValidator
from pydantic_core import from_json
from sqlalchemy import Connection, delete, insert, or_, select, update

from app.errors import Invalid, Refusal
from app.services.access import Actor
from app.services.backend import Backend
from app.services.changes import note_change
from app.services.fields import Key, Name, Rows, parse
from app.services.idempotency import remember
from app.services.media import Packed, find_packed, store_packed
from app.services.pools import Case, Outline, Pool, get_pool
from app.services.uploads import drop_uploads, get_upload, keep_upload, read_upload
from app.store.schema import imports, pools, uploads
from app.tables.columns import Choice, HeaderStyle, Table, type_columns
from app.tables.files import is_packed, list_sheets, read_file
from app.tables.options import FileOptions
from app.tables.records import sheet_from_rows
from app.tables.source import Progress

LARGE_BYTES, LARGE_PACKED_BYTES = 16 * 2**20, 2 * 2**20
PREVIEWED_ROWS = 5000  # at least, of a large file
HOLD = timedelta(minutes=1)  # after which another process takes the job over
MOST_ATTEMPTS = 3
READING_SHARE = 0.7  # of a job's time


def _from_form(given: object) -> object:
    return from_json(given) if isinstance(given, str) else given


class PoolSpec(FileOptions):
    name: Name
    header_style: HeaderStyle = "plain"
    columns: Annotated[dict[Key, Choice], BeforeValidator(_from_form)] = {}
    """Kinds and roles that replace those worked out. In a form, this is JSON text."""


class RowsSpec(PoolSpec):
    rows: Rows


@dataclass(frozen=True)
class Preview:
    sheets: list[str]
    names: list[str]  # known even if a column cannot be typed
    found: FileOptions
    pool: Outline | None = None
    cases: tuple[Case, ...] = ()
    is_whole: bool = True
    cause: str = ""


@dataclass(frozen=True)
class _Read:
    """The values of a pool's row, and the media that came with its table."""

    values: dict[str, Any]
    packed: Packed | None = None


class _Abandoned(Exception):
    """The job is no longer this process's."""


def import_rows(backend: Backend, actor: Actor, spec: RowsSpec) -> Pool:
    actor.require_submitter()
    table = type_columns(sheet_from_rows(spec.rows, spec), spec.header_style, spec.columns)
    return _add(backend, actor, spec, _Read(_as_values(table)))


def import_file(backend: Backend, actor: Actor, spec: PoolSpec, file: BinaryIO) -> Pool:
    actor.require_submitter()
    size = file.seek(0, 2)
    file.seek(0)
    is_large = _is_large(file.read(8), size)
    file.seek(0)
    if is_large:
        return _add(backend, actor, spec, None, keep_upload(backend, actor, spec.name, file))
    return import_now(backend, actor, spec, file.read())


def import_now(backend: Backend, actor: Actor, spec: PoolSpec, content: bytes) -> Pool:
    actor.require_submitter()
    return _add(backend, actor, spec, _read(content, spec))


def import_upload(backend: Backend, actor: Actor, spec: PoolSpec, upload_id: int) -> Pool:
    """It takes the place of an import of that upload that has failed."""
    get_upload(backend, actor, upload_id)
    content = read_upload(backend, upload_id)
    return _add(backend, actor, spec, None if _is_large(content, len(content)) else _read(content, spec), upload_id)


def preview_upload(backend: Backend, actor: Actor, spec: PoolSpec, upload_id: int, rows: int) -> Preview:
    """Unless the file is large it reads all of it, and so finds whatever an import would."""
    get_upload(backend, actor, upload_id)
    content, preview = read_upload(backend, upload_id), Preview([], list(spec.columns), spec)
    try:
        preview = replace(preview, sheets=list_sheets(content))
        sheet = read_file(content, spec, enough=PREVIEWED_ROWS if _is_large(content, len(content)) else None)
        preview = replace(preview, names=sheet.cells.columns, found=sheet.options, is_whole=sheet.is_whole)
        # Another sheet or header has other columns.
        chosen = {name: choice for name, choice in spec.columns.items() if name in preview.names}
        table = type_columns(sheet, spec.header_style, chosen)
        notes = [*table.notes, *(packed.notes if (packed := find_packed(content)) else ())]
    except Refusal as cause:
        return replace(preview, cause=str(cause))
    pool = Outline(name=spec.name, size=table.cells.height, columns=table.columns, notes=notes)
    cases = tuple(Case(row=row, values=table.case(row)) for row in range(min(rows, pool.size)))
    return replace(preview, pool=pool, cases=cases)


def import_some(backend: Backend, stop: threading.Event | None = None) -> bool:
    """Carries out the oldest job that nobody holds. False if there is none."""
    is_free = imports.c.error.is_(None), or_(imports.c.held_until.is_(None), imports.c.held_until <= backend.now())
    with backend.database.read() as connection:
        if (job := connection.execute(select(imports).where(*is_free).order_by(imports.c.pool_id)).first()) is None:
            return False

    def change(attempts: int, /, **changes: object) -> None:
        as_seen = update(imports).where(imports.c.pool_id == job.pool_id, imports.c.attempts == attempts)
        with backend.database.write() as connection:
            if not connection.execute(as_seen.values(changes)).rowcount:
                raise _Abandoned

    def report(share: float) -> None:
        if stop and stop.is_set():
            change(mine, attempts=job.attempts, held_until=None)
            raise _Abandoned
        change(mine, progress=READING_SHARE * share, held_until=backend.now() + HOLD)

    with suppress(_Abandoned):
        change(job.attempts, attempts=(mine := job.attempts + 1), held_until=backend.now() + HOLD)
        try:
            if mine > MOST_ATTEMPTS:
                raise Invalid(f"The import broke off {MOST_ATTEMPTS} times. The server may lack the memory for it.")
            read = _read(read_upload(backend, job.upload_id), parse(PoolSpec, job.settings), report)
            with backend.database.write() as connection:
                # Deleting the job is the test, so of two processes that finish it only one stores the pool.
                if connection.execute(delete(imports).where(imports.c.pool_id == job.pool_id)).rowcount:
                    _fill(connection, job.pool_id, read, job.upload_id)
        except Refusal as cause:
            change(mine, error=str(cause).replace("\0", ""))
    return True


def _is_large(opening: bytes, size: int) -> bool:
    return size > (LARGE_PACKED_BYTES if is_packed(opening) else LARGE_BYTES)


def _read(content: bytes, spec: PoolSpec, progress: Progress | None = None) -> _Read:
    packed, sheet = find_packed(content), read_file(content, spec, progress)
    del content  # a large file's memory is wanted for its columns
    table = type_columns(sheet, spec.header_style, spec.columns)
    del sheet
    return _Read(_as_values(table, packed.notes if packed else ()), packed)


def _as_values(table: Table, notes: tuple[str, ...] = ()) -> dict[str, Any]:
    return {
        "size": table.cells.height,
        "columns": [asdict(column) for column in table.columns],
        "notes": [*table.notes, *notes],
        "cells": table.cells.write_ipc(None, compression="lz4").getvalue(),
    }


def _add(backend: Backend, actor: Actor, spec: PoolSpec, read: _Read | None, upload_id: int | None = None) -> Pool:
    """With nothing read yet, the pool waits for a job."""
    origin = {"name": spec.name, "created_by": actor.id, "created_at": backend.now()}
    statement = insert(pools).values(**origin, size=0, columns=[], notes=[], cells=b"").returning(pools.c.id)
    with backend.database.write() as connection:
        remember(connection, actor, pool_id := connection.execute(statement).scalar_one(), backend.now())
        note_change(connection, actor, backend.now(), "pool", pool_id, "created it")
        if upload_id:
            failed = delete(imports).where(imports.c.upload_id == upload_id, imports.c.error.is_not(None))
            connection.execute(
                delete(pools).where(pools.c.id.in_(connection.scalars(failed.returning(imports.c.pool_id)).all()))
            )
        if read:
            _fill(connection, pool_id, read, upload_id)
        else:
            job = {
                "pool_id": pool_id,
                "upload_id": upload_id,
                "settings": spec.model_dump(mode="json", include=set(PoolSpec.model_fields)),
            }
            connection.execute(insert(imports).values(**job, attempts=0, progress=0))
    return get_pool(backend, actor, pool_id)


def _fill(connection: Connection, pool_id: int, read: _Read, upload_id: int | None) -> None:
    connection.execute(update(pools).where(pools.c.id == pool_id).values(read.values))
    if read.packed:
        store_packed(connection, pool_id, read.packed)
    if upload_id:
        drop_uploads(connection, uploads.c.id == upload_id)
