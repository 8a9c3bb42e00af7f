"""Changing a session's settings: a few in any session, and a rule session's premises. Its answers stay."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import select

from app.engine.seam import Reason
from app.engine.search.problem import CHECK
from app.errors import Conflict, Invalid
from app.roles import Role
from app.services.access import Actor, fetch
from app.services.backend import Backend
from app.services.budgets import LimitSpec, invalidate_plans, set_limit, update_limit
from app.services.changes import note_change
from app.services.fields import Label, Spec, Weight, parse
from app.services.paging import Paging
from app.services.premises import list_premises, settle, store_premises
from app.services.purposes.audit import AuditPurpose
from app.services.purposes.fitted import FittedPurpose
from app.services.purposes.rule import RulePurpose
from app.services.purposes.rule_settings import RuleSessionSpec, merge
from app.services.purposes.search import SearchPurpose
from app.services.queries import end, take_turn
from app.services.session_views import Session
from app.services.sessions import chosen_columns, get_session
from app.services.snapshot import SESSIONS, Snapshot, take_snapshot, take_snapshot_of
from app.store.schema import queries, sessions, users
from app.wording import as_typed, counted, listed, quoted

FIXED = (
    "purpose",
    "pool_id",
    "type_column",
    "label_column",
    "budget_id",
    "seed",
    "hidden_columns",
    "observations",
)
UNPLANNED = {"name", "specialists", "desk"}  # no decision rests on these
MOST_LISTED = 20


class NewLabel(Spec):
    label: Label
    error_loss: Weight | None = None  # of any error that involves it, where the session has a matrix


@dataclass(frozen=True)
class Revision:
    version: int
    user: str
    at: datetime
    spec: RuleSessionSpec
    changes: list[tuple[str, str, str]]  # a setting, as it was before, and as it became


def revise_session(
    backend: Backend,
    actor: Actor,
    session_id: int,
    changes: Mapping[str, Any],
    *,
    shown_version: int | None = None,
    budget_limit: LimitSpec | None = None,
) -> Session:
    """A query that someone holds keeps the price and premises that it was issued under.

    A form holds every setting, so it gives its `shown_version`: a stale one would undo someone else's change.
    `budget_limit` is set on the session's budget in the same transaction.
    """
    actor.require_manager()
    before = (snapshot := take_snapshot(backend, session_id)).purpose
    if shown_version not in (None, snapshot.session.premises_version):
        raise Conflict("The premises have changed since this page was opened. Reload it, and make your change again.")
    purpose = (
        apply_changes(backend, snapshot, before, changes)
        if isinstance(before, RulePurpose)
        else _amend(snapshot, changes)
    )
    if not (changed := {name for name, value in purpose.spec if value != getattr(before.spec, name)}):
        if budget_limit:
            set_limit(backend, actor, snapshot.session.budget_id, budget_limit)
        return get_session(backend, actor, session_id)
    spec, replans = purpose.spec, bool(changed - UNPLANNED)
    stale_session_ids: Sequence[int] = ()
    with backend.database.write() as connection:
        now = backend.now()
        take_turn(connection, session_id)
        if replans:
            end(connection, session_id, "withdrawn", now, queries.c.user_id.is_(None))
        session = fetch(connection, SESSIONS, "session", session_id)
        if replans and session.stop_reason == Reason.STOPPED_BY_MANAGER:
            raise Conflict("A manager has ended this session.")
        if session.premises_version != snapshot.session.premises_version:
            raise Conflict("Someone else has just changed the premises. Look at them, and try again.")
        if spec.max_requests is not None and spec.max_requests < (
            taken := session.requests_used + session.requests_open
        ):
            raise Conflict(
                f"max_requests cannot go below the {counted(taken, 'request')} already answered or out.",
                fields=["max_requests"],
            )
        # An audit's draws, a search's place and the cases taken from a stream cannot be chosen again.
        forgets = replans and isinstance(spec, RuleSessionSpec) and not spec.stream
        take_turn(
            connection,
            session_id,
            **chosen_columns(spec),
            premises_version=session.premises_version + 1,
            decided_revision=-1 if replans else session.decided_revision,
            memo={} if forgets else session.memo,
        )
        store_premises(
            connection, actor, fetch(connection, select(sessions), "session", session_id), spec, purpose, now
        )
        action = f"changed {', '.join(sorted(changed))}, making version {session.premises_version + 1} of its settings"
        note_change(connection, actor, now, "session", session_id, action)
        if "specialists" in changed and spec.specialists:
            outside = select(users.c.id).where(users.c.role == Role.SPECIALIST, users.c.name.not_in(spec.specialists))
            end(connection, session_id, "expired", now, queries.c.user_id.in_(outside))
            take_turn(connection, session_id, decided_revision=-1)
        if budget_limit:
            _, stale_session_ids = update_limit(connection, actor, session.budget_id, budget_limit, now)
    invalidate_plans(backend, stale_session_ids)
    return get_session(backend, actor, session_id)


def adopt_observed_delays(backend: Backend, actor: Actor, session_id: int) -> Session:
    actor.require_manager()
    snapshot, purpose = take_snapshot_of(RulePurpose, backend, session_id)
    described = purpose.describe_answerers(snapshot.answers)
    if not (observed := {one["name"]: one["observed_delay_seconds"] for one in described if one["answers"]}):
        raise Conflict("No answer has come back yet, so no delay has been observed.")
    delays = {name: {"delay_seconds": round(delay, 3)} for name, delay in observed.items()}
    return revise_session(backend, actor, session_id, {**delays.pop(None, {}), "answerers": delays})


def add_label(backend: Backend, actor: Actor, session_id: int, new: NewLabel) -> Session:
    """Sent twice, it adds the label once."""
    actor.require_manager()
    snapshot, purpose = take_snapshot_of(FittedPurpose, backend, session_id)
    spec, labels = purpose.spec, purpose.problem.labels
    if new.label in labels:
        return get_session(backend, actor, session_id)

    def widen(loss: object) -> object:
        if not isinstance(loss, dict):
            return loss
        if new.error_loss is None:
            raise Invalid(
                "The session has a matrix of losses, so say what an error on the new label costs (`error_loss`)."
            )
        return {label: {new.label: new.error_loss} for label in labels} | {
            new.label: dict.fromkeys(labels, new.error_loss)
        }

    changes = {
        "added_labels": [*spec.added_labels, new.label],
        "predictions": spec.predictions and [*spec.predictions, new.label],
        "error_loss": widen(spec.error_loss),
        "error_loss_by_type": {type_: widen(loss) for type_, loss in spec.error_loss_by_type.items()},
    }
    return revise_session(backend, actor, session_id, changes, shown_version=snapshot.session.premises_version)


def apply_changes(backend: Backend, snapshot: Snapshot, before: RulePurpose, changes: Mapping[str, Any]) -> RulePurpose:
    """Every answer, and every query that may yet be answered, must still make sense afterwards."""
    old = before.spec
    if unknown := [quoted(name) for name in changes if name not in RuleSessionSpec.model_fields]:
        raise Invalid(f"A rule session has no setting {listed(unknown)}.")
    spec = parse(RuleSessionSpec, merge(old.model_dump(mode="json"), changes))
    if spec == old:
        return before
    if fixed := [f"`{name}`" for name in FIXED if getattr(spec, name) != getattr(old, name)]:
        raise Invalid(f"{listed(fixed)} cannot change once a session has started.")
    if bool(spec.stream) != bool(old.stream):
        raise Invalid("A session cannot change between a pool and a `stream`.")
    if gone := [quoted(name) for name in old.answerers if name not in spec.answerers]:
        raise Invalid(f"The answerer {listed(gone)} must stay, to account for past queries. Set `available` to false.")
    purpose = settle(backend, spec, snapshot.session.seed)[1]
    assert isinstance(purpose, RulePurpose)
    if purpose.kind != before.kind:
        raise Invalid(f"A session on a {before.kind} family cannot change to a {purpose.kind} family.")
    if spec.stream and purpose.columns_read != before.columns_read:
        raise Invalid("A stream's family must keep its columns, since the cases that have arrived may have no others.")
    for noun in "labels", "types":
        kept = set(getattr(purpose.problem, noun))
        if gone := [quoted(name) for name in getattr(before.problem, noun) if name not in kept]:
            raise Invalid(f"A revised family must keep the {noun} of the one before, and this lacks {listed(gone)}.")
    return purpose


def _amend(snapshot: Snapshot, changes: Mapping[str, Any]) -> AuditPurpose | SearchPurpose:
    before = snapshot.purpose
    if fixed := [quoted(name) for name in changes if name not in {*UNPLANNED, "max_requests"}]:
        raise Invalid(
            f"{listed(fixed)} cannot change in a search or an audit. "
            "Only `name`, `specialists`, `desk` and `max_requests` can."
        )
    settings = merge(before.spec.model_dump(mode="json"), changes)
    if isinstance(before, AuditPurpose):
        return AuditPurpose(parse(type(before.spec), settings), before.table, before.subject)
    assert isinstance(before, SearchPurpose)
    spec = parse(type(before.spec), settings)
    # A holdout cannot go back to studying once it has begun its checks, so further answers are further checks.
    if spec.holdout and CHECK in {one.phase for one in snapshot.answers} | {one.phase for one in snapshot.held}:
        more = spec.max_requests - before.spec.max_requests
        spec = parse(type(spec), settings | {"check": before.problem.check + more}) if more else spec
    return SearchPurpose(spec, before.table, snapshot.session.seed)


def list_revisions(backend: Backend, actor: Actor, session_id: int) -> list[Revision]:
    """The latest versions, newest first."""
    actor.require_manager()
    take_snapshot_of(RulePurpose, backend, session_id)
    versions = list_premises(backend, actor, session_id, Paging(limit=MOST_LISTED + 1, newest_first=True)).items
    revisions = []
    for version, earlier in zip(versions[:MOST_LISTED], [*versions[1:], versions[-1]], strict=False):
        spec, old = (parse(RuleSessionSpec, one.settings) for one in (version, earlier))
        changes = list(_differences("", old.model_dump(), spec.model_dump()))
        revisions.append(Revision(version.version, version.user, version.at, spec, changes))
    return revisions


def _differences(path: str, before: Any, after: Any) -> Iterator[tuple[str, str, str]]:
    if isinstance(after, dict) and isinstance(before, dict | None):
        before = before or {}
        for key in {**before, **after}:
            yield from _differences(f"{path}.{key}".lstrip("."), before.get(key), after.get(key))
    elif before != after:
        was, became = ("none" if value is None else as_typed(value)[:60] for value in (before, after))
        yield path, was, became
