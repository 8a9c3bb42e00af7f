"""Starting, reading and cancelling rehearsals, and going on from one to a live session."""

from collections import Counter, defaultdict
from datetime import datetime
from itertools import product
from typing import Any, Literal

import polars as pl
from pydantic import Field, computed_field
from sqlalchemy import delete, func, insert, select

from app.engine.rehearsal.buying import Trial
from app.errors import Conflict, Invalid, named_in_settings
from app.services.access import Actor, fetch
from app.services.backend import Backend
from app.services.budgets import BudgetSpec
from app.services.changes import note_change
from app.services.families import FittedSpec, build_unsaved_family, ensure_family
from app.services.fields import Id, Name, Spec, View
from app.services.idempotency import remember
from app.services.paging import Named, Page, Paging, fetch_page
from app.services.pools import load_table
from app.services.purposes.base import Requests
from app.services.rehearsals.queue import halt
from app.services.rehearsals.settings import RehearsalSpec
from app.services.rehearsals.staging import settle_rehearsal
from app.services.rehearsals.standings import USUAL_WIN, Result, summarise
from app.services.session_views import Session
from app.services.sessions import create_session
from app.store.schema import rehearsal_runs, rehearsals
from app.tables.writing import Parts

DEFAULT_UNIT = "units"

_done = select(func.count(rehearsal_runs.c.seconds)).where(rehearsal_runs.c.rehearsal_id == rehearsals.c.id)
_SUMMARIES = select(*(c for c in rehearsals.c if c.name != "settings"), _done.scalar_subquery().label("done"))
_WHOLE = _SUMMARIES.add_columns(rehearsals.c.settings)


class RehearsalSummary(View):
    id: int
    name: str
    purpose: str
    pool_id: int
    done: int
    total: int
    error: str | None
    created_at: datetime
    halted: Literal["cancelled", "failed"] | None = Field(exclude=True)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def status(self) -> Literal["running", "done", "cancelled", "failed"]:
        return self.halted or ("done" if self.done == self.total else "running")


class Rehearsal(RehearsalSummary):
    settings: dict[str, Any]
    seconds: dict[str, float]  # of processor time, by strategy
    result: Result | None


class RehearsalFilter(Named):
    purpose: Literal["rule", "search", "audit"] | None = None
    pool_id: Id | None = None


class LiveSpec(Spec):
    """What is left out is as it was rehearsed."""

    strategy: Name
    name: Name | None = None
    pool_id: Id | None = None
    budget_id: Id | None = None
    max_requests: Requests | None = None
    check: Requests | None = None


def create_rehearsal(
    backend: Backend, actor: Actor, spec: RehearsalSpec, *, new_family: FittedSpec | None = None
) -> Rehearsal:
    """Queue a rehearsal's runs. `new_family` replaces the session's `family_id`, and is stored in its transaction."""
    actor.require_manager()
    spec = settle_rehearsal(backend, actor, spec, build_unsaved_family(new_family))
    runs = list(product(range(spec.seed, spec.seed + spec.runs), spec.strategies or ()))
    with backend.database.write() as connection:
        settings = spec.model_dump(mode="json")
        if new_family:
            settings["session"]["family_id"] = ensure_family(connection, actor, new_family, backend.now())
        statement = insert(rehearsals).values(
            **spec.session.model_dump(include={"name", "purpose", "pool_id"}),
            created_by=actor.id,
            created_at=backend.now(),
            settings=settings,
            total=len(runs),
        )
        rehearsal_id = connection.execute(statement.returning(rehearsals.c.id)).scalar_one()
        remember(connection, actor, rehearsal_id, backend.now())
        note_change(connection, actor, backend.now(), "rehearsal", rehearsal_id, "created it")
        jobs = [{"place": place, "seed": seed, "strategy": strategy} for place, (seed, strategy) in enumerate(runs)]
        connection.execute(insert(rehearsal_runs).values(rehearsal_id=rehearsal_id, attempts=0), jobs)
    return get_rehearsal(backend, actor, rehearsal_id)


