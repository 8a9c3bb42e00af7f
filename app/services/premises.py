"""A session's settings: from what is stored to its purpose, and every version that it has had."""

from collections.abc import Iterable
from datetime import datetime
from typing import Annotated, Any

from pydantic import Field, TypeAdapter
from sqlalchemy import Connection, delete, insert, select

from app.errors import Invalid, NotFound, named_in_settings
from app.roles import Role
from app.services.access import IS_KEPT, Actor, fetch, require_session
from app.services.backend import Backend
from app.services.caches import keep_recent
from app.services.families import FittedFamily, RuleTable, load_family
from app.services.fields import View
from app.services.paging import Page, Paging, fetch_page
from app.services.pools import load_table
from app.services.purposes.audit import AuditPurpose, Subject
from app.services.purposes.audit_settings import AuditSessionSpec
from app.services.purposes.base import Purpose, check_observations
from app.services.purposes.fitted import FittedPurpose
from app.services.purposes.rule import RulePurpose
from app.services.purposes.rule_settings import RuleSessionSpec
from app.services.purposes.search import SearchPurpose, with_premeasured
from app.services.purposes.search_settings import SearchSessionSpec
from app.services.purposes.table import TablePurpose
from app.store.database import Record
from app.store.schema import (
    audits,
    frozen_rules,
    premise_versions,
    session_answerers,
    session_specialists,
    sessions,
    users,
)
from app.wording import listed, quoted

type PlannedSpec = RuleSessionSpec | SearchSessionSpec  # these alone make a purpose, while an audit's is stored
type AnySessionSpec = Annotated[RuleSessionSpec | SearchSessionSpec | AuditSessionSpec, Field(discriminator="purpose")]
SESSION_SPEC: TypeAdapter[AnySessionSpec] = TypeAdapter(AnySessionSpec)


class Premises(View):
    version: int
    settings: dict[str, Any]
    user: str
    at: datetime


def settle(
    backend: Backend, spec: PlannedSpec, seed: int, new_family: FittedFamily | None = None
) -> tuple[PlannedSpec, Purpose]:
    """The settings to store, and what they come to. Refuses those that do not fit the pool or the family."""
    with named_in_settings():
        if isinstance(spec, SearchSessionSpec):
            spec = with_premeasured(spec, load_table(backend, spec.pool_id))
        purpose = _build_purpose(backend, spec, seed, new_family)
    check_observations(purpose, spec)
    return spec, purpose


def store_premises(
    connection: Connection, actor: Actor, session: Record, spec: AnySessionSpec, purpose: Purpose, now: datetime
) -> None:
    version = {"session_id": session.id, "version": session.premises_version, "user_id": actor.id, "at": now}
    receiving_pool_id = spec.receiving.pool_id if isinstance(spec, RuleSessionSpec) else None
    connection.execute(
        insert(premise_versions).values(
            **version, settings=spec.model_dump(mode="json"), receiving_pool_id=receiving_pool_id
        )
    )
    connection.execute(delete(session_specialists).where(session_specialists.c.session_id == session.id))
    if named := find_people(connection, spec.specialists).values():
        if clients := [quoted(one.name) for one in named if one.role == Role.CLIENT]:
            raise Invalid(f"{clients[0]} is a client, and cannot answer.", fields=["specialists"])
        connection.execute(
            insert(session_specialists), [{"session_id": session.id, "user_id": one.id} for one in named]
        )
    connection.execute(delete(session_answerers).where(session_answerers.c.session_id == session.id))
    people = purpose.people.items() if isinstance(purpose, RulePurpose) else ()
    if rows := [{"session_id": session.id, "answerer": name, "user_id": id_} for name, ids in people for id_ in ids]:
        connection.execute(insert(session_answerers), rows)
    if isinstance(purpose, AuditPurpose) and session.premises_version == 1:
        if purpose.spec.rule_id:
            _lock_rule_session(connection, purpose.spec.rule_id)
        audited = {"rule_id": purpose.spec.rule_id, "subject": purpose.subject.write()}
        connection.execute(insert(audits).values(session_id=session.id, **audited))


def _lock_rule_session(connection: Connection, rule_id: int) -> None:
    """Lock the session in which a rule was frozen, so that it cannot be deleted before this transaction commits."""
    statement = select(frozen_rules.c.id).join(sessions).where(IS_KEPT).with_for_update(of=sessions, read=True)
    with named_in_settings():
        fetch(connection, statement, "rule", rule_id)


def find_people(connection: Connection, names: Iterable[str]) -> dict[str, Record]:
    if not (wanted := list(dict.fromkeys(names))):
        return {}
    found = {user.name: user for user in connection.execute(select(users).where(users.c.name.in_(wanted)))}
    if unknown := [quoted(name) for name in wanted if name not in found]:
        raise Invalid(f"There is no user {listed(unknown)}.", fields=["specialists"])
    return found


def list_premises(backend: Backend, actor: Actor, session_id: int, paging: Paging) -> Page[Premises]:
    actor.require_manager()
    statement = select(premise_versions, users.c.name.label("user")).join(users)
    with backend.database.read() as connection:
        require_session(connection, session_id, actor)
        return fetch_page(connection, statement.where(premise_versions.c.session_id == session_id), Premises, paging)


def load_current_purpose(backend: Backend, session_id: int) -> Purpose:
    with backend.database.read() as connection:
        session = fetch(connection, select(*sessions.c["id", "premises_version"]).where(IS_KEPT), "session", session_id)
    return load_purpose(backend, session_id, session.premises_version)


@keep_recent(512, lambda purpose: purpose.size)
def load_purpose(backend: Backend, session_id: int, version: int) -> Purpose:
    statement = select(premise_versions.c.settings, sessions.c.seed).join(sessions).where(sessions.c.id == session_id)
    with backend.database.read() as connection:
        stored = connection.execute(statement.where(premise_versions.c.version == version)).first()
        if stored is None:
            raise NotFound(f"There is no session {session_id}.")
        settings, seed = stored
        subject = connection.execute(select(audits.c.subject).where(audits.c.session_id == session_id)).scalar()
    if isinstance(spec := SESSION_SPEC.validate_python(settings), AuditSessionSpec):
        return AuditPurpose(spec, load_table(backend, spec.pool_id), Subject.read(subject or b""))
    return _build_purpose(backend, spec, seed)


def _build_purpose(backend: Backend, spec: PlannedSpec, seed: int, new_family: FittedFamily | None = None) -> Purpose:
    """`new_family` stands in for one that is not stored yet."""
    if isinstance(spec, SearchSessionSpec):
        return SearchPurpose(spec, load_table(backend, spec.pool_id), seed)
    answering = [person for answerer in spec.answerers.values() for person in answerer.people]
    with backend.database.read() as connection:
        people = find_people(connection, [*spec.specialists, *answering])
    outside = [name for name in answering if people[name].role == Role.SPECIALIST and name not in spec.specialists]
    if spec.specialists and outside:
        raise Invalid(f"{quoted(outside[0])} is named in `answerers`, but is not among the session's `specialists`.")
    user_ids = {name: user.id for name, user in people.items()}
    if isinstance(family := new_family or load_family(backend, spec.family_id), RuleTable):
        return TablePurpose(backend, spec, family, user_ids)
    return FittedPurpose(backend, spec, family, user_ids, seed)
