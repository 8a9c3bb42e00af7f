"""What only an audit offers: its cost beforehand, a start from a rule's page, and the record of its draws."""

from datetime import datetime
from typing import Any

import polars as pl
from sqlalchemy import func, select

from app.engine.audit.record import OUT, find_standing, read_record
from app.engine.seam import Reason, Situation
from app.errors import Invalid, Unavailable
from app.services.access import Actor, require_results, submitted_by
from app.services.audit_subjects import find_observed, inherit_visibility, load_source, settle_audit
from app.services.backend import Backend
from app.services.fields import View
from app.services.frozen import get_frozen
from app.services.idempotency import create_idempotently
from app.services.paging import RECENT, Page, Paging, fetch_page
from app.services.planning import catch_up
from app.services.pools import load_table
from app.services.premises import load_current_purpose
from app.services.purposes.audit import AuditPurpose
from app.services.purposes.audit_settings import AuditSessionSpec
from app.services.session_views import Session, SessionSummary, describe_session, fetch_session_page
from app.services.sessions import create_session
from app.services.snapshot import SESSIONS, Snapshot, take_snapshot_of
from app.store.schema import answers, audits, frozen_rules, sessions, users
from app.tables.writing import Parts, as_part

_OF_RULES = SESSIONS.add_columns(audits.c.rule_id).join(audits, audits.c.session_id == sessions.c.id)


class Range(View):
    low: float
    estimate: float
    high: float


class Estimate(View):
    population: dict[str, int]
    revealing_columns: list[str]
    answers: Range
    cost: Range


class RuleAudit(SessionSummary):
    rule_id: int


class Case(View):
    draw: int | None  # None if it was observed without being drawn
    row: int
    chance: float | None  # that this draw would fall on this case
    predicted: str | None  # withheld until it has a label, so that it can still be labelled blind
    label: str | None
    outcome: str
    answer: int | None = None
    user: str | None = None
    answered_at: datetime | None = None


def estimate_cost(backend: Backend, actor: Actor, spec: AuditSessionSpec) -> Estimate:
    """Saves nothing."""
    actor.require_manager()
    spec, purpose = settle_audit(backend, actor, spec)
    result = purpose.conclude(Situation(purpose.problem, find_observed(spec))).result
    nothing = Range(low=0, estimate=0, high=0)
    forecast = result["forecast"] or {"answers": nothing, "cost": nothing}
    return Estimate(population=result["population"], revealing_columns=result["revealing_columns"], **forecast)


def audit_rule(backend: Backend, actor: Actor, rule_id: int) -> int:
    """Return the id of the rule's audit. If it has none, start one on its receiving pool."""
    if audit_id := find_rule_audit(backend, actor, rule_id):
        return audit_id
    spec = get_inherited_settings(backend, actor, rule_id, get_receiving_pool_id(backend, actor, rule_id))
    # Concurrent calls share this key, and so start one audit. It changes if a manager ends or deletes that audit.
    key = f"audit of rule {rule_id} after {_count_ended_audits(backend)} ended audits"
    return create_idempotently(
        backend, actor, key, (), create=lambda caller: create_session(backend, caller, spec).id, replay=int
    )


def _count_ended_audits(backend: Backend) -> int:
    is_ended_audit = (sessions.c.purpose == "audit") & (sessions.c.stop_reason == Reason.STOPPED_BY_MANAGER)
    with backend.database.read() as connection:
        return connection.execute(select(func.count()).where(is_ended_audit)).scalar_one()


def find_rule_audit(backend: Backend, actor: Actor, rule_id: int) -> int | None:
    """Return the id of the rule's latest audit, running or finished, that no manager has ended."""
    rule_audits = list_rule_audits(backend, actor, rule_id, RECENT).items
    return next((audit.id for audit in rule_audits if audit.stop_reason != Reason.STOPPED_BY_MANAGER), None)


