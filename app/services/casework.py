"""What a specialist does besides answering the next query: setting it aside, and going back to an earlier answer."""

from sqlalchemy import ColumnExpressionArgument, Connection, func, select, update

from app.errors import Conflict, Forbidden, NotFound
from app.services.access import Actor, fetch, require_session
from app.services.answer_log import (
    Recorded,
    is_visible_to,
    list_answers,
    list_versions,
    lock_answers,
    query_behind,
    read_answer,
)
from app.services.answers import DifferentAnswerError, answer_query
from app.services.backend import Backend
from app.services.corrections import correct
from app.services.desk import Shown, show_case
from app.services.fields import RowOrNone, View, parse
from app.services.paging import Page, Paging
from app.services.premises import load_current_purpose
from app.services.purposes.base import Given, Purpose
from app.services.queries import end, take_turn
from app.store.database import Record
from app.store.schema import IS_OPEN, answers, queries

MOST_DEFERRED = 10  # each keeps its price reserved


class Deferred(View):
    id: int
    row: RowOrNone
    type: str | None
    arrival: int | None


class Earlier(View):
    answer: Recorded
    query_id: int | None
    case: Shown


def defer(backend: Backend, actor: Actor, query_id: int) -> int:
    """The query stays the actor's until it expires, and comes after any other. Returns its session's id."""
    with backend.database.write() as connection:
        query = _lock_held_query(connection, actor, query_id)
        others = select(func.count()).where(*_deferred_by(actor, query.session_id), queries.c.id != query_id)
        if connection.execute(others).scalar_one() >= MOST_DEFERRED:
            raise Conflict(f"You have set {MOST_DEFERRED} cases aside already. Answer one of them first.")
        connection.execute(update(queries).where(queries.c.id == query_id).values(deferred=True))
    return int(query.session_id)


def resume_deferred(backend: Backend, actor: Actor, query_id: int) -> int:
    """Make a deferred query the actor's current one, and defer their others in its session. Return the session's id."""
    with backend.database.write() as connection:
        query = _lock_held_query(connection, actor, query_id)
        if query.status != "open":
            raise Conflict("That case is no longer yours: it has been answered, or your time for it ran out.")
        held = update(queries).where(queries.c.session_id == query.session_id, IS_OPEN, queries.c.user_id == actor.id)
        connection.execute(held.values(deferred=queries.c.id != query_id))
    return int(query.session_id)


def _lock_held_query(connection: Connection, actor: Actor, query_id: int) -> Record:
    """Return the actor's query, with its session locked."""
    query = fetch(connection, select(queries), "query", query_id)
    if query.user_id != actor.id:
        raise Forbidden(f"Query {query_id} is not yours.")
    lock_answers(connection, query.session_id)
    return query


def list_deferred(backend: Backend, actor: Actor, session_id: int) -> list[Deferred]:
    statement = select(queries).where(*_deferred_by(actor, session_id)).order_by(queries.c.id)
    with backend.database.read() as connection:
        return [Deferred.model_validate(row) for row in connection.execute(statement)]


def find_last_answer(backend: Backend, actor: Actor, session_id: int) -> int | None:
    own = select(answers.c.id).where(answers.c.session_id == session_id, answers.c.user_id == actor.id)
    asked = answers.c.query_id.is_not(None) | answers.c.corrects_id.is_not(None)
    with backend.database.read() as connection:
        found: int | None = connection.scalar(own.where(asked).order_by(answers.c.revision.desc()).limit(1))
    return found


def list_own(backend: Backend, actor: Actor, session_id: int, paging: Paging) -> Page[Earlier]:
    page, purpose = (
        list_answers(backend, actor, session_id, paging, own=True),
        load_current_purpose(backend, session_id),
    )
    with backend.database.read() as connection:
        asked = [(answer, _query_of(connection, answer)) for answer in page.items]
    return Page(items=[_with_case(backend, purpose, *pair) for pair in asked], next=page.next)


def reopen(backend: Backend, actor: Actor, answer_id: int) -> Earlier:
    """The answer that now stands in that one's place, with its case."""
    with backend.database.read() as connection:
        answer = read_answer(connection, answer_id)
        require_session(connection, answer.session_id, actor)
        answer = list_versions(connection, answer)[-1]
        if not is_visible_to(actor, answer):
            raise Forbidden("That answer is someone else's, or a manager has corrected it.")
        query = _query_of(connection, answer)
    return _with_case(backend, load_current_purpose(backend, answer.session_id), answer, query)


def change_mind(backend: Backend, actor: Actor, answer_id: int, given: Given) -> Recorded:
    """The label that they were asked for next was chosen on the mistake, so it goes back to be chosen again.

    A measurement may be under way already, so that is kept.
    """
    previous = _get_visible_answer(backend, actor, answer_id)
    recorded = correct(backend, actor, answer_id, given)
    if not previous.includes(given) and "labels" in load_current_purpose(backend, recorded.session_id).wanted:
        with backend.database.write() as connection:
            take_turn(connection, recorded.session_id, waiting=False, decided_revision=-1)
            current = queries.c.user_id == actor.id, ~queries.c.deferred
            end(connection, recorded.session_id, "withdrawn", backend.now(), *current)
    return recorded


def answer_or_correct(backend: Backend, actor: Actor, query_id: int, given: Given) -> Recorded:
    """Answer a query. If the actor has given it another answer already, as before a lost reply, correct that one."""
    try:
        return answer_query(backend, actor, query_id, given)
    except DifferentAnswerError as error:
        if error.latest.user != actor.name:
            raise
        return change_mind(backend, actor, error.latest.id, given)


def update_note(backend: Backend, actor: Actor, answer_id: int, note: str) -> Recorded:
    """Replace an answer's note with a correction that changes nothing else. An unchanged note stores nothing."""
    answer = _get_visible_answer(backend, actor, answer_id)
    if note.split() == (answer.note or "").split():
        return answer
    return correct(backend, actor, answer_id, answer.with_note(parse(Given, {"note": note}).note))


def _get_visible_answer(backend: Backend, actor: Actor, answer_id: int) -> Recorded:
    with backend.database.read() as connection:
        answer = read_answer(connection, answer_id)
    if not is_visible_to(actor, answer):
        raise Forbidden(f"Answer {answer_id} is someone else's.")
    return answer


def get_asked_case(backend: Backend, actor: Actor, query_id: int) -> Shown:
    with backend.database.read() as connection:
        query = fetch(connection, select(queries), "query", query_id)
        require_session(connection, query.session_id, actor)
    if query.user_id != actor.id and not actor.manages:
        raise NotFound(f"There is no query {query_id}.")
    return show_case(backend, load_current_purpose(backend, query.session_id), query.row, query)


def _query_of(connection: Connection, answer: Recorded) -> Record | None:
    query_id = query_behind(connection, answer)
    return fetch(connection, select(queries), "query", query_id) if query_id else None


def _with_case(backend: Backend, purpose: Purpose, answer: Recorded, query: Record | None) -> Earlier:
    return Earlier(answer=answer, query_id=query and query.id, case=show_case(backend, purpose, answer.row, query))


def _deferred_by(actor: Actor, session_id: int) -> tuple[ColumnExpressionArgument[bool], ...]:
    return queries.c.session_id == session_id, IS_OPEN, queries.c.user_id == actor.id, queries.c.deferred
