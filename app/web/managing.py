"""Steering a session once it has started."""

from collections.abc import Collection
from typing import Annotated, Any

from fastapi import Response
from pydantic import Field, TypeAdapter

from app.errors import Invalid, about
from app.roles import Role
from app.services import budgets, people, premises, revisions, sessions, shelving
from app.services.fields import Id, parse
from app.services.paging import RECENT
from app.services.purposes.base import DeskSpec, Requests, SessionSpec
from app.web.limit_form import list_limit_warnings, read_budget_limit
from app.web.routing import Sent, Visit, Visiting, signed_in_router
from app.web.session_form import read_desk
from app.wording import listed

_MAX_REQUESTS: TypeAdapter[int | None] = TypeAdapter(Requests | None)
_VERSION: TypeAdapter[int] = TypeAdapter(Annotated[int, Field(ge=1, lt=2**31)])
_FIELD_TITLES = {
    "name": "the name",
    "specialists": "who answers",
    "instructions": "the instructions",
    "omitted_columns": "the columns that specialists see",
    "show_prediction": "whether the model's guess is shown",
}

router = signed_in_router()


@router.get("/sessions/{session_id}/manage")
def manage_page(visit: Visiting, session_id: Id) -> Response:
    backend, actor = visit.backend, visit.actor
    session = sessions.get_session(backend, actor, session_id)
    return visit.render(
        "sessions/manage.html",
        session=session,
        purpose=premises.load_current_purpose(backend, session_id),
        budget=budgets.get_budget(backend, actor, session.budget_id) if session.budget_id else None,
        people=people.list_people(backend, actor),
    )


@router.post("/sessions/{session_id}/top-up")
def top_up(visit: Visiting, session_id: Id, form: Sent) -> Response:
    """The form holds new limits and not additions, so sending it twice does no harm."""
    backend, actor = visit.backend, visit.actor
    session = sessions.get_session(backend, actor, session_id)
    with about("max_requests"):
        max_requests = parse(_MAX_REQUESTS, form.number("max_requests", "The number of answers"))
    warnings = list_limit_warnings(form, "max_requests", "the limit on answers", session.max_requests, max_requests, "")
    budget_limit = None
    if session.budget_id and form.has("limit"):
        budget = budgets.get_budget(backend, actor, session.budget_id)
        limit_spec, budget_warnings = read_budget_limit(form, budget)
        budget_limit = None if limit_spec.limit == budget.limit else limit_spec
        warnings = budget_warnings + warnings
    form.require_confirmation(warnings, "Set it anyway")
    revisions.revise_session(backend, actor, session_id, {"max_requests": max_requests}, budget_limit=budget_limit)
    return visit.redirect(f"/sessions/{session_id}")


@router.post("/sessions/{session_id}/assignment")
def reassign(visit: Visiting, session_id: Id, form: Sent) -> Response:
    """Apply only the fields that were edited, so that a stale page does not undo a colleague's changes."""
    backend, actor = visit.backend, visit.actor
    version = sessions.get_session(backend, actor, session_id).premises_version
    current, shown = (
        _get_assignment_fields(premises.load_purpose(backend, session_id, number).spec)
        for number in (version, parse(_VERSION, form.text("version") or version))
    )
    typed = {"name": form.text("name"), "specialists": form.texts("specialists"), **read_desk(form)}
    edits = {name: value for name, value in typed.items() if not _is_equal(value, shown[name])}
    warnings = [
        f"Someone else has changed {_FIELD_TITLES[name]} since this page was opened. Saving replaces their change."
        for name, value in edits.items()
        if not _is_equal(current[name], shown[name]) and not _is_equal(current[name], value)
    ]
    if specialists := edits.get("specialists"):
        managers = [person.name for person in people.list_people(backend, actor) if person.role != Role.SPECIALIST]
        consequence = "Saving takes it back, though an answer that still comes is charged."
        warnings += _list_holder_warnings(visit, session_id, consequence, exempt_names=[*specialists, *managers])
    form.require_confirmation(warnings, "Save anyway")
    desk_edits = {name: edits.pop(name) for name in DeskSpec.model_fields if name in edits}
    revisions.revise_session(backend, actor, session_id, edits | {"desk": desk_edits}, shown_version=version)
    return visit.redirect(f"/sessions/{session_id}")


@router.post("/sessions/{session_id}/shelve")
def shelve(visit: Visiting, session_id: Id, step: shelving.Step) -> Response:
    shelving.shelve(visit.backend, visit.actor, session_id, step)
    return visit.redirect(f"/sessions/{session_id}")


@router.post("/sessions/{session_id}/clone")
def clone(visit: Visiting, session_id: Id, form: Sent) -> Response:
    clone_id = visit.create_once(form, lambda actor: shelving.clone(visit.backend, actor, session_id).id, int)
    return visit.redirect(f"/sessions/{clone_id}")


@router.post("/sessions/{session_id}/stop")
def stop_session(visit: Visiting, session_id: Id, form: Sent) -> Response:
    consequence = "Ending takes it back, though an answer that still comes is charged."
    form.require_confirmation(_list_holder_warnings(visit, session_id, consequence), "End it anyway")
    sessions.stop_session(visit.backend, visit.actor, session_id)
    return visit.redirect(f"/sessions/{session_id}")


@router.post("/sessions/{session_id}/delete")
def delete(visit: Visiting, session_id: Id, form: Sent) -> Response:
    """Answers cost money, so a click is not enough."""
    visit.actor.require_manager()
    if form.text("confirmation").strip().lower() != "delete":
        raise Invalid("Type the word “delete” to confirm.", fields=["confirmation"])
    form.require_confirmation(_list_holder_warnings(visit, session_id, "That work will be lost."), "Delete it anyway")
    shelving.delete_session(visit.backend, visit.actor, session_id)
    return visit.redirect("/")


def _get_assignment_fields(spec: SessionSpec) -> dict[str, Any]:
    return {"name": spec.name, "specialists": spec.specialists, **spec.desk.model_dump()}


def _is_equal(first: Any, second: Any) -> bool:
    """Compare two values of a form's field, ignoring the order of a list and the style of line breaks."""
    if isinstance(first, str):
        return bool(first.strip().splitlines() == second.strip().splitlines())
    return bool(set(first) == set(second) if isinstance(first, list) else first == second)


def _list_holder_warnings(
    visit: Visit, session_id: int, consequence: str, exempt_names: Collection[str] = ()
) -> list[str]:
    """Return a warning that ends with `consequence` if anyone outside `exempt_names` holds one of the queries."""
    open_queries = sessions.list_open_queries(visit.backend, visit.actor, session_id, RECENT).items
    names = sorted({query.user for query in open_queries if query.user and query.user not in exempt_names})
    if not names:
        return []
    return [f"{listed(names)} {'is' if len(names) == 1 else 'are each'} working on a case now. {consequence}"]
