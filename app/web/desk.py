from http import HTTPStatus

from fastapi import Response

from app.downloads import media_response
from app.errors import NotFound
from app.services import answers, assignments, casework, desk, holds, media, queries
from app.services.access import Actor
from app.services.answer_log import Recorded
from app.services.fields import Id, parse
from app.services.paging import Paging
from app.services.purposes.base import Given
from app.web.rendering import is_partial
from app.web.routing import Sent, Visit, Visiting, signed_in_router
from app.web.shortcuts import choose_keys

router = signed_in_router(Actor.require_person)


@router.get("/desk")
def inbox(visit: Visiting) -> Response:
    running = assignments.list_assignments(visit.backend, visit.actor, visit.paging(), running=True)
    ended = assignments.list_assignments(visit.backend, visit.actor, Paging(limit=10, newest_first=True), running=False)
    return visit.render(
        "desk/inbox.html", running=running, after=visit.paging().after, ended=ended.items, sentences=desk.STOP_SENTENCES
    )


@router.get("/desk/{session_id}")
def desk_page(visit: Visiting, session_id: Id) -> Response:
    """The page claims its query with a POST, so a link that a browser fetches ahead claims nothing."""
    return visit.render("desk/desk.html", session=assignments.get_assignment(visit.backend, visit.actor, session_id))


@router.post("/desk/{session_id}/next")
def next_query(visit: Visiting, session_id: Id, waiting_for: str = "") -> Response:
    """A desk that is waiting or stopped sends the reason as `waiting_for`, and gets 204 until that changes."""
    return _go_on(visit, session_id, shown_reason=waiting_for)


@router.post("/queries/{query_id}/hold")
def check_hold(visit: Visiting, query_id: Id, renew: bool = False) -> holds.Hold:
    return holds.check_hold(visit.backend, visit.actor, query_id, renew=renew)


@router.post("/queries/{query_id}/answer")
def answer(visit: Visiting, query_id: Id, form: Sent) -> Response:
    recorded = casework.answer_or_correct(visit.backend, visit.actor, query_id, parse(Given, form.answer()))
    return _go_on(visit, recorded.session_id, recorded)


@router.post("/queries/{query_id}/defer")
def defer(visit: Visiting, query_id: Id) -> Response:
    return _go_on(visit, casework.defer(visit.backend, visit.actor, query_id))


@router.post("/queries/{query_id}/take-up")
def take_up(visit: Visiting, query_id: Id) -> Response:
    return _go_on(visit, casework.resume_deferred(visit.backend, visit.actor, query_id))


@router.post("/queries/{query_id}/release")
def put_back(visit: Visiting, query_id: Id, form: Sent) -> Response:
    session_id = queries.put_back(visit.backend, visit.actor, query_id)
    return visit.redirect(f"/sessions/{session_id}" if form.text("as") == "manager" else "/desk")


@router.get("/queries/{query_id}/media")
def show_medium(visit: Visiting, query_id: Id, column: str) -> Response:
    """By column, since a file's name may give its label away."""
    case = casework.get_asked_case(visit.backend, visit.actor, query_id)
    if column not in case.values:
        raise NotFound("The case has no such column.")
    return media_response(
        *media.read_file(visit.backend, case.pool_id, case.values[column]), visit.request.headers.get("range")
    )


@router.get("/desk/{session_id}/answers")
def own_answers(visit: Visiting, session_id: Id) -> Response:
    session = assignments.get_assignment(visit.backend, visit.actor, session_id)
    own = casework.list_own(visit.backend, visit.actor, session_id, visit.paging(25))
    return visit.render("desk/answers.html", session=session, own=own, find_media=visit.find_media)


@router.get("/answers/{answer_id}/correction")
def correction_page(visit: Visiting, answer_id: Id, back: str = "") -> Response:
    """Undoing asks for this in place of the next case. From a list, it is a page, which goes `back` there."""
    earlier = casework.reopen(visit.backend, visit.actor, answer_id)
    return visit.render(
        "desk/correction.html" if is_partial(visit.request) else "desk/correction_page.html",
        earlier=earlier,
        session=(session := assignments.get_assignment(visit.backend, visit.actor, earlier.answer.session_id)),
        back=None if is_partial(visit.request) else _way_back(session.id, back),
        keys=choose_keys(earlier.case.labels),
        find_media=visit.find_media,
    )


@router.post("/answers/{answer_id}/correction")
def correct(visit: Visiting, answer_id: Id, form: Sent) -> Response:
    if form.has("keep"):
        recorded = casework.update_note(visit.backend, visit.actor, answer_id, form.text("note"))
    else:
        recorded = casework.change_mind(visit.backend, visit.actor, answer_id, parse(Given, form.answer()))
    if form.has("back"):
        return visit.redirect(_way_back(recorded.session_id, form.text("back")))
    return _go_on(visit, recorded.session_id, None if recorded.id == answer_id else recorded)


@router.get("/desk/{session_id}/owed")
def owed_page(visit: Visiting, session_id: Id) -> Response:
    owed = desk.list_owed(visit.backend, visit.actor, session_id, visit.paging(20, newest_first=False))
    session = assignments.get_assignment(visit.backend, visit.actor, session_id)
    return visit.render("desk/owed.html", session=session, owed=owed, find_media=visit.find_media)


@router.post("/queries/{query_id}/rest")
def add_the_rest(visit: Visiting, query_id: Id, form: Sent) -> Response:
    recorded = answers.answer_query(visit.backend, visit.actor, query_id, parse(Given, form.answer()))
    return visit.render("desk/saved.html", recorded=recorded)


def _way_back(session_id: int, back: str) -> str:
    return f"/sessions/{session_id}" if back == "session" else f"/desk/{session_id}/answers"


def _go_on(visit: Visit, session_id: int, recorded: Recorded | None = None, shown_reason: str = "") -> Response:
    """Render the next query, after confirming `recorded`. It is confirmed even if access has since been revoked."""
    try:
        step = desk.next_query(visit.backend, visit.actor, session_id)
        if shown_reason == (step.stop.reason if step.stop else step.waiting_for):
            return Response(status_code=HTTPStatus.NO_CONTENT)
        return _show(visit, session_id, step, recorded)
    except NotFound:
        status = HTTPStatus.OK if recorded else HTTPStatus.NOT_FOUND
        response = visit.render("desk/closed.html", status=status, recorded=recorded)
        response.headers["HX-Retarget"] = "#desk"
        return response


def _show(visit: Visit, session_id: int, found: desk.Next, recorded: Recorded | None = None) -> Response:
    backend, actor, labels = visit.backend, visit.actor, found.query and found.query.labels
    return visit.render(
        "desk/next.html",
        session_id=session_id,
        next=found,
        recorded=recorded,
        last_answer=recorded.id if recorded else casework.find_last_answer(backend, actor, session_id),
        deferred=casework.list_deferred(backend, actor, session_id),
        owed=0 if labels else assignments.get_assignment(backend, actor, session_id).owed,
        keys=choose_keys(labels or None),
        find_media=visit.find_media,
        now=backend.now(),
    )
