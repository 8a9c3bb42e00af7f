"""What a manager should look at, most pressing first."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection, func, select

from app.engine.seam import Reason
from app.services.access import Actor
from app.services.answer_log import AWAITS_RESOLUTION
from app.services.backend import Backend
from app.services.budgets import Budget
from app.services.events import is_low
from app.services.sessions import STATE
from app.services.snapshot import IS_IDLE
from app.services.spending import SPENDS, SessionSpend
from app.store.schema import IS_OPEN, answers, budgets, queries, sessions
from app.wording import amount, counted

OVERDUE = 0.8  # of the time that a specialist may keep a query


@dataclass(frozen=True)
class Concern:
    kind: str
    name: str
    text: str
    session_id: int | None = None
    budget_id: int | None = None


def list_concerns(backend: Backend, actor: Actor) -> list[Concern]:
    actor.require_manager()
    with backend.database.read() as connection:
        return [
            *_stuck(connection),
            *_short_budgets(connection),
            *_overdue(connection, backend.now()),
            *_unpaid(connection),
        ]


def _stuck(connection: Connection) -> Iterator[Concern]:
    brief = select(*sessions.c["id", "name"]).order_by(sessions.c.id.desc())
    for session in connection.execute(brief.where(STATE == "failed")):
        yield Concern("failed", session.name, "It could not choose its next query.", session.id)
    for one in connection.execute(brief.where(STATE.in_([Reason.CONTRADICTION]))):
        yield Concern("contradiction", one.name, "Its answers do not fit its premises, so it has stopped.", one.id)
    exhausted = brief.add_columns(sessions.c.figures)
    for one in connection.execute(exhausted.where(STATE.in_([Reason.RESOURCES_EXHAUSTED]))):
        if one.figures.get("resource") == "money":
            yield Concern("out of money", one.name, "It would go on if its budget were topped up.", one.id)
    for one in connection.execute(brief.where(IS_IDLE)):
        yield Concern("idle", one.name, "Its last query expired or was put back, and nobody has taken another.", one.id)


def _short_budgets(connection: Connection) -> Iterator[Concern]:
    planned_spends = defaultdict[int | None, float](float)
    for row in connection.execute(SPENDS.where(STATE.in_(["running"]))):
        planned_spends[row.budget_id] += SessionSpend.model_validate(row).planned_spend
    in_use = budgets.c.id.in_(select(sessions.c.budget_id).where(STATE.in_(["running"])))
    for one in map(Budget.model_validate, connection.execute(select(budgets).where(in_use))):
        if is_low(one.limit, one.spent + one.reserved):
            text = f"Only {amount(one.left, one.unit)} of {amount(one.limit, one.unit)} are left."
            yield Concern("nearly gone", one.name, text, budget_id=one.id)
        elif (wanted := planned_spends[one.id] - float(one.reserved)) > float(one.left) + 1e-6:
            text = f"Its sessions may want {amount(wanted, one.unit)} more, and it has {amount(one.left, one.unit)}."
            yield Concern("may run short", one.name, text, budget_id=one.id)


def _overdue(connection: Connection, now: datetime) -> Iterator[Concern]:
    statement = select(*sessions.c["id", "name", "hold_seconds"], *queries.c["issued_at", "shown_at"])
    late = Counter(
        (one.id, one.name)
        for one in connection.execute(statement.join_from(queries, sessions).where(IS_OPEN))
        if (now - (one.shown_at or one.issued_at)).total_seconds() > OVERDUE * one.hold_seconds
    )
    for (session_id, name), count in late.most_common():
        yield Concern("overdue", name, f"It has waited long for {counted(count, 'answer')}.", session_id)


def _unpaid(connection: Connection) -> Iterator[Concern]:
    counts = select(answers.c.session_id, func.count().label("number")).where(AWAITS_RESOLUTION)
    unpaid = counts.group_by(answers.c.session_id).subquery()
    statement = select(*sessions.c["id", "name"], unpaid.c.number).join(unpaid, unpaid.c.session_id == sessions.c.id)
    for one in connection.execute(statement.where(STATE != "archived")):
        text = f"{counted(one.number, 'answer')} came too late to be paid for. Pay or dismiss each."
        yield Concern("unpaid", one.name, text, one.id)
