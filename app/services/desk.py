"""What a specialist sees: one query at a time."""

import time
from collections.abc import Collection
from datetime import datetime
from functools import partial
from typing import Annotated, Any, Literal

from pydantic import Field
from sqlalchemy import select

from app.engine.seam import NO_ROW, Reason, Stop
from app.errors import NotFound
from app.services.access import Actor
from app.services.answer_log import is_owed_by
from app.services.assignments import get_assignment
from app.services.backend import Backend
from app.services.claiming import find_work
from app.services.fields import Amount, Id, RowOrNone, Spec, View
from app.services.paging import Page, Paging, fetch_page_as
from app.services.premises import load_current_purpose, load_purpose
from app.services.purposes.base import Purpose
from app.services.purposes.rule import RulePurpose
from app.services.purposes.table import TablePurpose
from app.services.session_views import Stopped
from app.services.snapshot import Snapshot
from app.services.visibility import HIDDEN_PHASES, filter_visible_cells, get_concealed_columns, redact_phase
from app.store.database import Record
from app.store.schema import answers, arrivals, queries
from app.tables.sheet import Cell

# The figures of a stop tell of budgets and of other people's answers, so a specialist gets these instead.
STOP_SENTENCES = {
    Reason.STOPPED_BY_MANAGER: "A manager ended the session.",
    Reason.CONTRADICTION: "The answers do not fit what the session assumes. A manager needs to look at them.",
    Reason.ADEQUATE: "The answers so far are enough.",
    Reason.RESOURCES_EXHAUSTED: "The session has used all that it may spend.",
    Reason.POOL_EXHAUSTED: "No case is left to ask about.",
    Reason.NOT_WORTH_COST: "Another answer would cost more than it is expected to save.",
}


class Shown(View):
    """A case as a specialist may see it, and what is wanted of it."""

    pool_id: int = Field(exclude=True)
    values: dict[str, Cell]
    units: dict[str, str] = {}
    instructions: str = ""
    labels: list[str] | None = None
    goals: list[dict[str, Any]] | None = None


class Query(Shown):
    id: int
    row: RowOrNone
    arrival: int | None = None
    answerer: str | None = None
    price: Amount
    phase: str | None
    expires_at: datetime
    deferred: bool = False
    prediction: str | None = None  # only where the manager has turned that on
    given: dict[str, float] = {}  # the goals that have arrived, where others are still to come


class NextSpec(Spec):
    busy_with: Annotated[list[Id], Field(max_length=1000)] = []
    """Queries of yours that you are working on, if you want another beside them."""


class Next(View):
    status: Literal["ask", "wait", "stopped"]
    query: Query | None = None
    stop: Stopped | None = None
    waiting_for: Literal["others", "arrival", "manager", "retry"] | None = None


def next_query(backend: Backend, actor: Actor, session_id: int, busy_with: Collection[int] = ()) -> Next:
    """Claims a query for the actor. Until it is answered it is the one they get, unless they are busy with it."""
    snapshot, found = find_work(backend, actor, session_id, busy_with)
    if isinstance(found, Stop):
        detail = found.why if actor.manages else STOP_SENTENCES[found.reason]
        return Next(status="stopped", stop=Stopped(reason=found.reason, detail=detail))
    if found:
        backend.handed_out[session_id] = time.monotonic()
        return _ask(backend, snapshot, found)
    if snapshot.session.failure and not snapshot.session.shelved:
        return Next(status="wait", waiting_for="retry")
    is_stream = bool(getattr(snapshot.purpose.problem, "stream", None))
    awaited = "arrival" if is_stream and not snapshot.held else "others"
    return Next(status="wait", waiting_for="manager" if snapshot.session.shelved else awaited)


def list_owed(backend: Backend, actor: Actor, session_id: int, paging: Paging) -> Page[Query]:
    """The actor's queries that have been answered for only some of their goals."""
    get_assignment(backend, actor, session_id)
    build = partial(as_query, backend, load_current_purpose(backend, session_id))
    statement = select(queries, answers.c["values"].label("given")).join_from(answers, queries, is_owed_by(actor))
    with backend.database.read() as connection:
        return fetch_page_as(connection, statement.where(answers.c.session_id == session_id), build, paging)


def as_query(backend: Backend, purpose: Purpose, query: Record) -> Query:
    return Query.model_validate(
        {**query._asdict(), **dict(show_case(backend, purpose, query.row, query)), "phase": redact_phase(query.phase)}
    )


def show_case(backend: Backend, purpose: Purpose, row: int | None, query: Record | None) -> Shown:
    return Shown(
        pool_id=purpose.spec.pool_id,
        values=filter_visible_cells(purpose, _find_case(backend, purpose, row, query)),
        units=purpose.table.units(get_concealed_columns(purpose)),
        instructions=purpose.spec.desk.instructions,
        **purpose.wanted,
    )


def _ask(backend: Backend, snapshot: Snapshot, query: Record) -> Next:
    purpose = snapshot.purpose
    shown = as_query(backend, purpose, query)
    if purpose.spec.desk.show_prediction and isinstance(purpose, RulePurpose) and query.phase not in HIDDEN_PHASES:
        case = _find_case(backend, purpose, query.row, query)
        shown = shown.model_copy(update={"prediction": purpose.guess(snapshot.answers, case, backend.embedding_model)})
    return Next(status="ask", query=shown)


def _find_case(backend: Backend, purpose: Purpose, row: int | None, query: Record | None) -> dict[str, Cell]:
    """With its hidden columns. A case that is not in the pool is found by its query."""
    if row is not None and row != NO_ROW:
        return purpose.table.case(row)
    assert query
    asked_under = load_purpose(backend, query.session_id, query.premises_version)
    if isinstance(asked_under, TablePurpose) and query.arrival is None:
        return asked_under.show_example(query.type)
    which = arrivals.c.session_id == query.session_id, arrivals.c.number == query.arrival
    with backend.database.read() as connection:
        cells = connection.scalar(select(arrivals.c["values"]).where(*which))
    if cells is None:
        raise NotFound(f"There is no session {query.session_id}.")
    return dict(cells)
