"""Starting, reading and ending sessions."""

import secrets
from datetime import datetime
from decimal import Decimal
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field
from sqlalchemy import Connection, case, func, insert, select

from app.engine.seam import Reason
from app.errors import Invalid
from app.services.access import Actor, fetch, require_results, require_session, submitted_by
from app.services.answer_log import append_observations
from app.services.audit_subjects import settle_audit
from app.services.backend import Backend
from app.services.budgets import BudgetSpec, add_budget
from app.services.changes import note_change
from app.services.events import announce
from app.services.families import FittedFamily, FittedSpec, build_unsaved_family, ensure_family
from app.services.fields import Amount, Id, RowOrNone, View
from app.services.idempotency import remember
from app.services.paging import Named, Page, Paging, fetch_page
from app.services.planning import catch_up
from app.services.premises import AnySessionSpec, settle, store_premises
from app.services.purposes.audit_settings import AuditSessionSpec
from app.services.purposes.base import Purpose
from app.services.purposes.rule_settings import RuleSessionSpec
from app.services.queries import end, take_turn
from app.services.session_views import Session, SessionSummary, describe_session, fetch_session_page, redact_session
from app.services.snapshot import SESSIONS
from app.store.database import Record
from app.store.schema import IS_OPEN, budgets, decisions, queries, sessions, users

type State = Literal["running", "paused", "archived", "failed"] | Reason

STATE = func.coalesce(
    sessions.c.shelved, case((sessions.c.failure.is_not(None), "failed")), sessions.c.stop_reason, "running"
)


class SessionFilter(Named):
    state: State | None = Field(None, exclude=True)
    """Archived sessions are listed only when they are asked for."""
    purpose: Literal["rule", "search", "audit"] | None = None
    pool_id: Id | None = None
    budget_id: Id | None = None


class OpenQuery(View):
    id: int
    row: RowOrNone
    type: str | None  # where there is no row
    arrival: int | None
    answerer: str | None
    premises_version: int
    price: Amount
    phase: str | None
    user: str | None
    why: str
    forecast: Annotated[
        dict[str, Any] | None,
        BeforeValidator(lambda figures: figures.get("forecast")),
        Field(validation_alias="figures"),
    ]
    issued_at: datetime
    shown_at: datetime | None
    expires_at: datetime | None


def create_session(
    backend: Backend,
    actor: Actor,
    spec: AnySessionSpec,
    *,
    new_budget: BudgetSpec | None = None,
    new_family: FittedSpec | None = None,
    paused: bool = False,
) -> Session:
    """Start a session. `new_budget` and `new_family` replace the ids in `spec`, and are stored in its transaction."""
    actor.require_manager()
    seed = secrets.randbits(31) if spec.seed is None else spec.seed
    spec, purpose = settle_session(backend, actor, spec, seed, build_unsaved_family(new_family))
    unspent = {"requests_used": 0, "requests_open": 0, "spent": Decimal(0), "reserved": Decimal(0)}
    undecided = {
        "revision": 0,
        "decided_revision": -1,
        "turn": 0,
        "waiting": False,
        "why": "",
        "figures": {},
        "memo": {},
    }
    origin = {
        "seed": seed,
        "created_by": actor.id,
        "created_at": backend.now(),
        "shelved": "paused" if paused else None,
    }
    with backend.database.write() as connection:
        if new_family:
            spec = spec.model_copy(update={"family_id": ensure_family(connection, actor, new_family, backend.now())})
        if new_budget:
            spec = spec.model_copy(update={"budget_id": add_budget(connection, actor, new_budget, backend.now()).id})
        elif spec.budget_id and not connection.execute(select(budgets).where(budgets.c.id == spec.budget_id)).first():
            raise Invalid(f"There is no budget {spec.budget_id}.")
        statement = insert(sessions).values(**chosen_columns(spec), **unspent, **undecided, **origin)
        session_id = (session := connection.execute(statement.returning(sessions)).one()).id
        remember(connection, actor, session_id, backend.now())
        note_change(connection, actor, backend.now(), "session", session_id, "created it")
        store_premises(connection, actor, session, spec, purpose, backend.now())
        append_observations(connection, actor, session_id, spec.observations, backend.now())
    return get_session(backend, actor, session_id)


def settle_session(
    backend: Backend, actor: Actor, spec: AnySessionSpec, seed: int, new_family: FittedFamily | None = None
) -> tuple[AnySessionSpec, Purpose]:
    if isinstance(spec, AuditSessionSpec):
        return settle_audit(backend, actor, spec)
    return settle(backend, spec, seed, new_family)


def lock_session(connection: Connection, session_id: int) -> Record:
    take_turn(connection, session_id)
    return fetch(connection, SESSIONS, "session", session_id)


def chosen_columns(spec: AnySessionSpec) -> dict[str, Any]:
    """The settings that the session's own row repeats."""
    names = {"name", "purpose", "strategy", "pool_id", "family_id", "budget_id", "max_requests"}
    hold = spec.hold if isinstance(spec, RuleSessionSpec) else spec.hold_seconds
    derived = {"hold_seconds": hold, "open_to_all": not spec.specialists, "price_unit": spec.unit}
    return spec.model_dump(include=names) | derived


def get_session(backend: Backend, actor: Actor, session_id: int) -> Session:
    require_results(backend, actor, session_id)
    return redact_session(actor, describe_session(catch_up(backend, session_id)))


def list_sessions(backend: Backend, actor: Actor, paging: Paging, state: State | None = None) -> Page[SessionSummary]:
    """Archived ones are listed only when they are asked for."""
    statement = SESSIONS.where(submitted_by(actor), STATE.in_([state]) if state else STATE != "archived")
    with backend.database.read() as connection:
        return fetch_session_page(connection, actor, statement, SessionSummary, paging)


def list_open_queries(backend: Backend, actor: Actor, session_id: int, paging: Paging) -> Page[OpenQuery]:
    actor.require_manager()
    statement = (
        select(queries, decisions.c.why, decisions.c.figures, users.c.name.label("user"))
        .join(decisions, decisions.c.id == queries.c.decision_id)
        .outerjoin(users, users.c.id == queries.c.user_id)
        .where(queries.c.session_id == session_id, IS_OPEN)
    )
    with backend.database.read() as connection:
        require_session(connection, session_id, actor)
        return fetch_page(connection, statement, OpenQuery, paging)


def stop_session(backend: Backend, actor: Actor, session_id: int) -> Session:
    """Final. Open queries are withdrawn, though an answer already on its way is still stored."""
    actor.require_manager()
    now, reason = backend.now(), Reason.STOPPED_BY_MANAGER.value
    with backend.database.write() as connection:
        session = lock_session(connection, session_id)
        if session.stop_reason != reason:
            said = {"stop_reason": reason, "why": f"Ended by {actor.name}.", "figures": {}}
            shelved = None if session.shelved == "paused" else session.shelved
            take_turn(connection, session_id, review_at=None, failure=None, shelved=shelved, **said)
            end(connection, session_id, "withdrawn", now)
            note_change(connection, actor, now, "session", session_id, "ended it")
            announce(connection, "session.stopped", now, session_id=session_id, reason=reason)
            connection.execute(
                insert(decisions).values(session_id=session_id, revision=session.revision, at=now, memo={}, **said)
            )
    return get_session(backend, actor, session_id)
