from fastapi import Response

from app.roles import Role
from app.services import attention, sessions
from app.services.access import Actor
from app.web.routing import Visiting, signed_in_router

router = signed_in_router(Actor.require_nothing)


@router.get("/")
def home(visit: Visiting, state: sessions.State | None = None) -> Response:
    if not visit.actor.manages:
        return visit.redirect("/account" if visit.actor.role == Role.CLIENT else "/desk")
    found = sessions.list_sessions(visit.backend, visit.actor, visit.paging(), state)
    concerns = attention.list_concerns(visit.backend, visit.actor)
    return visit.render(
        "sessions/list.html", sessions=found, state=state, concerns=concerns, query=visit.request.url.query
    )
