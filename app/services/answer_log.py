"""The record of answers. Nothing in it changes: a correction or a completion is a new line that supersedes one."""

from datetime import datetime
from typing import Literal

from pydantic import computed_field
from sqlalchemy import ColumnElement, Connection, and_, bindparam, case, exists, func, insert, select, text, update

from app.engine.seam import NO_ROW, Failure
from app.errors import NotFound
from app.roles import Role
from app.services.access import IS_KEPT, Actor, fetch, require_results, require_session
from app.services.backend import Backend
from app.services.fields import Amount, Name, RowNumber, RowOrNone, View
from app.services.paging import Page, Paging, fetch_page
from app.services.premises import load_current_purpose
from app.services.purposes.base import Given, Observation, Purpose
from app.services.visibility import get_concealed_columns, redact_phase
from app.store.schema import answers, queries, sessions, users

type Entry = dict[str, object]  # the values of a row

type Resolution = Literal["paid", "dismissed"]

_later = answers.alias("later")
_IS_SUPERSEDED = exists().where(_later.c.corrects_id == answers.c.id).correlate_except(_later)
# The flag is a literal, so that SQLite matches it to the partial index.
AWAITS_RESOLUTION = and_(text("answers.unpaid"), answers.c.resolution.is_(None), ~_IS_SUPERSEDED)
ANSWERS = (
    select(
        *(column for column in answers.c if column.name != "query_id"),
        func.coalesce(answers.c.query_id, answers.c.completes_query_id).label("query_id"),
        (answers.c.completes_query_id.is_not(None) & answers.c.resolution.is_(None)).label("completes"),
        answers.c.owes_query_id.is_not(None).label("partial"),
        users.c.name.label("user"),
        case((answers.c.query_id.is_not(None) | (answers.c.resolution == "paid"), queries.c.price)).label("price"),
        *queries.c["phase", "type", "arrival", "answerer", "premises_version", "issued_at", "shown_at"],
        _later.c.id.label("corrected_by_id"),
    )
    .select_from(answers)
    .join(users, users.c.id == answers.c.user_id)
    .outerjoin(queries, queries.c.id == func.coalesce(answers.c.query_id, answers.c.completes_query_id))
    .outerjoin(_later, _later.c.corrects_id == answers.c.id)
)
_ANSWER = ANSWERS.where(answers.c.id == bindparam("answer"))
_NEXT_REVISION = (
    update(sessions)
    .where(sessions.c.id == bindparam("session"), IS_KEPT)
    .values(revision=sessions.c.revision + bindparam("count"))
    .returning(sessions.c.revision)
)
_APPEND = insert(answers)
_SINCE = ANSWERS.where(answers.c.session_id == bindparam("session"), answers.c.revision >= bindparam("first")).order_by(
    answers.c.revision
)


class Recorded(View):
    id: int
    session_id: int
    query_id: int | None
    row: RowOrNone
    type: str | None  # where there is no row
    arrival: int | None
    label: str | None
    values: dict[str, float] | None
    failure: Failure | None
    partial: bool  # goals that were paid for are still to come
    completes: bool  # it adds goals to the answer that it supersedes
    user: str
    answerer: str | None
    premises_version: int | None  # of the premises that its query was issued under
    price: Amount | None
    phase: str | None
    issued_at: datetime | None
    shown_at: datetime | None
    answered_at: datetime
    late: bool
    unpaid: bool
    resolution: Resolution | None  # a manager's decision on the unpaid answer that it supersedes
    note: str | None
    working_seconds: float | None
    corrects_id: int | None
    corrected_by_id: int | None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def delay_seconds(self) -> float | None:
        return find_delay(self.issued_at, self.answered_at)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def queue_seconds(self) -> float | None:
        return find_delay(self.issued_at, self.shown_at) if self.shown_at else None

    def includes(self, given: Given) -> bool:
        same_values = (given.values or {}).items() <= (self.values or {}).items()
        return same_values and given.label == self.label and given.failure in (None, self.failure)

    def with_note(self, note: str | None) -> Given:
        """Return the request body that repeats this answer with `note`."""
        return Given(label=self.label, values=self.values, failure=self.failure, note=note)


class AnswerFilter(Paging):
    user: Name | None = None
    row: RowNumber | None = None
    label: Name | None = None
    failure: Failure | None = None
    unpaid: bool | None = None


def find_delay(issued_at: datetime | None, answered_at: datetime) -> float | None:
    """In seconds. Servers' clocks may differ slightly, so it is kept from going negative."""
    return max(0.0, (answered_at - issued_at).total_seconds()) if issued_at else None


def lock_answers(connection: Connection, session_id: int, count: int = 0) -> int:
    """Locks the session for this transaction, and returns the first of the revisions for so many answers.

    Raises `NotFound` if the session has been deleted.
    """
    last_revision = connection.scalar(_NEXT_REVISION, {"session": session_id, "count": count})
    if last_revision is None:
        raise NotFound(f"There is no session {session_id}.")
    return int(last_revision) - count + 1


