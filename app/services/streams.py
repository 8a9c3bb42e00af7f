"""Cases that arrive one at a time, each to be asked about or passed at once."""

from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from typing import Any, Literal

from pydantic import Field, computed_field
from sqlalchemy import insert, select

from app.engine.seam import Ask, Reason
from app.errors import Conflict, Invalid
from app.services.access import Actor, require_results
from app.services.backend import Backend
from app.services.fields import Name, Row, Spec, View
from app.services.ledger import Unaffordable
from app.services.paging import Page, Paging, fetch_page
from app.services.planning import Overtaken, announce_new, attempts, reaffirm, store
from app.services.planning_failures import record_planning_failure
from app.services.purposes.rule import RulePurpose
from app.services.queries import take_turn
from app.services.session_views import redact_balance
from app.services.snapshot import Snapshot, take_snapshot_of
from app.store.schema import arrivals
from app.wording import quoted


class ArrivalSpec(Spec):
    values: Row
    key: Name | None = None  # sent twice with one key, a case counts once


class Arrival(View):
    number: int
    key: str | None
    type: str
    values: dict[str, Any] | None = Field(exclude=True)
    why: str
    at: datetime

    @computed_field  # type: ignore[prop-decorator]
    @property
    def verdict(self) -> Literal["ask", "pass"]:
        return "pass" if self.values is None else "ask"


def receive(backend: Backend, actor: Actor, session_id: int, case: ArrivalSpec) -> Arrival:
    require_results(backend, actor, session_id)
    with backend.planning(session_id):
        for _ in attempts():
            snapshot, purpose = take_snapshot_of(RulePurpose, backend, session_id)
            if not purpose.spec.stream:
                raise Invalid(f"Session {session_id} has no `stream`, so it takes no arrivals.")
            type_ = purpose.admit(case.values)
            with suppress(Overtaken, Unaffordable):
                return _find_earlier(backend, session_id, case, type_) or _decide_on(backend, snapshot, case, type_)
    raise AssertionError("attempts() ends by raising")


def list_arrivals(backend: Backend, actor: Actor, session_id: int, paging: Paging) -> Page[Arrival]:
    require_results(backend, actor, session_id)
    with backend.database.read() as connection:
        return fetch_page(connection, select(arrivals).where(arrivals.c.session_id == session_id), Arrival, paging)


def _find_earlier(backend: Backend, session_id: int, case: ArrivalSpec, type_: str) -> Arrival | None:
    if case.key is None:
        return None
    statement = select(arrivals).where(arrivals.c.session_id == session_id, arrivals.c.key == case.key)
    with backend.database.read() as connection:
        earlier = connection.execute(statement).first()
    if earlier and (earlier.type != type_ or earlier._mapping["values"] not in (None, case.values)):
        raise Conflict(f"The key {quoted(case.key)} was used for a different case, arrival {earlier.number}.")
    return Arrival.model_validate(earlier._asdict()) if earlier else None


def _decide_on(backend: Backend, snapshot: Snapshot, case: ArrivalSpec, type_: str) -> Arrival:
    session, number = snapshot.session, snapshot.session.arrivals + 1
    decision = None
    why = f"The session is {session.shelved}." if session.shelved else redact_balance(session.why, session.figures)
    if session.stop_reason != Reason.STOPPED_BY_MANAGER and not session.shelved:
        situation = replace(snapshot.situation(), arrived=number, arriving=type_, arriving_case=case.values)
        with record_planning_failure(backend, snapshot):
            decision = snapshot.purpose.strategy(situation)
        why = redact_balance(decision.why, decision.figures)
    is_taken = isinstance(decision, Ask) and any(request.arrival == number for request in decision.requests)
    facts = {"session_id": session.id, "key": case.key, "type": type_, "values": case.values if is_taken else None}
    with backend.database.write() as connection:
        now = backend.now()
        if decision:
            announce_new(
                connection, snapshot, store(connection, replace(snapshot, needs_decision=True), decision, now), now
            )
        else:
            reaffirm(connection, snapshot)
        take_turn(connection, session.id, arrivals=number)
        line = insert(arrivals).values(**facts, number=number, why=why, at=now)
        return Arrival.model_validate(connection.execute(line.returning(arrivals)).one()._asdict())
