"""Sentence embeddings of a pool's text: a job that any server process can carry on, and its stored result."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from typing import Literal

import numpy as np
from pydantic import computed_field
from sqlalchemy import insert, or_, select, update
from sqlalchemy.exc import IntegrityError

from app.engine.arrays import Floats
from app.errors import Conflict, Invalid, TooLarge
from app.portable.embedder import load_embedder
from app.portable.inputs import Embed, Inputs
from app.services.access import Actor, fetch
from app.services.backend import Backend
from app.services.caches import keep_recent
from app.services.changes import note_change
from app.services.fields import Key, Spec, View
from app.services.paging import Page, Paging, fetch_page
from app.services.pools import load_table
from app.store.database import Record
from app.store.schema import embedding_parts, embeddings, pools
from app.tables.prose import holds_prose
from app.wording import quoted

MOST_TEXTS = 250_000
TEXTS_IN_A_STEP = 128
HOLD = timedelta(minutes=2)  # after which another process takes the step over
VALUE = "<f2"


class EmbeddingSpec(Spec):
    column: Key


class Embedding(View):
    id: int
    pool_id: int
    column: str
    done: int
    total: int
    error: str | None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def status(self) -> Literal["running", "ready", "failed"]:
        return "failed" if self.error else "ready" if self.done == self.total else "running"


def start_embedding(backend: Backend, actor: Actor, pool_id: int, spec: EmbeddingSpec) -> Embedding:
    """Asking again computes nothing twice. It resumes a job that has failed."""
    actor.require_manager()
    table = load_table(backend, pool_id)
    if table.column(spec.column).kind == "number":
        raise Invalid(f"The column {quoted(spec.column)} holds numbers, not text.")
    if "\0" in spec.column:  # PostgreSQL cannot store it
        raise Invalid(f"The name of the column {quoted(spec.column)} contains a NUL character. Rename it.")
    if table.cells.height > MOST_TEXTS:
        raise TooLarge(f"Embeddings are computed for pools of at most {MOST_TEXTS:,} rows.")
    if not backend.embedding_model:
        load_embedder(None)  # refuses, and says what to set
    which = embeddings.c.pool_id == pool_id, embeddings.c.column == spec.column
    with suppress(IntegrityError), backend.database.write() as connection:
        connection.execute(
            insert(embeddings).values(pool_id=pool_id, column=spec.column, done=0, total=table.cells.height)
        )
    with backend.database.write() as connection:
        note_change(connection, actor, backend.now(), "pool", pool_id, f"asked for embeddings of {quoted(spec.column)}")
        resumed = update(embeddings).where(*which).values(error=None).returning(embeddings)
        return Embedding.model_validate(connection.execute(resumed).one())


def list_embeddings(backend: Backend, actor: Actor, pool_id: int, paging: Paging) -> Page[Embedding]:
    actor.require_manager()
    with backend.database.read() as connection:
        fetch(connection, select(pools.c.id), "pool", pool_id)
        return fetch_page(connection, select(embeddings).where(embeddings.c.pool_id == pool_id), Embedding, paging)


def find_text_columns(backend: Backend, actor: Actor, pool_id: int) -> list[str]:
    """Those worth offering to embed, which are none unless a model is configured."""
    actor.require_manager()
    return [
        cells.name for cells in load_table(backend, pool_id).cells if backend.embedding_model and holds_prose(cells)
    ]


def embed_some(backend: Backend) -> bool:
    """One step of the oldest job that nobody holds. False if there is none."""
    is_free = or_(embeddings.c.held_until.is_(None), embeddings.c.held_until <= backend.now())
    waiting = select(embeddings).where(embeddings.c.done < embeddings.c.total, embeddings.c.error.is_(None), is_free)
    with backend.database.read() as connection:
        if (job := connection.execute(waiting.order_by(embeddings.c.id)).first()) is None:
            return False
    # Both updates hold only if nobody has moved the job on, so each step is stored once whoever computes it.
    as_seen = update(embeddings).where(embeddings.c.id == job.id, embeddings.c.done == job.done)
    with backend.database.write() as connection:
        if not connection.execute(as_seen.where(is_free).values(held_until=backend.now() + HOLD)).rowcount:
            return True
    try:
        embedder = load_embedder(backend.embedding_model, job.model)
        cells = load_table(backend, job.pool_id).cells.get_column(job.column).slice(job.done, TEXTS_IN_A_STEP)
        vectors = embedder(cells.fill_null("").to_list()).astype(VALUE)
    except Exception as error:  # whatever a model raises is for the manager to see
        with backend.database.write() as connection:
            connection.execute(as_seen.values(error=str(error)[:500] or type(error).__name__, held_until=None))
        return True
    with backend.database.write() as connection:
        if connection.execute(
            as_seen.values(done=job.done + len(vectors), model=embedder.digest, held_until=None)
        ).rowcount:
            part = {"embedding_id": job.id, "first_row": job.done, "vectors": vectors.tobytes()}
            connection.execute(insert(embedding_parts).values(part))
    return True


def find_model(backend: Backend, pool_id: int, columns: Sequence[str]) -> str | None:
    return str(_find_ready(backend, pool_id, columns[0]).model) if columns else None


def stored_embeddings(backend: Backend, pool_id: int, inputs: Inputs) -> Embed:
    jobs = {column: _find_ready(backend, pool_id, column) for column in inputs.embedded}
    if any(job.model != inputs.embedding_model for job in jobs.values()):
        raise Conflict(f"The embeddings of pool {pool_id} come from another model than the rule's.")
    vectors = {column: _load_vectors(backend, job.id, job.total) for column, job in jobs.items()}
    return lambda column, rows, _texts: vectors[column][rows]


def _find_ready(backend: Backend, pool_id: int, column: str) -> Record:
    which = embeddings.c.pool_id == pool_id, embeddings.c.column == column
    with backend.database.read() as connection:
        job = connection.execute(select(embeddings).where(*which)).first()
    if job is None or job.done < job.total:
        state = "have not been asked for" if job is None else f"are not ready: {job.done:,} of {job.total:,} are done"
        raise Conflict(
            f"The embeddings of the column {quoted(column)} in pool {pool_id} {state}. See that pool's embeddings."
        )
    return job


@keep_recent(256, lambda vectors: vectors.nbytes)
def _load_vectors(backend: Backend, embedding_id: int, total: int) -> Floats:
    parts = select(embedding_parts.c.vectors).where(embedding_parts.c.embedding_id == embedding_id)
    with backend.database.read() as connection:
        stored = b"".join(connection.execute(parts.order_by(embedding_parts.c.first_row)).scalars())
    return np.frombuffer(stored, VALUE).reshape(total, -1)
