from urllib.parse import urlencode

from fastapi import Response

from app.downloads import table_download
from app.services import budgets, entries, people, spending
from app.services.fields import parse
from app.services.paging import RECENT
from app.tables.writing import Format, Output
from app.web.forms import filled
from app.web.routing import Visit, Visiting, signed_in_router

router = signed_in_router()


@router.get("/ledger")
def ledger_page(visit: Visiting) -> Response:
    backend, actor, which = visit.backend, visit.actor, _read_filter(visit)
    return visit.render(
        "budgets/ledger.html",
        entries=entries.list_entries(backend, actor, which, visit.paging()),
        which=which,
        query=urlencode(which.model_dump(exclude_none=True)),
        budgets=budgets.list_budgets(backend, actor, RECENT).items,
        sessions=spending.name_sessions(backend, actor, which.session_id),
        people=people.list_people(backend, actor),
    )


@router.get("/ledger/total")
def total(visit: Visiting) -> Response:
    """Apart from the page, since it reads every entry that matches."""
    count, amount = entries.add_up(visit.backend, visit.actor, _read_filter(visit))
    return visit.render("budgets/total.html", count=count, amount=amount)


@router.get("/ledger.{format}")
def download(visit: Visiting, format: Format) -> Response:
    return table_download(
        "ledger", entries.tabulate_entries(visit.backend, visit.actor, _read_filter(visit)), Output(format=format)
    )


def _read_filter(visit: Visit) -> entries.Filter:
    return parse(
        entries.Filter, filled(**{name: visit.request.query_params.get(name) for name in entries.Filter.model_fields})
    )