def get_rehearsal(backend: Backend, actor: Actor, rehearsal_id: int, win: float = USUAL_WIN) -> Rehearsal:
    """It has a result once it has ended."""
    actor.require_manager()
    with backend.database.read() as connection:
        stored = fetch(connection, _WHOLE, "rehearsal", rehearsal_id)
        has_ended = RehearsalSummary.model_validate(stored).status != "running"
        of_it = select(rehearsal_runs).where(rehearsal_runs.c.rehearsal_id == rehearsal_id)
        runs = connection.execute(of_it).all() if has_ended else []
    trials, seconds = defaultdict[str, dict[int, Trial]](dict), Counter[str]()
    for run in runs:
        trials[run.strategy][run.seed] = Trial(**run.result)
        seconds[run.strategy] += run.seconds
    result = summarise(RehearsalSpec.model_validate(stored.settings), trials, win) if runs else None
    return Rehearsal(**stored._asdict(), seconds=seconds, result=result)


def list_rehearsals(backend: Backend, actor: Actor, paging: Paging) -> Page[RehearsalSummary]:
    actor.require_manager()
    with backend.database.read() as connection:
        return fetch_page(connection, _SUMMARIES, RehearsalSummary, paging)


def cancel_rehearsal(backend: Backend, actor: Actor, rehearsal_id: int) -> Rehearsal:
    actor.require_manager()
    with backend.database.write() as connection:
        if halt(connection, rehearsal_id, halted="cancelled"):
            note_change(connection, actor, backend.now(), "rehearsal", rehearsal_id, "cancelled it")
    return get_rehearsal(backend, actor, rehearsal_id)


def delete_rehearsal(backend: Backend, actor: Actor, rehearsal_id: int) -> None:
    actor.require_manager()
    with backend.database.write() as connection:
        note_change(connection, actor, backend.now(), "rehearsal", rehearsal_id, "deleted it")
        connection.execute(delete(rehearsal_runs).where(rehearsal_runs.c.rehearsal_id == rehearsal_id))
        connection.execute(delete(rehearsals).where(rehearsals.c.id == rehearsal_id))


def tabulate_runs(rehearsal: Rehearsal) -> Parts:
    """A row for each run, or in a sweep for each strategy and pair."""
    if rehearsal.result is None:
        raise Conflict(f"The rehearsal has no result: it is {rehearsal.status}.")
    rows: list[dict[str, Any]] = []
    for standing in rehearsal.result.standings:
        own = standing.model_dump(include={"strategy", "rank"})
        if standing.sweep:
            for pair in standing.sweep.pairs:
                wins = {f"{name}_win": value for name, value in pair.win}
                rows.append({"strategy": standing.strategy, "budget": pair.budget, "check": pair.check} | wins)
        else:
            for run in standing.runs:
                recall = {f"recall {label}": share for label, share in run.recall.items()}
                rows.append(own | {"seed": run.seed, "stop": run.stop} | run.figures | recall)
    return [pl.DataFrame(rows, infer_schema_length=None)]


def go_live(backend: Backend, actor: Actor, rehearsal_id: int, live: LiveSpec) -> Session:
    """Start a session as rehearsed. Its concealed columns stay concealed, and its `money` becomes a new budget."""
    actor.require_manager()
    with backend.database.read() as connection:
        spec = RehearsalSpec.model_validate(fetch(connection, _WHOLE, "rehearsal", rehearsal_id).settings)
    if live.check is not None and spec.session.purpose != "search":
        raise Invalid("Only a search has checks.")
    # A budget that is given as null is none.
    changes = live.model_dump(exclude_none=True) | live.model_dump(include={"budget_id"}, exclude_unset=True)
    session = spec.session_for(**changes)
    with named_in_settings():
        present = load_table(backend, session.pool_id).cells.columns
    hidden_names = [name for name in session.hidden_columns if name in present]
    omitted_names = [name for name in session.desk.omitted_columns if name in present]
    desk = session.desk.model_copy(update={"omitted_columns": omitted_names})
    session = session.model_copy(update={"hidden_columns": hidden_names, "desk": desk})
    new_budget = None
    if spec.money is not None and session.budget_id is None and "budget_id" not in changes:
        new_budget = BudgetSpec(name=session.name, unit=session.unit or DEFAULT_UNIT, limit=spec.money)
    return create_session(backend, actor, session, new_budget=new_budget)