def make_entry(actor: Actor, row: int, given: Given, now: datetime) -> Entry:
    said = {"row": row, "label": given.label, "values": given.values or None, "failure": given.failure}
    facts = {"note": given.note or None, "working_seconds": given.working_seconds, "late": False, "unpaid": False}
    return {"user_id": actor.id, "answered_at": now, **said, **facts}


def append(connection: Connection, session_id: int, entries: list[Entry], first: int | None = None) -> list[Recorded]:
    """`first` is from `lock_answers`, if the caller has taken their revisions already."""
    since = {"session": session_id, "first": _insert(connection, session_id, entries, first)}
    return list(map(Recorded.model_validate, connection.execute(_SINCE, since)))


def append_correction(
    connection: Connection, actor: Actor, superseded: Recorded, given: Given, now: datetime, *, is_partial: bool
) -> Recorded:
    """Append `given` as the correction of `superseded`. With `is_partial`, the query's other goals stay outstanding."""
    entry = make_entry(actor, NO_ROW if superseded.row is None else superseded.row, given, now) | {
        "corrects_id": superseded.id,
        "owes_query_id": query_behind(connection, superseded) if is_partial else None,
        "unpaid": superseded.unpaid,
    }
    return append(connection, superseded.session_id, [entry])[0]


def append_observations(
    connection: Connection, actor: Actor, session_id: int, known: list[Observation], now: datetime
) -> None:
    if known:
        _insert(connection, session_id, [make_entry(actor, one.row, one, now) for one in known], None)


def read_answer(connection: Connection, answer_id: int) -> Recorded:
    if (row := connection.execute(_ANSWER, {"answer": answer_id}).first()) is None:
        raise NotFound(f"There is no answer {answer_id}.")
    return Recorded.model_validate(row)


def answers_to(connection: Connection, query_id: int) -> list[Recorded]:
    """A query's first answer, and each that superseded the one before."""
    first = connection.execute(ANSWERS.where(answers.c.query_id == query_id)).one()
    return list_versions(connection, Recorded.model_validate(first))


def list_versions(connection: Connection, first: Recorded) -> list[Recorded]:
    """Return `first`, followed by each answer that superseded the one before."""
    versions = [first]
    while later_id := versions[-1].corrected_by_id:
        versions.append(read_answer(connection, later_id))
    return versions


def is_visible_to(actor: Actor, answer: Recorded) -> bool:
    """Return whether `actor` may see `answer` when answering. A specialist may see only their own."""
    return actor.manages or answer.user == actor.name


def redact_answer(actor: Actor, purpose: Purpose, answer: Recorded) -> Recorded:
    """Return `answer` without the phase and the type that its query concealed, unless `actor` is a manager."""
    if actor.manages:
        return answer
    is_type_concealed = getattr(purpose.spec, "type_column", None) in get_concealed_columns(purpose)
    return answer.model_copy(
        update={"phase": redact_phase(answer.phase), "type": None if is_type_concealed else answer.type}
    )


def query_behind(connection: Connection, answer: Recorded) -> int | None:
    while answer.query_id is None and answer.corrects_id:
        answer = read_answer(connection, answer.corrects_id)
    return answer.query_id


def is_owed_by(actor: Actor) -> ColumnElement[bool]:
    """Joins answers to the actor's queries, where goals are still to come."""
    owing = and_(answers.c.owes_query_id.is_not(None), answers.c.owes_query_id == queries.c.id)
    return and_(owing, queries.c.user_id == actor.id, ~_IS_SUPERSEDED)


def get_answer(backend: Backend, actor: Actor, answer_id: int) -> Recorded:
    actor.require_manager()
    with backend.database.read() as connection:
        return Recorded.model_validate(fetch(connection, ANSWERS, "answer", answer_id))


def list_answers(
    backend: Backend, actor: Actor, session_id: int, paging: Paging, *, own: bool = False
) -> Page[Recorded]:
    """A specialist gets only their own, and a client all those about its pool."""
    statement = ANSWERS.where(answers.c.session_id == session_id)
    if not own and actor.role != Role.SPECIALIST:
        require_results(backend, actor, session_id)
        with backend.database.read() as connection:
            return fetch_page(connection, statement, Recorded, paging)
    with backend.database.read() as connection:
        require_session(connection, session_id, actor)
        page = fetch_page(connection, statement.where(answers.c.user_id == actor.id), Recorded, paging)
    purpose = load_current_purpose(backend, session_id)
    return Page(items=[redact_answer(actor, purpose, answer) for answer in page.items], next=page.next)


def _insert(connection: Connection, session_id: int, entries: list[Entry], first: int | None) -> int:
    first = first or lock_answers(connection, session_id, len(entries))
    connection.execute(
        _APPEND, [{**entry, "session_id": session_id, "revision": n} for n, entry in enumerate(entries, first)]
    )
    return first
