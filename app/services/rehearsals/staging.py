"""From a rehearsal's settings to its runs. Each is set up as a live session with that strategy and seed would be."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from typing import Any

from app.engine.rehearsal.audit import rehearse_audit
from app.engine.rehearsal.buying import Trial
from app.engine.rehearsal.rule import rehearse_fitted, rehearse_table
from app.engine.rehearsal.search import KnownGoals, rehearse_search, sweep
from app.engine.seam import Resources, Situation, Stop
from app.errors import Invalid, named_in_settings
from app.services.access import Actor
from app.services.audit_subjects import settle_audit
from app.services.backend import Backend
from app.services.budgets import get_budget
from app.services.families import FittedFamily, get_family
from app.services.pools import load_table
from app.services.premises import settle
from app.services.purposes.audit_settings import AuditSessionSpec
from app.services.purposes.base import Purpose, seconds_left
from app.services.purposes.fitted import FittedPurpose
from app.services.purposes.rule_settings import RuleSessionSpec
from app.services.purposes.search import SearchPurpose
from app.services.purposes.search_settings import SearchSessionSpec
from app.services.rehearsals.known import read_goals, read_truth
from app.services.rehearsals.settings import BASELINE, MOST_ANSWERS, USUAL_STRATEGIES, RehearsalSpec
from app.services.sessions import settle_session


@dataclass(frozen=True)
class Stage:
    backend: Backend
    actor: Actor
    spec: RehearsalSpec
    at: datetime  # when every run starts, as far as a deadline goes
    new_family: FittedFamily | None = None  # replaces the session's `family_id` until the family is stored

    def prepare(self, strategy: str, seed: int) -> Callable[[], Trial]:
        """Refuses settings that do not fit the pool, and otherwise returns the run."""
        spec, session = self.spec, self.spec.session_for(strategy)
        most = MOST_ANSWERS[session.purpose]
        if isinstance(session, SearchSessionSpec):
            search = SearchPurpose(session, load_table(self.backend, session.pool_id), seed)
            return partial(self._search, search, self._start(search, seed), read_goals(session, search))
        if isinstance(session, AuditSessionSpec):
            # No specialist sees a simulated case, so the detection of revealing columns is skipped.
            session = session.model_copy(update={"revealing_columns": session.revealing_columns or []})
            audit = settle_audit(self.backend, self.actor, session)[1]
            truth = read_truth(spec.truth_column, audit)
            return partial(rehearse_audit, audit.strategy, self._start(audit, seed), truth, most)
        rule = settle(self.backend, session, seed, self.new_family)[1]
        if not isinstance(rule, FittedPurpose):
            return partial(rehearse_table, rule.strategy, self._start(rule, seed), most)
        truth, holdout = read_truth(spec.truth_column, rule), spec.protocol == "holdout"
        if holdout and len(truth) < 2:
            raise Invalid("A holdout needs at least two rows.")
        return partial(rehearse_fitted, rule.strategy, self._start(rule, seed), truth, most, holdout=holdout)

    def require_affordable_answer(self) -> None:
        """Raise `Invalid` if the limits stop the baseline before its first answer, which leaves nothing to compare."""
        spec = self.spec
        if spec.money is None and spec.session.max_requests is None:
            return
        session = spec.session_for(BASELINE)
        purpose = settle_session(self.backend, self.actor, session, spec.seed, self.new_family)[1]
        decision = purpose.strategy(self._start(purpose, spec.seed))
        if isinstance(decision, Stop) and decision.figures.get("resource") in ("money", "requests"):
            raise Invalid(
                f"The limits allow no answer, so there is nothing to compare. {decision.why}",
                fields=["limit" if decision.figures["resource"] == "money" else "max_requests"],
            )

    def _start(self, purpose: Purpose, seed: int) -> Situation[Any]:
        left = Resources(self.spec.session.max_requests, self.spec.money, seconds=seconds_left(purpose, self.at))
        return Situation(purpose.problem, left=left, seed=seed)

    def _search(self, purpose: SearchPurpose, start: Situation[Any], known: KnownGoals) -> Trial:
        trial = rehearse_search(purpose.strategy, start, known)
        if (grid := self.spec.sweep) is None:
            return trial
        return replace(trial, sweep=sweep(purpose.strategy, start, known, grid.budgets, grid.checks))


def settle_rehearsal(
    backend: Backend, actor: Actor, spec: RehearsalSpec, new_family: FittedFamily | None
) -> RehearsalSpec:
    """The settings to store, with every default filled in. Each strategy has been set up once."""
    session = spec.session
    with named_in_settings():
        kind: str = session.purpose
        if session.purpose == "rule":
            kind = (new_family or get_family(backend, actor, session.family_id)).kind
        money = get_budget(backend, actor, session.budget_id).left if session.budget_id else None
        changes = {"protocol": _choose_protocol(spec, kind), "money": money if spec.money is None else spec.money}
        stage = Stage(backend, actor, spec.model_copy(update=changes), backend.now(), new_family)
        strategies = list(dict.fromkeys([*(spec.strategies or [session.strategy]), BASELINE]))
        for strategy in strategies:
            stage.prepare(strategy, spec.seed)
        stage.require_affordable_answer()
    for strategy in (one for one in USUAL_STRATEGIES[kind] if not spec.strategies and one not in strategies):
        with suppress(Invalid):  # such as a fixed sample that the limits are too small for
            stage.prepare(strategy, spec.seed)
            strategies.insert(-1, strategy)
    return stage.spec.model_copy(update={"strategies": strategies})


def _choose_protocol(spec: RehearsalSpec, kind: str) -> str | None:
    session = spec.session
    if isinstance(session, SearchSessionSpec):
        return spec.protocol or ("holdout" if session.holdout or spec.sweep else "pool")
    if kind == "table" and spec.truth_column is not None:
        raise Invalid("A table family is rehearsed on rules drawn from its prior, so it takes no `truth_column`.")
    if kind == "table" or not isinstance(session, RuleSessionSpec):
        if spec.protocol:
            raise Invalid("Only a search, candidates and a learned family have a `protocol`.")
        return None
    if spec.protocol == "pool" and session.receiving.pool_id:
        raise Invalid("The rule is for another pool, whose labels are unknown. Use the protocol `holdout`.")
    return spec.protocol or ("pool" if session.receives_pool else "holdout")
