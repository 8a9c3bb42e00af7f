"""The spend dashboard. It reads running totals and a few dozen entries, however long the ledger is."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from itertools import starmap
from typing import Any, NamedTuple

from sqlalchemy import Connection, Select, bindparam, func, select

from app.services.access import Actor, fetch
from app.services.backend import Backend
from app.services.budgets import Budget
from app.services.fields import View
from app.services.paging import Page, Paging, fetch_page
from app.services.sessions import STATE
from app.store.schema import budgets, decisions, efforts, ledger, sessions, users

CURVE_POINTS, MOST_LOSS_POINTS, MOST_NAMED = 48, 200, 500
MOST_REPORTS, MOST_UNBUDGETED = 2, 10

SPENDS = select(
    *sessions.c["id", "name", "purpose", "budget_id", "spent", "reserved", "requests_used", "prospect", "figures"],
    STATE.label("state"),
).order_by(sessions.c.spent.desc(), sessions.c.id.desc())
_OF_BUDGET = select(ledger.c.id).where(ledger.c.budget_id == bindparam("budget"))
_FIRST_AND_LAST = select(
    *(_OF_BUDGET.order_by(order).limit(1).scalar_subquery() for order in (ledger.c.id, ledger.c.id.desc()))
)
_LATEST_BY = (
    _OF_BUDGET.where(ledger.c.id <= bindparam(f"by_{n}")).order_by(ledger.c.id.desc()) for n in range(CURVE_POINTS)
)
_CURVE = (
    select(*ledger.c["at", "budget_spent"])
    .where(ledger.c.id.in_([one.limit(1).correlate(None).scalar_subquery() for one in _LATEST_BY]))
    .order_by(ledger.c.id)
)

_LATEST_ENTRY = select(func.max(ledger.c.id)).where(ledger.c.budget_id == budgets.c.id).scalar_subquery()
_LAST_MOVED = select(budgets).order_by(_LATEST_ENTRY.desc()).limit(MOST_REPORTS)


class Foreseen(View):
    first_loss: float | None = None
    baseline_loss: float | None = None  # with no answers, as estimated now
    loss: float | None = None
    forecast: float | None = None  # the spend in all, at the stop
    at_most: bool = False


class SessionSpend(View):
    id: int
    name: str
    purpose: str
    state: str
    figures: dict[str, Any]
    budget_id: int | None
    spent: Decimal
    reserved: Decimal
    requests_used: int
    prospect: Foreseen

    @property
    def planned_spend(self) -> float:
        """The further spend that the last decision forecast, including reservations and ignoring the budget."""
        forecast = (self.prospect.forecast or 0) - float(self.spent) if self.state == "running" else 0
        return max(forecast, float(self.reserved))

    def forecast_spend(self, budget: Budget | None) -> float:
        """Return `planned_spend`, capped at what `budget` allows."""
        return min(self.planned_spend, float(budget.left + self.reserved)) if budget else self.planned_spend

    @property
    def hedge(self) -> str:
        """A search cannot pass its bound. A table family's bounds only the mean, which one run can exceed."""
        return "about" if not self.prospect.at_most else "at most" if self.purpose == "search" else "on average at most"

    @property
    def loss_without_answers(self) -> float | None:
        """The expected loss with no answers."""
        return self.prospect.first_loss if self.prospect.baseline_loss is None else self.prospect.baseline_loss

    @property
    def saved(self) -> float | None:
        """The expected loss with no answers, less the expected loss now."""
        return (
            None
            if self.loss_without_answers is None or self.prospect.loss is None
            else self.loss_without_answers - self.prospect.loss
        )


class Effort(View):
    user_id: int
    name: str
    answers: int
    spent: Decimal | None = None  # only within one budget
    queue_seconds: float  # means
    delay_seconds: float
    working_seconds: float | None


class LossPoint(NamedTuple):
    answers: int
    spent: Decimal
    loss: float


@dataclass(frozen=True)
class Report:
    budget: Budget
    curve: list[tuple[datetime, Decimal]]  # the spend so far, at some of its entries
    sessions: list[SessionSpend]  # dearest first
    people: list[Effort]

    @property
    def forecast(self) -> float:
        planned_total = float(self.budget.spent) + sum(session.planned_spend for session in self.sessions)
        return min(planned_total, float(self.budget.limit))

    @property
    def is_bound(self) -> bool:
        return self.forecast == float(self.budget.limit) or all(
            one.hedge == "at most" for one in self.sessions if one.state == "running"
        )


@dataclass(frozen=True)
class Overview:
    budgets: Page[Budget]
    reports: list[Report]  # of those that have moved last
    unbudgeted: list[SessionSpend]
    people: list[Effort]
    states: dict[str, int]


