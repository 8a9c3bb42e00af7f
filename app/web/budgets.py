from fastapi import Response

from app.services import attention, budgets, entries, spending
from app.services.fields import Id, parse
from app.web.forms import filled
from app.web.limit_form import read_budget_limit
from app.web.routing import Sent, Visiting, signed_in_router

BUDGETS_SHOWN = 25

router = signed_in_router()


@router.get("/budgets")
def dashboard(visit: Visiting) -> Response:
    overview = spending.get_overview(visit.backend, visit.actor, visit.paging(BUDGETS_SHOWN))
    concerns = attention.list_concerns(visit.backend, visit.actor)
    return visit.render(
        "budgets/dashboard.html",
        overview=overview,
        concerns=concerns,
        after=visit.paging().after,
        now=visit.backend.now(),
    )


@router.post("/budgets")
def create_budget(visit: Visiting, form: Sent) -> Response:
    fields = filled(name=form.text("name"), unit=form.text("unit"), limit=form.number("limit", "The limit"))
    spec = parse(budgets.BudgetSpec, fields)
    budget_id = visit.create_once(form, lambda actor: budgets.create_budget(visit.backend, actor, spec).id, int)
    return visit.redirect(f"/budgets/{budget_id}")


@router.get("/budgets/{budget_id}")
def budget_page(visit: Visiting, budget_id: Id) -> Response:
    report = spending.get_report(visit.backend, visit.actor, budget_id)
    latest = entries.list_entries(visit.backend, visit.actor, entries.Filter(budget_id=budget_id), visit.paging(10))
    return visit.render("budgets/budget.html", report=report, entries=latest, now=visit.backend.now())


@router.post("/budgets/{budget_id}/limit")
def set_limit(visit: Visiting, budget_id: Id, form: Sent) -> Response:
    spec, warnings = read_budget_limit(form, budgets.get_budget(visit.backend, visit.actor, budget_id))
    form.require_confirmation(warnings, "Set it anyway")
    budgets.set_limit(visit.backend, visit.actor, budget_id, spec)
    return visit.redirect(f"/budgets/{budget_id}")
