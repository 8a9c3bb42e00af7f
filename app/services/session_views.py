"""A session as the API and the pages present it."""

import logging
from dataclasses import replace
from datetime import datetime
from typing import Any, Literal

from pydantic import Field, computed_field
from sqlalchemy import Connection, Select

from app.engine.seam import Plain, Reason
from app.services.access import Actor
from app.services.fields import Amount, View
from app.services.paging import Page, Paging, fetch_page_as
from app.services.planning_failures import PlanningFailure, describe_exception
from app.services.purposes.base import Outcome
from app.services.snapshot import Snapshot
from app.store.database import OUTAGES
from app.wording import amount, counted

log = logging.getLogger(__name__)


class Stopped(View):
    reason: Reason
    detail: str
    figures: dict[str, Any] = {}


class SessionSummary(View):
    id: int
    name: str
    purpose: str
    strategy: str
    pool_id: int
    family_id: int | None
    budget_id: int | None
    seed: int
    premises_version: int
    max_requests: int | None
    requests_used: int
    spent: Amount
    reserved: Amount
    unit: str
    created_at: datetime
    failure: PlanningFailure | None
    stored_why: str = Field(validation_alias="why", exclude=True)
    stop_reason: Reason | None = Field(exclude=True)
    shelved: str | None = Field(exclude=True)
    figures: dict[str, Any] = Field(exclude=True)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def why(self) -> str:
        """The reason for the last decision."""
        if self.stop_reason != Reason.STOPPED_BY_MANAGER:
            return self.stored_why
        # A late answer can be charged after the end, so the totals are not stored in the sentence.
        totals = f"{counted(self.requests_used, 'answer')} for {amount(self.spent, self.unit)}"
        return f"{self.stored_why} It bought {totals}."

    @computed_field  # type: ignore[prop-decorator]
    @property
    def status(self) -> Literal["running", "paused", "stopped", "failed"]:
        if self.failure and not self.shelved:
            return "failed"
        return "stopped" if self.stop_reason else "paused" if self.shelved else "running"

    @property
    def state(self) -> str:
        """The value by which the list of sessions filters it."""
        return self.shelved or ("failed" if self.failure else self.stop_reason or "running")

    @computed_field  # type: ignore[prop-decorator]
    @property
    def archived(self) -> bool:
        return self.shelved == "archived"

    @computed_field  # type: ignore[prop-decorator]
    @property
    def stop(self) -> Stopped | None:
        if self.stop_reason is None or self.status == "failed":
            return None
        figures = {name: value for name, value in self.figures.items() if name != "plan"}
        return Stopped(reason=self.stop_reason, detail=self.why, figures=figures)


class Plan(View):
    total: float
    lower_bound: float
    exact: bool


class Session(SessionSummary):
    deadline: datetime | None
    arrivals: int | None  # so far, in a stream
    expected_loss: float | None
    plan: Plan | None
    result: dict[str, Any]
    result_error: str | None
    """Set if `result` could not be computed from every answer. It is then an earlier result, or empty."""
    labels: list[str] | None = None
    goals: list[dict[str, Any]] | None = None


def describe_session(snapshot: Snapshot) -> Session:
    session, purpose = snapshot.session, snapshot.purpose
    outcome, result_error = _compute_outcome(snapshot)
    derived = {
        "plan": session.figures.get("plan"),
        "deadline": purpose.deadline,
        "arrivals": session.arrivals if getattr(purpose.problem, "stream", None) else None,
        "result_error": result_error,
    }
    return Session.model_validate({**session._asdict(), **purpose.wanted, **vars(outcome), **derived})


def _compute_outcome(snapshot: Snapshot) -> tuple[Outcome, str | None]:
    """Return the session's result, with an error message if it had to fall back to the last decision's answers."""
    session, strategy_input = snapshot.session, snapshot.situation()
    new_count = min(max(1, session.revision - session.decided_revision), len(strategy_input.answers))
    cause = None
    for omitted_count in dict.fromkeys((0, new_count)):
        answers = strategy_input.answers[: len(strategy_input.answers) - omitted_count]
        try:
            outcome = snapshot.purpose.conclude(replace(strategy_input, answers=answers))
        except OUTAGES:
            raise
        except Exception as error:
            log.exception("The result of session %s could not be computed", session.id)
            cause = cause or describe_exception(error)
        else:
            return outcome, cause and f"The result leaves out the latest {counted(omitted_count, 'answer')}. {cause}"
    return Outcome({}, goals=snapshot.purpose.wanted.get("goals")), f"The result could not be computed. {cause}"


def redact_balance(why: str, figures: Plain) -> str:
    """Return a decision's explanation for clients. A stop for lack of money states the balance, and is replaced."""
    return "The budget has too little left." if figures.get("resource") == "money" else why


def redact_session[ViewT: SessionSummary](actor: Actor, session: ViewT) -> ViewT:
    """Return `session` without its budget's balance, unless `actor` is a manager."""
    if actor.manages:
        return session
    return session.model_copy(update={"stored_why": redact_balance(session.stored_why, session.figures)})


def fetch_session_page[ViewT: SessionSummary](
    connection: Connection, actor: Actor, statement: Select[*tuple[Any, ...]], view: type[ViewT], paging: Paging
) -> Page[ViewT]:
    """Return a page of the sessions that `statement` selects, redacted for `actor`."""
    return fetch_page_as(connection, statement, lambda row: redact_session(actor, view.model_validate(row)), paging)
