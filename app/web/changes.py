from urllib.parse import urlencode

from fastapi import Response

from app.services import changes, people
from app.services.access import Actor
from app.services.fields import parse
from app.web.forms import filled
from app.web.routing import Visiting, signed_in_router

router = signed_in_router(Actor.require_admin)


@router.get("/changes")
def changes_page(visit: Visiting) -> Response:
    asked = filled(**{name: visit.request.query_params.get(name) for name in ("user_id", "kind", "subject_id")})
    which = parse(changes.ChangeFilter, dict(visit.paging()) | asked)
    return visit.render(
        "people/changes.html",
        changes=changes.list_changes(visit.backend, visit.actor, which),
        which=which,
        query=urlencode(asked),
        people=people.list_people(visit.backend, visit.actor),
    )
