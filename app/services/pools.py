"""Pools: tables of cases, unchanged once imported."""

import io
from datetime import datetime
from typing import Any, Literal

import polars as pl
from pydantic import Field
from sqlalchemy import case, delete, func, select
from sqlalchemy.exc import IntegrityError

from app.errors import Conflict
from app.services.access import Actor, fetch, submitted_by
from app.services.backend import Backend
from app.services.caches import keep_recent
from app.services.changes import note_change
from app.services.fields import View
from app.services.paging import RECENT, Named, Page, Paging, fetch_page
from app.services.uploads import drop_uploads
from app.store.schema import embedding_parts, embeddings, imports, media, pools, uploads
from app.tables.columns import Column, Table
from app.tables.sheet import Cell

type Status = Literal["importing", "ready", "failed"]

_STATUS = case((imports.c.pool_id.is_(None), "ready"), (imports.c.error.is_(None), "importing"), else_="failed")
_POOLS = select(
    *(column for column in pools.c if column.name != "cells"),
    *imports.c["error", "upload_id", "settings"],
    _STATUS.label("status"),
    func.coalesce(imports.c.progress, 1.0).label("progress"),
).outerjoin(imports)
_STATES = select(pools.c.id, _STATUS.label("status")).outerjoin(imports)


class PoolFilter(Named):
    status: Status | None = None


READY = PoolFilter(**dict(RECENT), status="ready")


class Outline(View):
    name: str
    size: int
    columns: list[Column]
    notes: list[str]


class Pool(Outline):
    id: int
    status: Status
    progress: float
    """Of its import, from 0 to 1."""
    error: str | None
    upload_id: int | None = Field(exclude=True)
    settings: dict[str, Any] | None = Field(exclude=True)  # of an import that has not succeeded
    created_at: datetime


class Case(View):
    row: int
    values: dict[str, Cell]


def get_pool(backend: Backend, actor: Actor, pool_id: int) -> Pool:
    with backend.database.read() as connection:
        return Pool.model_validate(fetch(connection, _POOLS.where(submitted_by(actor, pools.c.id)), "pool", pool_id))


def get_table(backend: Backend, actor: Actor, pool_id: int) -> Table:
    get_pool(backend, actor, pool_id)
    return load_table(backend, pool_id)


def list_pools(backend: Backend, actor: Actor, paging: Paging) -> Page[Pool]:
    with backend.database.read() as connection:
        return fetch_page(connection, _POOLS.where(submitted_by(actor, pools.c.id)), Pool, paging)


def delete_pool(backend: Backend, actor: Actor, pool_id: int) -> None:
    """Delete an unused pool. Foreign keys protect one that a session or a rehearsal refers to."""
    upload_id = get_pool(backend, actor, pool_id).upload_id
    own_embeddings = select(embeddings.c.id).where(embeddings.c.pool_id == pool_id)
    try:
        with backend.database.write() as connection:
            note_change(connection, actor, backend.now(), "pool", pool_id, "deleted it")
            connection.execute(delete(embedding_parts).where(embedding_parts.c.embedding_id.in_(own_embeddings)))
            for table in imports, embeddings, media:
                connection.execute(delete(table).where(table.c.pool_id == pool_id))
            connection.execute(delete(pools).where(pools.c.id == pool_id))
            drop_uploads(connection, uploads.c.id == upload_id)
    except IntegrityError as error:
        raise Conflict("A session or a rehearsal has used this pool, so it stays.") from error


def list_cases(backend: Backend, actor: Actor, pool_id: int, paging: Paging) -> Page[Case]:
    table = get_table(backend, actor, pool_id)
    rows = range(table.cells.height)
    if paging.newest_first:
        rows = rows[: paging.after][::-1]
    elif paging.after is not None:
        rows = rows[paging.after + 1 :]
    items = [Case(row=row, values=table.case(row)) for row in rows[: paging.limit]]
    return Page(items=items, next=items[-1].row if len(rows) > paging.limit else None)


def load_table(backend: Backend, pool_id: int) -> Table:
    require_ready(backend, pool_id)  # a cached one may have been deleted
    return _read_table(backend, pool_id)


def require_ready(backend: Backend, pool_id: int) -> None:
    with backend.database.read() as connection:
        pool = fetch(connection, _STATES, "pool", pool_id)
    if pool.status != "ready":
        raise Conflict(
            f"Pool {pool_id} {'is still being imported' if pool.status == 'importing' else 'failed to import'}."
        )


@keep_recent(256, lambda table: table.cells.estimated_size())
def _read_table(backend: Backend, pool_id: int) -> Table:
    with backend.database.read() as connection:
        pool = fetch(connection, select(pools), "pool", pool_id)
    return Table(tuple(Column(**column) for column in pool.columns), pl.read_ipc(io.BytesIO(pool.cells)).rechunk())