def get_receiving_pool_id(backend: Backend, actor: Actor, rule_id: int) -> int:
    """Return the id of the pool that the rule is meant for. Raises `Invalid` if its session has only counts."""
    source_spec = load_source(backend, actor, rule_id)[1].spec
    if source_spec.receiving.counts is not None:
        raise Invalid(
            "This rule's receiving cases are only counts, so there are none to draw from. "
            "Upload a pool of them, and start the audit from that pool's page."
        )
    return source_spec.receiving.pool_id or source_spec.pool_id


def get_inherited_settings(backend: Backend, actor: Actor, rule_id: int, pool_id: int) -> AuditSessionSpec:
    """Return the settings that an audit of the rule on the pool `pool_id` takes from the rule's session."""
    frozen, source = load_source(backend, actor, rule_id)
    source_spec = source.spec
    spec = AuditSessionSpec(
        purpose="audit",
        name=f"Audit of {source_spec.name[:120]}: {frozen.name[:60]}",
        rule_id=rule_id,
        pool_id=pool_id,
        budget_id=source_spec.budget_id,
        unit=source_spec.unit,
        hold_seconds=source_spec.hold_seconds or 1800,
    )
    current = load_current_purpose(backend, frozen.session_id)
    return spec.model_copy(update=inherit_visibility(load_table(backend, pool_id), spec, source, current))


def list_rule_audits(backend: Backend, actor: Actor, rule_id: int, paging: Paging) -> Page[RuleAudit]:
    """An audit speaks for this one version, and for no later one."""
    get_frozen(backend, actor, rule_id)
    with backend.database.read() as connection:
        statement = _OF_RULES.where(audits.c.rule_id == rule_id, submitted_by(actor))
        return fetch_session_page(connection, actor, statement, RuleAudit, paging)


def list_session_audits(backend: Backend, actor: Actor, session_id: int, paging: Paging) -> Page[RuleAudit]:
    """Of all the versions that were frozen in a rule session."""
    actor.require_manager()
    versions = select(frozen_rules.c.id).where(frozen_rules.c.session_id == session_id)
    with backend.database.read() as connection:
        return fetch_page(connection, _OF_RULES.where(audits.c.rule_id.in_(versions)), RuleAudit, paging)


def get_report(backend: Backend, actor: Actor, session_id: int) -> tuple[Session, list[Case]]:
    """The result and the labels behind it, as of one moment."""
    actor.require_manager()
    catch_up(backend, session_id)
    snapshot, _ = take_snapshot_of(AuditPurpose, backend, session_id)
    session = describe_session(snapshot)
    if session.result_error:
        raise Unavailable(session.result_error)
    return session, _list_cases(backend, snapshot)


def tabulate_cases(backend: Backend, actor: Actor, session_id: int) -> Parts:
    require_results(backend, actor, session_id)
    snapshot, _ = take_snapshot_of(AuditPurpose, backend, session_id)
    cases = [case.model_dump(mode="json") for case in _list_cases(backend, snapshot)]
    return [as_part([pl.Series(name, [case[name] for case in cases]) for name in Case.model_fields])]


def _list_cases(backend: Backend, snapshot: Snapshot) -> list[Case]:
    record, standing = read_record(snapshot.situation()), find_standing(snapshot.answers)
    given = select(answers.c.id.label("answer"), users.c.name.label("user"), answers.c.answered_at).join(users)
    with backend.database.read() as connection:
        found = connection.execute(given.where(answers.c.session_id == snapshot.session.id))
        lines = {line.answer: line._asdict() for line in found}
    cases, chances, labels = [], record.chances.tolist(), record.problem.labels
    for place, row in enumerate(record.rows.tolist()):
        predicted, label = record.predicted[place], record.labels[place]
        said: dict[str, Any] = {"predicted": None, "label": None, "outcome": "out" if label == OUT else "declined"}
        if label >= 0:
            said = {"predicted": labels[predicted], "label": labels[label]}
            said["outcome"] = "right" if label == predicted else "wrong"
        draw, chance = (place + 1, chances[place]) if place < record.draws else (None, None)
        line = lines[standing[row].id] if row in standing else {}
        cases.append(Case(draw=draw, row=row, chance=chance, **said, **line))
    return cases
