"""What a session would spend and bring, before it starts. Nothing is saved."""

from decimal import Decimal
from typing import Any

from app.engine.rule.problem import RuleProblem
from app.engine.rule.standing import Standing, take_stock
from app.engine.rule.tree import expect_spend
from app.engine.seam import Resources, Situation, Stop
from app.errors import named_in_settings
from app.services.access import Actor
from app.services.audit_subjects import find_observed
from app.services.backend import Backend
from app.services.budgets import BudgetSpec, get_budget
from app.services.families import FittedSpec, build_unsaved_family
from app.services.fields import Amount, View
from app.services.premises import AnySessionSpec
from app.services.purposes.base import seconds_left
from app.services.purposes.table import TablePurpose
from app.services.rules import unfold_policy
from app.services.session_views import Stopped
from app.services.sessions import settle_session

MOST_NODES = 300


class Estimate(View):
    """Losses are the model's expectation, and not measured."""

    unit: str
    money: Amount | None  # that the budget has left
    spend: float | None  # never more than `money`
    planned_spend: float | None  # as `spend`, ignoring the budget
    at_most: bool  # `spend` is a bound: in a rule session, on the expected spend
    loss: float | None  # from acting now
    final_loss: float | None
    stop: Stopped | None  # if it would ask nothing


def estimate_session(
    backend: Backend,
    actor: Actor,
    spec: AnySessionSpec,
    *,
    new_budget: BudgetSpec | None = None,
    new_family: FittedSpec | None = None,
) -> Estimate:
    actor.require_manager()
    money, unit = _find_money(backend, actor, spec, new_budget)
    seed = spec.seed or 0
    spec, purpose = settle_session(backend, actor, spec, seed, build_unsaved_family(new_family))
    unit = unit or spec.unit or ""
    left = Resources(spec.max_requests, money, unit, seconds_left(purpose, backend.now()))
    situation: Situation[Any] = Situation(purpose.problem, find_observed(spec), left=left, seed=seed)
    decision = purpose.strategy(situation)
    found = vars(purpose.foresee(situation, decision))
    if isinstance(decision, Stop):
        stop = Stopped(reason=decision.reason, detail=decision.why)
        return Estimate(**found | {"spend": 0, "at_most": False}, planned_spend=0, unit=unit, money=money, stop=stop)
    if isinstance(purpose, TablePurpose):
        found = found | _follow_policy(purpose, situation)
    planned_spend = found["spend"]
    spend = planned_spend if planned_spend is None or money is None else min(planned_spend, float(money))
    return Estimate(**found | {"spend": spend}, planned_spend=planned_spend, unit=unit, money=money, stop=None)


def _find_money(
    backend: Backend, actor: Actor, spec: AnySessionSpec, new_budget: BudgetSpec | None
) -> tuple[Decimal | None, str]:
    if new_budget:
        return new_budget.limit, new_budget.unit
    with named_in_settings():
        budget = get_budget(backend, actor, spec.budget_id) if spec.budget_id else None
    return (budget.left, budget.unit) if budget else (None, "")


def _follow_policy(purpose: TablePurpose, situation: Situation[RuleProblem]) -> dict[str, object]:
    """Where the whole policy can be written out, it tells the prices from the loss."""
    standing = take_stock(situation)
    if purpose.problem.stream or not isinstance(standing, Standing):
        return {}
    ends = expect_spend(unfold_policy(purpose, situation, standing, MOST_NODES))
    return {"spend": ends[0], "final_loss": ends[1], "at_most": False} if ends else {}
