from http import HTTPStatus

from fastapi import Response

from app.downloads import session_download, table_download
from app.services import (
    answer_log,
    audits,
    budgets,
    corrections,
    exports,
    frozen,
    pools,
    sessions,
    spending,
    unpaid_answers,
)
from app.services.fields import Id, parse
from app.services.paging import RECENT, Paging
from app.services.planning import catch_up
from app.services.purposes.base import Given, Observation
from app.services.session_views import describe_session
from app.tables.writing import Format, Output
from app.web.routing import Sent, Visiting, signed_in_router

router = signed_in_router()


@router.get("/sessions/{session_id}")
def session_page(visit: Visiting, session_id: Id, seen: str = "") -> Response:
    """The page asks again with the version that it shows, and gets nothing until there is news."""
    backend, actor = visit.backend, visit.actor
    actor.require_manager()
    row = (snapshot := catch_up(backend, session_id)).session
    budget = budgets.get_budget(backend, actor, row.budget_id) if row.budget_id else None
    if seen == (version := f"{row.revision}_{row.turn}_{budget and budget.left}"):
        return Response(status_code=HTTPStatus.NO_CONTENT)
    session = describe_session(snapshot)
    spend, course = spending.get_course(backend, actor, session_id, session.expected_loss)
    return visit.render(
        "sessions/news.html" if seen else "sessions/session.html",
        session=session,
        version=version,
        paging=visit.paging(),
        budget=budget,
        spend=spend,
        course=course,
        purpose=snapshot.purpose,
        pools=[] if seen or not session.goals else pools.list_pools(backend, actor, pools.READY).items,
        versions=[] if seen else frozen.list_frozen(backend, actor, session_id, RECENT).items,
        audits=[] if seen else audits.list_session_audits(backend, actor, session_id, RECENT).items,
        open_queries=sessions.list_open_queries(backend, actor, session_id, Paging()).items,
        unpaid_answers=unpaid_answers.list_unpaid_answers(backend, actor, session_id, Paging()).items,
        answers=answer_log.list_answers(backend, actor, session_id, visit.paging()),
    )


@router.get("/sessions/{session_id}/answers.{format}")
def download_answers(visit: Visiting, session_id: Id, format: Format) -> Response:
    parts = exports.tabulate_answers(visit.backend, visit.actor, session_id)
    return table_download(f"answers-{session_id}", parts, Output(format=format))


@router.get("/sessions/{session_id}/all.zip")
def download_all(visit: Visiting, session_id: Id) -> Response:
    return session_download(session_id, exports.pack_session(visit.backend, visit.actor, session_id, Output()))


@router.post("/answers/{answer_id}/resolution")
def resolve_unpaid_answer(visit: Visiting, answer_id: Id, resolution: answer_log.Resolution) -> Response:
    answer = unpaid_answers.resolve_unpaid_answer(visit.backend, visit.actor, answer_id, resolution)
    return visit.redirect(f"/sessions/{answer.session_id}")


@router.post("/sessions/{session_id}/observations")
def observe(visit: Visiting, session_id: Id, form: Sent) -> Response:
    given = parse(Observation, {"row": form.text("row"), **form.answer()})
    visit.create_once(form, lambda actor: corrections.observe(visit.backend, actor, session_id, given).id, int)
    return visit.redirect(f"/sessions/{session_id}")


@router.post("/sessions/{session_id}/corrections")
def correct(visit: Visiting, session_id: Id, form: Sent) -> Response:
    answer_id = parse(Id, form.text("answer_id"))
    corrections.correct(visit.backend, visit.actor, answer_id, parse(Given, form.answer()), in_session=session_id)
    return visit.redirect(f"/sessions/{session_id}")
