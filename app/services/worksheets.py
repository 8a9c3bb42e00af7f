"""A manager's batch of queries, taken away as a file and brought back filled in."""

from contextlib import suppress
from dataclasses import replace
from typing import Annotated, Any

import polars as pl
from pydantic import Field
from sqlalchemy import select

from app.engine.seam import Ask, Reason, Request, Situation, total_price
from app.engine.search.problem import REPEAT
from app.errors import Conflict, Invalid, Refusal, TooLarge
from app.services.access import Actor
from app.services.answer_log import Recorded
from app.services.answers import Repeated, Reply, record
from app.services.backend import Backend
from app.services.desk import Query, as_query, list_owed
from app.services.fields import RowNumber, Spec, View, parse
from app.services.ledger import Unaffordable
from app.services.paging import RECENT
from app.services.planning import Overtaken, attempts, store
from app.services.planning_failures import record_planning_failure
from app.services.premises import load_current_purpose
from app.services.purposes.base import Given
from app.services.purposes.search import SearchPurpose
from app.services.queries import claim
from app.services.snapshot import Snapshot, take_snapshot_of
from app.services.visibility import get_concealed_columns
from app.store.schema import queries
from app.tables.files import read_file
from app.tables.options import FileOptions
from app.tables.worksheet import FAILURE, QUERY, ROW, read_entries
from app.tables.writing import Parts, as_part
from app.wording import amount

MOST_QUERIES = 400  # more than a 384-well plate
MOST_LINES = 5_000
MOST_BYTES = 32 * 2**20


class WorksheetSpec(Spec):
    count: Annotated[int, Field(ge=0, le=MOST_QUERIES)] = 0
    repeat: Annotated[list[RowNumber], Field(max_length=MOST_QUERIES)] = []


class Worksheet(View):
    queries: list[Query]
    note: str | None = None  # why it has fewer queries than were asked for


class Uploaded(View):
    recorded: list[Recorded]
    known_already: int


def fill_worksheet(backend: Backend, actor: Actor, session_id: int, spec: WorksheetSpec) -> Worksheet:
    """Tops up what the manager holds, so a call that is sent twice buys nothing twice."""
    actor.require_manager()
    with backend.planning(session_id):
        for _ in attempts():
            snapshot, purpose = take_snapshot_of(SearchPurpose, backend, session_id)
            if snapshot.session.stop_reason == Reason.STOPPED_BY_MANAGER:
                raise Conflict("A manager has ended this session.")
            if snapshot.session.shelved:
                raise Conflict(f"The session is {snapshot.session.shelved}. Resume it first.")
            asks, note = _plan(backend, snapshot, purpose, actor, spec)
            with suppress(Overtaken, Unaffordable):
                _issue(backend, actor, snapshot, asks)
                break
    return Worksheet(queries=list_lines(backend, actor, session_id), note=note)


def list_lines(backend: Backend, actor: Actor, session_id: int) -> list[Query]:
    """The manager's open queries, and those with goals still to come."""
    actor.require_manager()
    snapshot, purpose = take_snapshot_of(SearchPurpose, backend, session_id)
    held = [as_query(backend, purpose, query) for query in snapshot.held if query.user_id == actor.id]
    return sorted([*list_owed(backend, actor, session_id, RECENT).items, *held], key=lambda query: query.id)


def tabulate_worksheet(backend: Backend, actor: Actor, session_id: int) -> Parts:
    lines, purpose = list_lines(backend, actor, session_id), load_current_purpose(backend, session_id)
    rows = pl.Series(ROW, [query.row for query in lines], pl.Int64)
    # A heading that a goal has too would bring a feature's cells back as results.
    taken = {goal.name.casefold() for goal in purpose.problem.goals}
    headings = {name: f"{name} ({unit})" for name, unit in purpose.table.units().items()}
    headings = {name: heading for name, heading in headings.items() if heading.casefold() not in taken}
    concealed_names = get_concealed_columns(purpose)
    features = [
        cells.gather(rows).alias(headings.get(cells.name, cells.name))
        for cells in purpose.table.cells
        if cells.name not in concealed_names
    ]
    goals = [
        pl.Series(goal.name, [query.given.get(goal.name) for query in lines], pl.Float64)
        for goal in purpose.problem.goals
    ]
    ids, failures = pl.Series(QUERY, [query.id for query in lines], pl.Int64), rows.clear(len(rows)).alias(FAILURE)
    return [as_part([ids, rows, *features, *goals, failures])]


