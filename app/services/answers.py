"""Recording what came back. Nothing here plans, so a failure in planning cannot lose an answer."""

from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime

from sqlalchemy import Connection, bindparam, select, update

from app.errors import Conflict, Forbidden, NotFound
from app.services.access import IS_KEPT, Actor
from app.services.answer_log import (
    Entry,
    Recorded,
    answers_to,
    append,
    append_correction,
    find_delay,
    is_visible_to,
    lock_answers,
    make_entry,
    redact_answer,
)
from app.services.backend import Backend
from app.services.efforts import add_efforts
from app.services.ledger import Move, Unaffordable, post
from app.services.line import Place
from app.services.premises import load_purpose
from app.services.purposes.base import Given, Purpose
from app.services.queries import end, take_turn
from app.store.database import Record
from app.store.schema import IS_OPEN, queries, sessions

_QUERY = (
    select(queries, sessions.c.premises_version.label("current_version"))
    .join(sessions)
    .where(queries.c.id == bindparam("query"), IS_KEPT)
)
_MARK_ANSWERED = update(queries).where(queries.c.id.in_(bindparam("queries", expanding=True))).values(status="answered")
_MARK_IF_OPEN = _MARK_ANSWERED.where(IS_OPEN)


@dataclass(frozen=True)
class Reply:
    """An answer that has been checked, with its query as it was last read."""

    actor: Actor
    purpose: Purpose
    query: Record
    given: Given

    def as_entry(self, now: datetime, **facts: object) -> Entry:
        owes = None if self.purpose.is_whole(self.given) else self.query.id
        entry = make_entry(self.actor, self.query.row, self.given, now)
        return entry | {"working_seconds": self.working_seconds(now), "owes_query_id": owes, **facts}

    def working_seconds(self, now: datetime) -> float | None:
        """It is the client's word, but nobody works on a case for longer than they have had it."""
        said = self.given.working_seconds
        return None if said is None else min(said, find_delay(self.query.shown_at, now) or 0)


class Repeated(Exception):
    """The answer is on record already. Whoever catches this must have undone the transaction."""

    def __init__(self, earlier: Recorded) -> None:
        self.earlier = earlier


class DifferentAnswerError(Conflict):
    """The query has an answer already, `latest`, which the new one neither repeats nor completes."""

    def __init__(self, query_id: int, latest: Recorded) -> None:
        super().__init__(
            f"Query {query_id} already has a different answer. To change it, send a correction of answer {latest.id}."
        )
        self.latest = latest


class _NotAllOpen(Exception):
    """A query has been answered, or has ended, since it was read."""


def answer_query(backend: Backend, actor: Actor, query_id: int, given: Given) -> Recorded:
    """The same answer sent twice succeeds twice and counts once. One that adds missing goals is not charged again."""
    if (query := backend.database.find(_QUERY, {"query": query_id})) is None:
        raise NotFound(f"There is no query {query_id}.")
    if query.user_id != actor.id:
        whose = "has not been handed to you; claim one with `next`" if query.user_id is None else "is someone else's"
        raise Forbidden(f"Query {query_id} {whose}.")
    (purpose := load_purpose(backend, query.session_id, query.current_version)).check(given)
    return redact_answer(actor, purpose, _store_reply(backend, Reply(actor, purpose, query, given)))


def _store_reply(backend: Backend, reply: Reply) -> Recorded:
    if reply.query.status == "open":
        with suppress(_NotAllOpen):
            return _record_with_others(backend, reply)
    try:
        with backend.database.write() as connection:
            return record(connection, reply, backend.now())
    except Repeated as repeat:
        return repeat.earlier


