"""A session's settings as they are typed, to start it or to rehearse it."""

from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

from app.errors import Invalid, about
from app.services import families
from app.services.budgets import BudgetSpec
from app.services.fields import Id, parse
from app.services.purposes.rule_settings import merge
from app.tables.numbers import read_typed_number
from app.web.audit_form import read_audit_settings
from app.web.forms import Form, filled
from app.web.routing import Visit
from app.web.rule_form import read_further, read_rule_settings
from app.wording import quoted

UNSAVED = 2**63 - 1
GOAL_NUMBERS = {
    "target": "target",
    "tolerance": "tolerance",
    "weight": "weight",
    "at_least": "lower limit",
    "at_most": "upper limit",
    "worth": "worth",
}


@dataclass(frozen=True)
class Draft:
    """What the form says. A budget or a family that it describes does not exist yet, and has the id `UNSAVED`."""

    settings: dict[str, Any]
    budget: BudgetSpec | None
    family: families.FittedSpec | None


def read_draft(visit: Visit, form: Form) -> Draft:
    visit.actor.require_manager()
    hold_minutes, budget = form.number("hold_minutes", "The time to answer"), _read_budget(form)
    price = filled(default=form.number("price", "The price"))
    settings = filled(
        **{name: form.text(name) for name in ("name", "purpose", "strategy", "pool_id", "seed")},
        budget_id=UNSAVED if budget else form.text("budget_id"),
        unit=None if form.text("budget_id") else form.text("unit").strip(),
        max_requests=form.number("max_requests", "The number of answers"),
        hold_seconds=hold_minutes and 60 * hold_minutes,
        specialists=form.texts("specialists"),
        hidden_columns=form.texts("hidden_columns"),
        desk=read_desk(form),
        price=price or None,
    )
    if (purpose := form.text("purpose")) in ("search", "audit"):
        own = _search_settings(form, price) if purpose == "search" else read_audit_settings(visit, form)
        return Draft(merge(settings | own, read_further(form)), budget, None)
    columns = filled(type_column=form.text("type_column"), label_column=form.text("label_column"))
    settings = dict(merge(settings, read_rule_settings(form) | columns | {"purpose": "rule"}))
    if purpose == "rule":
        return Draft(settings, budget, None)
    return Draft(settings | {"family_id": UNSAVED}, budget, _read_family(visit, form))


def read_desk(form: Form) -> dict[str, Any]:
    shown = set(form.texts("shown_columns"))
    return {
        "instructions": form.text("instructions").replace("\r\n", "\n"),
        "omitted_columns": [name for name in form.texts("listed_columns") if name not in shown],
        "show_prediction": form.has("show_prediction"),
    }


def _read_budget(form: Form) -> BudgetSpec | None:
    if form.text("budget_id") or (limit := form.number("limit", "The spending limit")) is None:
        return None
    return parse(BudgetSpec, {"name": form.text("name"), "unit": form.text("unit"), "limit": limit})


def _read_family(visit: Visit, form: Form) -> families.FittedSpec:
    """Its labels are those typed, and any more that the candidates or the known labels have."""
    kind, truth = form.text("purpose"), form.text("truth_column")
    candidates = [name for name in form.texts("candidates") if name != truth]
    if kind == "candidates" and len(candidates) < 2:
        raise Invalid("Tick at least two columns of predictions.", fields=["candidates"])
    holding_labels = [*candidates, *filter(None, [form.text("label_column"), truth])]
    pool_id, most = parse(Id, form.text("pool_id")), families.MOST_FITTED_LABELS
    labels = families.complete_labels(visit.backend, visit.actor, form.lines("labels"), pool_id, holding_labels, most)
    if len(labels) < 2:
        raise Invalid("Type at least two labels, one a line.", fields=["labels"])
    named = {"name": form.text("name"), "kind": kind, "labels": labels}
    if kind == "candidates":
        return parse(families.CandidatesSpec, named | {"columns": candidates})
    return parse(families.LearnedSpec, named | {"embeddings": form.texts("embeddings")})


def _search_settings(form: Form, price: dict[str, Any]) -> dict[str, Any]:
    typed = zip_longest(*map(form.texts, ("goal", "direction", "goal_unit", *GOAL_NUMBERS)), fillvalue="")
    if not (goals := [_goal(place, *texts) for place, texts in enumerate(typed) if texts[0].strip()]):
        raise Invalid("Name at least one goal, and say whether it should be low or high.", fields=["goal"])
    return filled(
        goals=goals,
        price=price | filled(column=form.text("price_column")),
        premeasured=form.text("premeasured"),
        holdout=bool(form.text("holdout")),
        check=form.number("check", "The number of checks"),
    )


def _goal(place: int, name: str, aim: str, unit: str, *numbers: str) -> dict[str, Any]:
    goal = filled(name=name, unit=unit.strip())
    for (setting, what), text in zip(GOAL_NUMBERS.items(), numbers, strict=True):
        if text.strip():
            with about(setting, place):
                goal[setting] = read_typed_number(text, f"The {what} of {quoted(name)}")
    if aim == "target" and "target" not in goal:
        raise Invalid(f"{quoted(name)} should be near a target. Give that target.", fields=[f"target:{place}"])
    if aim == "limits" and not goal.keys() & {"at_least", "at_most"}:
        raise Invalid(f"{quoted(name)} should be within limits. Give at least one limit.", fields=[f"at_least:{place}"])
    return goal | {"target": {}, "limits": {"weight": 0}}.get(aim, {"direction": aim})
