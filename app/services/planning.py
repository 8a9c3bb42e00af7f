"""Asking a session's strategy what to do next, and storing its decision if that still holds."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta

from sqlalchemy import Boolean, Connection, bindparam, insert, or_, update

from app.engine.seam import Ask, Decision, Plain, Stop, Wait
from app.errors import Conflict
from app.services import queries as query_life
from app.services.backend import Backend
from app.services.events import announce
from app.services.ledger import Unaffordable
from app.services.planning_failures import PlanningError, record_planning_failure
from app.services.snapshot import NEEDS_DECISION, SESSIONS, Snapshot, as_request, take_snapshot
from app.store.database import Record
from app.store.schema import decisions, queries, sessions

MOST_ATTEMPTS = 100

_ADOPT = (
    update(sessions)
    .where(
        sessions.c.id == bindparam("session"),
        sessions.c.turn == bindparam("seen_turn"),
        or_(sessions.c.revision == bindparam("seen_revision"), bindparam("outlasts_answers", type_=Boolean)),
    )
    .values(turn=sessions.c.turn + 1)
)
_RECORD = insert(decisions).returning(decisions.c.id)


class Overtaken(Exception):
    """The session changed while its decision was being worked out."""


def attempts() -> Iterator[int]:
    """An attempt fails only because another caller's succeeded, so running out means a crowd or a fault."""
    yield from range(MOST_ATTEMPTS)
    raise Conflict("The session is changing too quickly to decide on. Try again.")


def decide(backend: Backend, snapshot: Snapshot) -> Decision:
    """Run the session's strategy. Raises `PlanningError` if it fails."""
    with record_planning_failure(backend, snapshot):
        situation = snapshot.situation()
        decision = snapshot.purpose.strategy(situation)
        return replace(decision, prospect=snapshot.purpose.foresee(situation, decision))


def store(
    connection: Connection, snapshot: Snapshot, decision: Decision, now: datetime, after: int = 0
) -> list[Record]:
    """Returns the unclaimed queries that are open afterwards. Raises `Overtaken` or `Unaffordable`.

    `after` counts the decisions that this transaction has stored already, and whose queries it has claimed.
    """
    session, unclaimed = snapshot.session, [] if after else snapshot.unclaimed
    said = {
        "stop_reason": decision.reason.value if isinstance(decision, Stop) else None,
        "why": decision.why,
        "figures": decision.figures,
        "memo": decision.memo if isinstance(decision, Ask) else session.memo,
    }
    holds_for = None if isinstance(decision, Stop) else decision.holds_for
    decided = {
        "review_at": None if holds_for is None else snapshot.now + timedelta(seconds=holds_for, milliseconds=1),
        "decided_revision": session.revision,
        "decided_money": session.reach,
        "failure": None,
        "waiting": isinstance(decision, Wait),
        "prospect": _update_prospect(session, decision),
    }
    # A second specialist being told to wait must not replace the reason for the query that is out.
    changes = decided if isinstance(decision, Wait) and not snapshot.needs_decision else decided | said
    _adopt(
        connection, session, changes, after, outlasts_answers=isinstance(decision, Ask) and decision.outlasts_pending
    )

    if isinstance(decision, Stop) and decision.reason != session.stop_reason:
        announce(connection, "session.stopped", now, session_id=session.id, reason=decision.reason.value)

    wanted = Counter(decision.requests if isinstance(decision, Ask) else ())
    kept = []
    for query in unclaimed:
        if wanted[as_request(query)] > 0:
            wanted[as_request(query)] -= 1
            kept.append(query)
    unwanted = {query.id for query in unclaimed} - {query.id for query in kept}
    if isinstance(decision, Stop):
        unwanted |= {query.id for query in snapshot.held}
    if unwanted:
        query_life.end(connection, session.id, "withdrawn", now, queries.c.id.in_(unwanted))
    if not isinstance(decision, Stop) and not wanted.total():
        return kept
    record = {"session_id": session.id, "revision": session.revision, "at": now, **said}
    record |= {"spent": session.spent, "loss": decision.prospect.loss}
    decision_id = connection.execute(_RECORD, record).scalar_one()
    return kept + query_life.issue(connection, session, decision_id, list(wanted.elements()), now)


def announce_new(connection: Connection, snapshot: Snapshot, unclaimed: list[Record], now: datetime) -> None:
    """A query that its asker takes at once is no news."""
    if {query.id for query in unclaimed} - {query.id for query in snapshot.unclaimed}:
        announce(connection, "query.ready", now, session_id=snapshot.session.id)


def _update_prospect(session: Record, decision: Decision) -> Plain:
    """A decision that foresees no spend leaves the last forecast standing."""
    new, kept = decision.prospect, dict(session.prospect)
    if kept.get("first_loss") is None:
        kept["first_loss"] = new.loss
    if new.spend is not None:
        kept |= {"forecast": float(session.spent) + new.spend, "at_most": new.at_most}
    return kept | {"loss": new.loss, "baseline_loss": new.baseline_loss}


def reaffirm(connection: Connection, snapshot: Snapshot) -> list[Record]:
    """As `store`, for a session whose last decision stands."""
    _adopt(connection, snapshot.session, {}, outlasts_answers=True)
    return snapshot.unclaimed


def _adopt(connection: Connection, session: Record, changes: Plain, after: int = 0, *, outlasts_answers: bool) -> None:
    """One conditional update both locks the session and proves that it is as the snapshot saw it."""
    seen = {"session": session.id, "seen_turn": session.turn + after, "seen_revision": session.revision}
    if not connection.execute(_ADOPT, {**seen, "outlasts_answers": outlasts_answers, **changes}).rowcount:
        raise Overtaken


def catch_up(backend: Backend, session_id: int) -> Snapshot:
    """The session with a decision that reflects every answer acknowledged before this call.

    If its strategy fails, the snapshot has the last successful decision, and the failure.
    """
    with backend.planning(session_id), suppress(PlanningError):
        for _ in attempts():
            snapshot = take_snapshot(backend, session_id)
            if not snapshot.needs_decision:
                return snapshot
            decision = decide(backend, snapshot)
            with suppress(Overtaken, Unaffordable):
                with backend.database.write() as connection:
                    now = backend.now()
                    announce_new(connection, snapshot, store(connection, snapshot, decision, now), now)
                break
    return take_snapshot(backend, session_id)


def sessions_behind(backend: Backend) -> list[tuple[int, int]]:
    """The id of each, and a number that grows with every change to it."""
    is_behind = NEEDS_DECISION | (sessions.c.review_at <= backend.now())
    statement = SESSIONS.with_only_columns(sessions.c.id, sessions.c.turn + sessions.c.revision).where(is_behind)
    with backend.database.read() as connection:
        return [(session_id, progress) for session_id, progress in connection.execute(statement)]