def record(connection: Connection, reply: Reply, now: datetime) -> Recorded:
    """Whatever has become of its query."""
    session_id, query_id = reply.query.session_id, reply.query.id
    lock_answers(connection, session_id)
    current = connection.execute(_QUERY, {"query": query_id}).one()
    if current.status == "open":
        return _record_open(connection, [reply], now)[0]
    take_turn(connection, session_id)
    if current.status == "answered":
        versions = answers_to(connection, query_id)
        matches = [answer for answer in versions if is_visible_to(reply.actor, answer) and answer.includes(reply.given)]
        if matches:
            return record_resent_note(connection, reply.actor, matches, reply.given.note, now)
        latest = versions[-1]
        given = _add_goals(query_id, latest, reply.given)
        reply.purpose.check(given)
        facts = {"corrects_id": latest.id, "completes_query_id": query_id, "unpaid": latest.unpaid}
        entry = replace(reply, given=given).as_entry(now, **facts)
    else:
        connection.execute(_MARK_ANSWERED, {"queries": [query_id]})
        is_paid = charge_late_answer(connection, reply.query, reply.working_seconds(now), now, now)
        entry = reply.as_entry(now, query_id=query_id, late=True, unpaid=not is_paid)
    return append(connection, session_id, [entry])[0]


def record_resent_note(
    connection: Connection, actor: Actor, matches: list[Recorded], note: str | None, now: datetime
) -> Recorded:
    """Store `note`, which came with a repeat of the stored answers in `matches`. Raises `Repeated` unless it is new."""
    if not note or any(answer.note == note for answer in matches):
        raise Repeated(matches[0])
    latest = matches[-1]
    if latest.corrected_by_id:
        raise Conflict(f"Answer {latest.id} was saved and has since been corrected, so the note was not added to it.")
    return append_correction(connection, actor, latest, latest.with_note(note), now, is_partial=latest.partial)


def _record_with_others(backend: Backend, reply: Reply) -> Recorded:
    """Answers that arrive together share a transaction, and each is acknowledged only once that is on disk."""
    with backend.answering(reply.query.session_id, own := Place(reply)) as waiting:
        if own.outcome is None:
            with backend.database.write() as connection:
                places = [own, *waiting.list_wishes()]
                recorded = _record_open(connection, [place.wish for place in places], backend.now())
            for place, outcome in zip(places[1:], recorded[1:], strict=True):
                waiting.serve(place, outcome)
            return recorded[0]
    served: Recorded = own.outcome
    return served


def _record_open(connection: Connection, replies: list[Reply], now: datetime) -> list[Recorded]:
    """The usual case: each reservation becomes a charge."""
    asked, entries = [reply.query for reply in replies], []
    first = lock_answers(connection, asked[0].session_id, len(replies))
    if connection.execute(_MARK_IF_OPEN, {"queries": [query.id for query in asked]}).rowcount < len(replies):
        raise _NotAllOpen
    post(connection, Move.CHARGE, asked, now)
    add_efforts(connection, [(reply.query, reply.working_seconds(now)) for reply in replies], now)
    for reply in replies:
        is_late = reply.purpose.deadline is not None and now > reply.purpose.deadline
        entries.append(reply.as_entry(now, query_id=reply.query.id, late=is_late))
    return append(connection, asked[0].session_id, entries, first)


def _add_goals(query_id: int, latest: Recorded, given: Given) -> Given:
    """Return `given` with the goals of `latest`, which must be a partial answer that it does not contradict."""
    values = {**(latest.values or {}), **(given.values or {})}
    if not latest.partial or not (latest.values or {}).items() <= values.items():
        raise DifferentAnswerError(query_id, latest)
    return given.model_copy(update={"values": values})


def charge_late_answer(
    connection: Connection, query: Record, working_seconds: float | None, answered_at: datetime, now: datetime
) -> bool:
    """Charge for an answer to `query`, which has no reservation. Return False if it would exceed a limit.

    Unclaimed queries are withdrawn first, because completed work takes priority over them.
    """
    end(connection, query.session_id, "withdrawn", now, queries.c.user_id.is_(None))
    try:
        with connection.begin_nested():
            post(connection, Move.LATE_CHARGE, [query], now)
    except Unaffordable:
        return False
    add_efforts(connection, [(query, working_seconds)], answered_at)
    return True