def get_overview(backend: Backend, actor: Actor, paging: Paging) -> Overview:
    actor.require_manager()
    in_view = STATE.not_in(["archived", "deleted"])
    unbudgeted = SPENDS.where(sessions.c.budget_id.is_(None), in_view).order_by(None).order_by(sessions.c.id.desc())
    with backend.database.read() as connection:
        page = fetch_page(connection, select(budgets), Budget, paging)
        states = Counter(connection.scalars(select(STATE).where(in_view)))
        return Overview(
            page,
            _report_on(connection, list(map(Budget.model_validate, connection.execute(_LAST_MOVED)))),
            list(map(SessionSpend.model_validate, connection.execute(unbudgeted.limit(MOST_UNBUDGETED)))),
            list(map(Effort.model_validate, connection.execute(_efforts()))),
            dict(states.most_common()),
        )


def get_report(backend: Backend, actor: Actor, budget_id: int) -> Report:
    actor.require_manager()
    with backend.database.read() as connection:
        budget = Budget.model_validate(fetch(connection, select(budgets), "budget", budget_id))
        return _report_on(connection, [budget])[0]


def get_course(
    backend: Backend, actor: Actor, session_id: int, expected_loss: float | None
) -> tuple[SessionSpend, list[LossPoint]]:
    """Return a session's spend, and its expected loss at some of its decisions followed by `expected_loss`.

    The curve is empty if there is no expected loss now: a contradiction refutes the earlier ones too.
    """
    actor.require_manager()
    decision_ids = select(decisions.c.id).where(decisions.c.session_id == session_id).order_by(decisions.c.id)
    with backend.database.read() as connection:
        row = fetch(connection, SPENDS.add_columns(sessions.c.revision), "session", session_id)
        session = SessionSpend.model_validate(row._asdict() | {"prospect": row.prospect | {"loss": expected_loss}})
        if expected_loss is None:
            return session, []
        ids = connection.scalars(decision_ids).all()
        sampled_ids = ids[:: 1 + len(ids) // MOST_LOSS_POINTS]
        points = decision_ids.with_only_columns(*decisions.c["revision", "spent", "loss"]).where(
            decisions.c.id.in_(sampled_ids), decisions.c.loss.is_not(None), decisions.c.revision < row.revision
        )
        curve = list(starmap(LossPoint, connection.execute(points)))
    return session, list(dict.fromkeys([*curve, LossPoint(row.revision, session.spent, expected_loss)]))


def name_sessions(backend: Backend, actor: Actor, wanted: int | None) -> list[tuple[int, str]]:
    """The latest that the ledger may mention, and the wanted one however old it is."""
    actor.require_manager()
    statement = select(*sessions.c["id", "name"]).order_by(
        (sessions.c.id == (wanted or 0)).desc(), sessions.c.id.desc()
    )
    with backend.database.read() as connection:
        return [(one.id, one.name) for one in connection.execute(statement.limit(MOST_NAMED))]


def _report_on(connection: Connection, some: list[Budget]) -> list[Report]:
    is_among = sessions.c.budget_id.in_([budget.id for budget in some])
    spends, people = defaultdict(list), defaultdict(list)
    for row in connection.execute(SPENDS.where(is_among)):
        spends[row.budget_id].append(SessionSpend.model_validate(row))
    spent = func.sum(efforts.c.spent).label("spent")
    by_budget = (
        _efforts().add_columns(sessions.c.budget_id, spent).join(sessions, sessions.c.id == efforts.c.session_id)
    )
    for row in connection.execute(
        by_budget.where(is_among).group_by(sessions.c.budget_id).order_by(None).order_by(spent.desc())
    ):
        people[row.budget_id].append(Effort.model_validate(row))
    return [Report(one, _trace(connection, one.id), spends[one.id], people[one.id]) for one in some]


def _efforts() -> Select[*tuple[Any, ...]]:
    answers, timed = func.sum(efforts.c.answers), func.nullif(func.sum(efforts.c.timed), 0)
    over = {"queue_seconds": answers, "delay_seconds": answers, "working_seconds": timed}
    means = ((func.sum(efforts.c[name]) / count).label(name) for name, count in over.items())
    statement = select(efforts.c.user_id, users.c.name, answers.label("answers"), *means).join_from(efforts, users)
    return statement.group_by(efforts.c.user_id, users.c.name).order_by(answers.desc())


def _trace(connection: Connection, budget_id: int) -> list[tuple[datetime, Decimal]]:
    """Each entry holds the spend so far, so entries at evenly spaced ids are points of the curve."""
    first, last = connection.execute(_FIRST_AND_LAST, {"budget": budget_id}).one()
    marks = {f"by_{n}": first + (last - first) * n // (CURVE_POINTS - 1) for n in range(CURVE_POINTS)}
    return [(at, spent) for at, spent in connection.execute(_CURVE, {"budget": budget_id, **marks})]
