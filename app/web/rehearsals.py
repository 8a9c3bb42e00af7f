from fastapi import Response

from app.downloads import table_download
from app.errors import Invalid
from app.services import budgets, pools
from app.services.fields import Id, parse
from app.services.paging import RECENT
from app.services.rehearsals import captions, records
from app.services.rehearsals.settings import BASELINE, RehearsalSpec
from app.services.rehearsals.standings import USUAL_WIN, Win
from app.tables.numbers import read_typed_number
from app.tables.writing import Format, Output
from app.web import plots
from app.web.forms import Form, filled
from app.web.routing import Sent, Visiting, signed_in_router
from app.web.session_form import read_draft

router = signed_in_router()


@router.get("/rehearsals")
def rehearsals_page(visit: Visiting) -> Response:
    found = records.list_rehearsals(visit.backend, visit.actor, visit.paging())
    return visit.render("rehearsals/list.html", rehearsals=found)


@router.post("/rehearsals")
def start(visit: Visiting, form: Sent) -> Response:
    draft = read_draft(visit, form)
    session, strategies = draft.settings, [*form.texts("strategies"), BASELINE]
    if draft.budget:
        del session["budget_id"]
    # The session's own strategy must be one that takes every setting typed.
    session["strategy"] = "fixed" if "fixed" in strategies else strategies[0]
    sweep = filled(budgets=_numbers(form, "budgets"), checks=_numbers(form, "checks"))
    settings = filled(
        seed=session.pop("seed", None),
        money=draft.budget and draft.budget.limit,
        runs=form.number("runs", "The number of runs"),
        truth_column=form.text("truth_column"),
        protocol=form.text("protocol"),
        sweep=sweep if sweep or form.has("sweep") else None,
    )
    spec = parse(RehearsalSpec, {"session": session, "strategies": strategies, **settings})
    rehearsal_id = visit.create_once(
        form, lambda actor: records.create_rehearsal(visit.backend, actor, spec, new_family=draft.family).id, int
    )
    return visit.redirect(f"/rehearsals/{rehearsal_id}")


@router.get("/rehearsals/{rehearsal_id}")
def rehearsal_page(visit: Visiting, rehearsal_id: Id, win: str = "") -> Response:
    backend, actor = visit.backend, visit.actor
    wanted = parse(Win, read_typed_number(win, "The win")) if win.strip() else USUAL_WIN
    return visit.render(
        "rehearsals/rehearsal.html",
        rehearsal=records.get_rehearsal(backend, actor, rehearsal_id, wanted),
        pools=pools.list_pools(backend, actor, pools.READY).items,
        budgets=budgets.list_budgets(backend, actor, RECENT).items,
        captions=captions,
        plots=plots,
    )


@router.get("/rehearsals/{rehearsal_id}/progress")
def progress(visit: Visiting, rehearsal_id: Id) -> Response:
    if (rehearsal := records.get_rehearsal(visit.backend, visit.actor, rehearsal_id)).status != "running":
        return visit.redirect(f"/rehearsals/{rehearsal_id}")
    return visit.render("rehearsals/progress.html", rehearsal=rehearsal)


@router.get("/rehearsals/{rehearsal_id}/table.{format}")
def download_table(visit: Visiting, format: Format, rehearsal_id: Id) -> Response:
    rehearsal = records.get_rehearsal(visit.backend, visit.actor, rehearsal_id)
    return table_download(f"rehearsal-{rehearsal_id}", records.tabulate_runs(rehearsal), Output(format=format))


@router.post("/rehearsals/{rehearsal_id}/cancel")
def cancel(visit: Visiting, rehearsal_id: Id) -> Response:
    records.cancel_rehearsal(visit.backend, visit.actor, rehearsal_id)
    return visit.redirect(f"/rehearsals/{rehearsal_id}")


@router.post("/rehearsals/{rehearsal_id}/delete")
def delete(visit: Visiting, rehearsal_id: Id) -> Response:
    records.delete_rehearsal(visit.backend, visit.actor, rehearsal_id)
    return visit.redirect("/rehearsals")


@router.post("/rehearsals/{rehearsal_id}/sessions")
def go_live(visit: Visiting, rehearsal_id: Id, form: Sent) -> Response:
    visit.actor.require_manager()
    chosen = filled(**{name: form.text(name) for name in ("strategy", "pool_id", "budget_id", "max_requests", "check")})
    live = parse(records.LiveSpec, chosen | ({"budget_id": None} if form.text("budget_id") == "none" else {}))
    session_id = visit.create_once(
        form, lambda actor: records.go_live(visit.backend, actor, rehearsal_id, live).id, int
    )
    return visit.redirect(f"/sessions/{session_id}")


def _numbers(form: Form, name: str) -> list[int] | None:
    if not all(map(str.isdecimal, typed := form.text(name).replace(",", " ").split())):
        raise Invalid(f"The sweep's {name} must be whole numbers, with commas or spaces between them.", fields=[name])
    return parse(list[int], typed) or None
