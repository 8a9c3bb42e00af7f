"""Budgets: named limits in one unit, which several sessions may draw on."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime
from decimal import Decimal

from sqlalchemy import Connection, insert, select, update

from app.errors import Conflict, NotFound
from app.services.access import Actor, fetch
from app.services.backend import Backend
from app.services.changes import note_change
from app.services.events import announce, is_low
from app.services.fields import Amount, Limit, Name, Spec, View
from app.services.idempotency import remember
from app.services.paging import Page, Paging, fetch_page
from app.services.queries import take_turn
from app.store.schema import budgets, ledger, sessions
from app.wording import amount


class LimitSpec(Spec):
    limit: Limit


class BudgetSpec(LimitSpec):
    name: Name
    unit: Name


class Budget(View):
    id: int
    name: str
    unit: str
    limit: Amount
    spent: Amount
    reserved: Amount
    created_at: datetime

    @property
    def left(self) -> Decimal:
        return self.limit - self.spent - self.reserved


def create_budget(backend: Backend, actor: Actor, spec: BudgetSpec) -> Budget:
    actor.require_manager()
    with backend.database.write() as connection:
        remember(connection, actor, (budget := add_budget(connection, actor, spec, backend.now())).id, backend.now())
    return budget


def add_budget(connection: Connection, actor: Actor, spec: BudgetSpec, now: datetime) -> Budget:
    unspent = {"spent": Decimal(0), "reserved": Decimal(0)}
    statement = insert(budgets).values(**dict(spec), **unspent, created_by=actor.id, created_at=now).returning(budgets)
    budget = Budget.model_validate(connection.execute(statement).one())
    note_change(connection, actor, now, "budget", budget.id, f"created it with {amount(spec.limit, spec.unit)}")
    return _record_limit(connection, actor, budget, now)


def set_limit(backend: Backend, actor: Actor, budget_id: int, spec: LimitSpec) -> Budget:
    """Its sessions plan again. Those that stopped for lack of money go on by themselves once there is more."""
    actor.require_manager()
    with backend.database.write() as connection:
        budget, stale_session_ids = update_limit(connection, actor, budget_id, spec, backend.now())
    invalidate_plans(backend, stale_session_ids)
    return budget


def update_limit(
    connection: Connection, actor: Actor, budget_id: int, spec: LimitSpec, now: datetime
) -> tuple[Budget, Sequence[int]]:
    """Set a budget's limit. Return the budget, and the session ids to pass to `invalidate_plans` after the commit."""
    budget = fetch(connection, select(budgets).with_for_update(key_share=True), "budget", budget_id)
    if spec.limit < (committed := budget.spent + budget.reserved):
        raise Conflict(
            f"The limit cannot go below the {amount(committed, budget.unit)} already spent or reserved.",
            fields=["limit"],
        )
    statement = update(budgets).where(budgets.c.id == budget_id).values(limit=spec.limit).returning(budgets)
    changed = _record_limit(connection, actor, Budget.model_validate(connection.execute(statement).one()), now)
    action = f"changed its limit from {amount(budget.limit, budget.unit)} to {amount(spec.limit, budget.unit)}"
    note_change(connection, actor, now, "budget", budget_id, action)
    if is_low(spec.limit, budget.spent) and not is_low(budget.limit, budget.spent):
        announce(connection, "budget.low", now, budget_id=budget_id, limit=spec.limit, spent=budget.spent)
    running = select(sessions.c.id).where(sessions.c.budget_id == budget_id, sessions.c.stop_reason.is_(None))
    return changed, connection.scalars(running).all() if spec.limit < budget.limit else []


def invalidate_plans(backend: Backend, session_ids: Iterable[int]) -> None:
    """Force each session to replan. Call it with no budget locked, since a session is locked before its budget."""
    for session_id in session_ids:
        with suppress(NotFound), backend.database.write() as connection:
            take_turn(connection, session_id, decided_revision=-1)


def get_budget(backend: Backend, actor: Actor, budget_id: int) -> Budget:
    actor.require_manager()
    with backend.database.read() as connection:
        return Budget.model_validate(fetch(connection, select(budgets), "budget", budget_id))


def list_budgets(backend: Backend, actor: Actor, paging: Paging) -> Page[Budget]:
    actor.require_manager()
    with backend.database.read() as connection:
        return fetch_page(connection, select(budgets), Budget, paging)


def _record_limit(connection: Connection, actor: Actor, budget: Budget, now: datetime) -> Budget:
    connection.execute(
        insert(ledger).values(
            budget_id=budget.id, user_id=actor.id, kind="limit", amount=budget.limit, at=now, budget_spent=budget.spent
        )
    )
    return budget
