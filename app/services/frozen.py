"""Versions of a session's rule, kept under a name. Later answers do not change them."""

from datetime import datetime
from itertools import chain, count

from sqlalchemy import insert, select
from sqlalchemy.exc import IntegrityError

from app.errors import Conflict
from app.portable.files import read_rule, write_rule
from app.portable.rule import Rule
from app.services.access import Actor, fetch, require_results, submitted_by
from app.services.answer_log import lock_answers
from app.services.backend import Backend
from app.services.caches import keep_recent
from app.services.changes import note_change
from app.services.fields import Name, Spec, View
from app.services.idempotency import remember
from app.services.paging import RECENT, Page, Paging, fetch_page
from app.services.purposes.rule import RulePurpose
from app.services.snapshot import take_snapshot_of
from app.store.schema import frozen_rules, sessions
from app.wording import counted, quoted

_RULES = select(*(column for column in frozen_rules.c if column.name != "file"))


class FreezeSpec(Spec):
    name: Name


class FrozenRule(View):
    id: int
    name: str
    session_id: int
    revision: int  # answers, observations and corrections by then
    premises_version: int
    expected_loss: float
    created_at: datetime


class NamedRule(FrozenRule):
    session: str


def freeze(backend: Backend, actor: Actor, session_id: int, spec: FreezeSpec) -> FrozenRule:
    actor.require_manager()
    snapshot, purpose = take_snapshot_of(RulePurpose, backend, session_id)
    statement = insert(frozen_rules).values(
        name=spec.name,
        created_by=actor.id,
        created_at=backend.now(),
        session_id=session_id,
        revision=snapshot.session.revision,
        premises_version=snapshot.session.premises_version,
        file=write_rule(purpose.require_rule(snapshot.answers)),
        expected_loss=purpose.estimate_rule_loss(snapshot.situation()),
    )
    try:
        with backend.database.write() as connection:
            lock_answers(connection, session_id)  # or the session could be deleted first, leaving the rule behind
            rule = FrozenRule.model_validate(connection.execute(statement.returning(*_RULES.selected_columns)).one())
            remember(connection, actor, rule.id, backend.now())
            note_change(connection, actor, backend.now(), "session", session_id, f"froze the rule {quoted(spec.name)}")
            return rule
    except IntegrityError as error:
        raise Conflict(f"This session already has a version named {quoted(spec.name)}.") from error


def ensure_frozen(backend: Backend, actor: Actor, session_id: int) -> int:
    """The id of a version that is the rule as it stands."""
    actor.require_manager()
    session = take_snapshot_of(RulePurpose, backend, session_id)[0].session
    versions = list_frozen(backend, actor, session_id, RECENT).items
    for version in versions:
        if (version.revision, version.premises_version) == (session.revision, session.premises_version):
            return version.id
    first, taken = f"After {counted(session.requests_used, 'answer')}", {version.name for version in versions}
    names = chain([first], (f"{first} ({number})" for number in count(2)))
    return freeze(backend, actor, session_id, FreezeSpec(name=next(name for name in names if name not in taken))).id


def list_frozen(backend: Backend, actor: Actor, session_id: int, paging: Paging) -> Page[FrozenRule]:
    require_results(backend, actor, session_id)
    with backend.database.read() as connection:
        return fetch_page(connection, _RULES.where(frozen_rules.c.session_id == session_id), FrozenRule, paging)


def list_all_frozen(backend: Backend, actor: Actor, paging: Paging) -> Page[NamedRule]:
    actor.require_manager()
    statement = _RULES.add_columns(sessions.c.name.label("session")).join(sessions)
    with backend.database.read() as connection:
        return fetch_page(connection, statement, NamedRule, paging)


def get_frozen(backend: Backend, actor: Actor, rule_id: int) -> FrozenRule:
    with backend.database.read() as connection:
        return FrozenRule.model_validate(
            fetch(connection, _RULES.join(sessions).where(submitted_by(actor)), "rule", rule_id)
        )


def export(backend: Backend, actor: Actor, rule_id: int) -> bytes:
    get_frozen(backend, actor, rule_id)
    return _read_file(backend, rule_id)


def get_rule(backend: Backend, actor: Actor, rule_id: int) -> Rule:
    get_frozen(backend, actor, rule_id)  # a cached rule may have been deleted
    return _load(backend, rule_id)[0]


@keep_recent(64, lambda found: 6 * found[1])
def _load(backend: Backend, rule_id: int) -> tuple[Rule, int]:
    return read_rule(file := _read_file(backend, rule_id)), len(file)


def _read_file(backend: Backend, rule_id: int) -> bytes:
    with backend.database.read() as connection:
        return bytes(fetch(connection, select(*frozen_rules.c["id", "file"]), "rule", rule_id).file)