def upload_results(backend: Backend, actor: Actor, session_id: int, content: bytes, options: FileOptions) -> Uploaded:
    """All of the file or none of it. Any manager may bring back what another took away."""
    actor.require_manager()
    _, purpose = take_snapshot_of(SearchPurpose, backend, session_id)
    if (sheet := read_file(content, options, enough=MOST_LINES + 1)).cells.height > MOST_LINES:
        raise TooLarge(f"A worksheet may have up to {MOST_LINES:,} lines.")
    if not (entries := list(read_entries(sheet, [goal.name for goal in purpose.problem.goals]))):
        raise Invalid("The file has no results. Fill in the goal columns, and save it before uploading it.")
    handed_out = select(queries).where(queries.c.session_id == session_id, queries.c.user_id.is_not(None))
    recorded = []
    with backend.database.write() as connection:
        for entry in entries:
            try:
                query = connection.execute(handed_out.where(queries.c.id == entry.query_id)).first()
                if query is None or query.row != entry.row:
                    raise Invalid(f"This session has handed out no query {entry.query_id} for row {entry.row}.")
                purpose.check(given := parse(Given, {"values": entry.values, "failure": entry.failure}))
                with suppress(Repeated), connection.begin_nested():
                    recorded.append(record(connection, Reply(actor, purpose, query, given), backend.now()))
            except Refusal as refusal:
                refusal.args = (f"Nothing was recorded, because of {entry.where}: {refusal}",)
                raise
    return Uploaded(recorded=recorded, known_already=len(entries) - len(recorded))


def _plan(
    backend: Backend, snapshot: Snapshot, purpose: SearchPurpose, actor: Actor, spec: WorksheetSpec
) -> tuple[list[Ask], str | None]:
    """Each choice counts the ones before it as out, which makes them a joint choice."""
    situation, asks = snapshot.situation(), []
    mine = [query for query in snapshot.held if query.user_id == actor.id]
    repeats = list(spec.repeat)
    for query in mine:
        if query.phase == REPEAT and query.row in repeats:
            repeats.remove(query.row)
    for row in repeats:
        asks.append(_repeat(situation, purpose, actor, row))
        situation = _with_pending(situation, asks[-1])
    while (wanted := spec.count - len(mine) - sum(len(ask.requests) for ask in asks)) > 0:
        with record_planning_failure(backend, snapshot):
            decision = purpose.strategy(situation)
        if not isinstance(decision, Ask):
            left = situation.left
            used_up = left.requests == 0 or not left.count_affordable(purpose.problem.check_price, 1)
            return asks, "That is all that the limits allow." if used_up and situation.pending else decision.why
        asks.append(replace(decision, requests=decision.requests[:wanted]))
        situation = _with_pending(situation, asks[-1])
    return asks, None


def _repeat(situation: Situation[Any], purpose: SearchPurpose, actor: Actor, row: int) -> Ask:
    earlier = [answer for answer in purpose.problem.admit(situation.answers) if answer.row == row]
    if not earlier:
        raise Invalid(f"Row {row} has not been measured or tried yet, so it cannot be repeated.")
    if any(answer.failure == "impossible" for answer in earlier):
        raise Conflict(f"Row {row} is recorded as impossible. If that is wrong, correct that answer.")
    price, left = purpose.problem.price_of(row), situation.left
    if not left.count_affordable(price, 1):
        short = (
            "no request is left" if left.requests == 0 else f"it costs {amount(price, left.unit)}, which is not left"
        )
        raise Conflict(f"Row {row} cannot be repeated: {short}. A replicate can still be recorded as an observation.")
    return Ask((Request(row, price, REPEAT),), f"{actor.name} asked for row {row} again.", memo=situation.memo)


def _with_pending(situation: Situation[Any], ask: Ask) -> Situation[Any]:
    left = situation.left.after(len(ask.requests), total_price(ask.requests))
    return replace(situation, pending=(*situation.pending, *ask.requests), left=left, memo=ask.memo)


def _issue(backend: Backend, actor: Actor, snapshot: Snapshot, asks: list[Ask]) -> None:
    with backend.database.write() as connection:
        now = backend.now()
        for earlier, ask in enumerate(asks):
            for query in store(connection, snapshot, ask, now, after=earlier):
                claim(connection, snapshot.session, query.id, actor, now)
