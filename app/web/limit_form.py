"""Reads the forms that replace a limit with a typed total."""

from decimal import Decimal

from app.services.budgets import Budget, LimitSpec
from app.services.fields import parse
from app.web.forms import Form, filled
from app.wording import amount, as_typed, figure

type Limit = Decimal | int | None  # None is no limit


def read_budget_limit(form: Form, budget: Budget) -> tuple[LimitSpec, list[str]]:
    """Return the typed limit of `budget`, and the warnings that the user must confirm."""
    spec = parse(LimitSpec, filled(limit=form.number("limit", "The limit")))
    return spec, list_limit_warnings(form, "limit", "the budget's limit", budget.limit, spec.limit, budget.unit)


def list_limit_warnings(form: Form, field: str, title: str, current: Limit, requested: Limit, unit: str) -> list[str]:
    """Return a warning if `requested` lowers the limit, or replaces another value than the page showed.

    The page sends the value that it showed as `shown_<field>`.
    """
    if requested == current:
        return []
    current_text, requested_text = (
        "no limit" if limit is None else amount(limit, unit) for limit in (current, requested)
    )
    shown_field = f"shown_{field}"
    if form.has(shown_field) and form.text(shown_field) != ("" if current is None else as_typed(current)):
        return [f"Since this page was opened, {title} has become {current_text}. This sets it to {requested_text}."]
    if current is None or requested is None or requested > current:
        return []
    return [
        f"This lowers {title} from {current_text} to {requested_text}. "
        f"To add {figure(requested)}, type {as_typed(current + requested)}."
    ]
