from typing import Annotated

from fastapi import Query, Response

from app.api.routing import SENDS_TABLE, Caller, CallKey, Paged, Served, token_router
from app.downloads import table_download
from app.services import budgets, entries
from app.services.fields import Id
from app.services.idempotency import once
from app.services.paging import Named, Page, Paging
from app.tables.writing import Output

router = token_router("budgets")


class LedgerPage(entries.Filter, Paging):
    pass


class LedgerFile(entries.Filter, Output):
    pass


@router.post("/budgets", status_code=201)
def create_budget(backend: Served, actor: Caller, spec: budgets.BudgetSpec, key: CallKey = None) -> budgets.Budget:
    """A limit in one unit, which several sessions may draw on."""
    return once(backend, actor, key, budgets.create_budget, budgets.get_budget, spec)


@router.get("/budgets")
def list_budgets(backend: Served, actor: Caller, paging: Annotated[Named, Query()]) -> Page[budgets.Budget]:
    """Each with what is spent and what is reserved."""
    return budgets.list_budgets(backend, actor, paging)


@router.get("/budgets/{budget_id}")
def get_budget(backend: Served, actor: Caller, budget_id: Id) -> budgets.Budget:
    """`reserved` is the price of the queries that are out."""
    return budgets.get_budget(backend, actor, budget_id)


@router.patch("/budgets/{budget_id}")
def set_limit(backend: Served, actor: Caller, budget_id: Id, spec: budgets.LimitSpec) -> budgets.Budget:
    """Not below what is spent or reserved. Sessions that had run out of money go on."""
    return budgets.set_limit(backend, actor, budget_id, spec)


@router.get("/budgets/{budget_id}/ledger")
def list_budget_entries(backend: Served, actor: Caller, budget_id: Id, paging: Paged) -> Page[entries.Entry]:
    """The ledger of one budget."""
    budgets.get_budget(backend, actor, budget_id)
    return entries.list_entries(backend, actor, entries.Filter(budget_id=budget_id), paging)


@router.get("/ledger")
def list_entries(backend: Served, actor: Caller, which: Annotated[LedgerPage, Query()]) -> Page[entries.Entry]:
    """The ledger. `kind=reserved` gives only what is still held."""
    return entries.list_entries(backend, actor, which, Paging(**which.model_dump(include=set(Paging.model_fields))))


@router.get("/ledger/export", **SENDS_TABLE)
def export_ledger(backend: Served, actor: Caller, which: Annotated[LedgerFile, Query()]) -> Response:
    """The entries that match, oldest first."""
    return table_download("ledger", entries.tabulate_entries(backend, actor, which), which)
