"""Finding a specialist their next query. Whoever's turn it is also serves those who wait behind them."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from sqlalchemy import select

from app.engine.seam import Reason, Stop
from app.roles import Role
from app.services.access import Actor, open_to
from app.services.backend import Backend
from app.services.ledger import Unaffordable
from app.services.line import Line, Place
from app.services.planning import Overtaken, announce_new, attempts, decide, reaffirm, store
from app.services.planning_failures import PlanningError
from app.services.queries import claim, expire_overdue
from app.services.snapshot import Snapshot, as_request, take_snapshot
from app.store.database import Record
from app.store.schema import sessions

type Work = Record | Stop | None


@dataclass(frozen=True)
class _Wish:
    actor: Actor
    busy_with: Collection[int]

    def find_own(self, snapshot: Snapshot) -> list[Record]:
        return [query for query in snapshot.held if query.user_id == self.actor.id and query.id not in self.busy_with]

    def find_free(self, snapshot: Snapshot, unclaimed: list[Record]) -> Record | None:
        may_take, actor_id = snapshot.purpose.may_take, self.actor.id
        return next((query for query in unclaimed if may_take(actor_id, as_request(query), snapshot.answers)), None)


def find_work(backend: Backend, actor: Actor, session_id: int, busy_with: Collection[int]) -> tuple[Snapshot, Work]:
    """A query that the actor has set aside comes back when there is no other."""
    with backend.planning(session_id, place := Place(wish := _Wish(actor, busy_with))) as line:
        if place.outcome:
            served: tuple[Snapshot, Work] = place.outcome
            return served
        for _ in attempts():
            waiting = line.list_wishes()  # before the snapshot, so that it has every answer that they have given
            snapshot = take_snapshot(backend, session_id, seen_by=actor)
            if any(query.expires_at <= backend.now() for query in snapshot.held):
                expire_overdue(backend)
                continue
            own = wish.find_own(snapshot)
            mine = next((query for query in own if not query.deferred), None)
            held_query = mine or next(iter(own), None)
            try:
                return snapshot, _take_turn(backend, snapshot, wish, mine, line, waiting) or held_query
            except PlanningError:
                return take_snapshot(backend, session_id), held_query
            except Overtaken, Unaffordable:
                continue
    raise AssertionError("attempts() ends by raising")


def _take_turn(
    backend: Backend, snapshot: Snapshot, wish: _Wish, mine: Record | None, line: Line, waiting: list[Place]
) -> Work:
    session = snapshot.session
    must_decide = snapshot.needs_decision or not snapshot.unclaimed
    if not snapshot.needs_decision:
        if mine:
            return mine
        if session.stop_reason:
            return Stop(Reason(session.stop_reason), session.why)
        is_all_for_others = bool(snapshot.unclaimed) and not wish.find_free(snapshot, snapshot.unclaimed)
        if session.shelved or session.waiting or (is_all_for_others and not snapshot.purpose.fans_out):
            return None
        must_decide = must_decide or is_all_for_others
    askers = [Place(wish)] * (mine is None) + _find_idle(backend, snapshot, wish.actor, waiting)
    decision = decide(backend, replace(snapshot, askers=max(1, len(askers)))) if must_decide else None
    claimed: dict[Place, Record] = {}
    with backend.database.write() as connection:
        now = backend.now()
        unclaimed = store(connection, snapshot, decision, now) if decision else reaffirm(connection, snapshot)
        for place in askers:
            if free := place.wish.find_free(snapshot, unclaimed):
                claimed[place] = claim(connection, session, free.id, place.wish.actor, now)
                unclaimed = [query for query in unclaimed if query is not free]
        announce_new(connection, snapshot, unclaimed, now)
    for place, query in claimed.items():
        if place.wish is wish:
            mine = query
        else:
            line.serve(place, (snapshot, query))
    return decision if isinstance(decision, Stop) else mine


def _find_idle(backend: Backend, snapshot: Snapshot, first: Actor, waiting: list[Place]) -> list[Place]:
    """Those who may answer in the session and have nothing to do, each once. The rest take a turn of their own."""
    idle: dict[int, Place] = {}
    for place in waiting:
        actor = place.wish.actor
        if actor.id != first.id and not place.wish.find_own(snapshot) and _may_answer(backend, snapshot, actor):
            idle.setdefault(actor.id, place)
    return list(idle.values())


def _may_answer(backend: Backend, snapshot: Snapshot, actor: Actor) -> bool:
    if snapshot.session.open_to_all:
        return actor.role != Role.CLIENT
    with backend.database.read() as connection:
        return bool(
            connection.scalar(select(sessions.c.id).where(sessions.c.id == snapshot.session.id, open_to(actor)))
        )
