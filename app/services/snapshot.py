"""A session as it stood at one moment, and that moment as a strategy sees it."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import and_, bindparam, func, or_, select, type_coerce

from app.engine.seam import Answer, Reason, Request, Resources, Situation, total_price
from app.errors import Invalid, NotFound
from app.roles import Role
from app.services.access import IS_KEPT, Actor, require_session
from app.services.backend import Backend
from app.services.history import load_answers
from app.services.premises import load_purpose
from app.services.purposes.base import Purpose, seconds_left
from app.services.purposes.rule import RulePurpose
from app.store.database import Record
from app.store.schema import IS_OPEN, budgets, queries, sessions
from app.store.types import Money

_reach = type_coerce(budgets.c.limit - budgets.c.spent - budgets.c.reserved + sessions.c.reserved, Money())
_reason = func.coalesce(sessions.c.stop_reason, "")
NEEDS_DECISION = and_(
    _reason != Reason.STOPPED_BY_MANAGER.value,
    sessions.c.shelved.is_(None),
    or_(
        sessions.c.decided_revision < sessions.c.revision,
        sessions.c.failure.is_not(None),
        and_(or_(_reason == "", _reason == Reason.RESOURCES_EXHAUSTED.value), _reach > sessions.c.decided_money),
    ),
)
# After a query has expired or been put back, the next one is issued only when someone asks for it.
IS_IDLE = and_(
    _reason == "",
    sessions.c.shelved.is_(None),
    sessions.c.failure.is_(None),
    sessions.c.requests_open == 0,
    ~sessions.c.waiting,
    sessions.c.decided_revision == sessions.c.revision,
)
SESSIONS = (
    select(
        sessions,
        func.coalesce(budgets.c.unit, sessions.c.price_unit, "").label("unit"),
        _reach.label("reach"),  # the budget's free money plus what this session has reserved
        NEEDS_DECISION.label("needs_decision"),
    )
    .outerjoin(budgets, budgets.c.id == sessions.c.budget_id)
    .where(IS_KEPT)
)
_SESSION = SESSIONS.where(sessions.c.id == bindparam("session"))
_OPEN_QUERIES = select(queries).where(queries.c.session_id == bindparam("session"), IS_OPEN).order_by(queries.c.id)


@dataclass(frozen=True)
class Snapshot:
    session: Record
    purpose: Purpose
    answers: tuple[Answer, ...]
    held: list[Record]  # open queries in specialists' hands
    unclaimed: list[Record]
    now: datetime
    needs_decision: bool
    askers: int = 1

    def situation(self, *, as_if_none_held: bool = False) -> Situation[Any]:
        """Unclaimed queries bind nobody yet, so the strategy is free to choose them again or not."""
        session = self.session
        pending = () if as_if_none_held else tuple(map(as_request, self.held))
        requests = None if session.max_requests is None else session.max_requests - session.requests_used
        seconds = seconds_left(self.purpose, self.now)
        left = Resources(requests, session.reach, session.unit, seconds).after(len(pending), total_price(pending))
        problem, carried = self.purpose.problem, (session.seed, session.memo, session.arrivals)
        return Situation(problem, self.answers, pending, left, *carried, askers=self.askers)


def as_request(query: Record) -> Request:
    return Request(query.row, query.price, query.phase, query.answerer, query.type, query.arrival, query.ticket)


def take_snapshot(backend: Backend, session_id: int, *, seen_by: Actor | None = None) -> Snapshot:
    with backend.database.read() as connection:
        if (session := connection.execute(_SESSION, {"session": session_id}).first()) is None:
            raise NotFound(f"There is no session {session_id}.")
        if seen_by and (not session.open_to_all or seen_by.role == Role.CLIENT):
            require_session(connection, session_id, seen_by)
        answers = load_answers(backend, connection, session)
        open_queries = connection.execute(_OPEN_QUERIES, {"session": session_id}).all()
    now = backend.now()
    return Snapshot(
        session,
        load_purpose(backend, session_id, session.premises_version),
        answers,
        held=[query for query in open_queries if query.user_id is not None],
        unclaimed=[query for query in open_queries if query.user_id is None],
        now=now,
        needs_decision=session.needs_decision or (session.review_at is not None and session.review_at <= now),
    )


def take_snapshot_of[PurposeT](kind: type[PurposeT], backend: Backend, session_id: int) -> tuple[Snapshot, PurposeT]:
    """For what only sessions of one purpose offer."""
    snapshot = take_snapshot(backend, session_id)
    if not isinstance(snapshot.purpose, kind):
        family = f" on a {snapshot.purpose.kind} family" if isinstance(snapshot.purpose, RulePurpose) else ""
        what = "an audit" if snapshot.session.purpose == "audit" else f"a {snapshot.session.purpose} session{family}"
        raise Invalid(f"Session {session_id} is {what}, which does not offer this.")
    return snapshot, snapshot.purpose
