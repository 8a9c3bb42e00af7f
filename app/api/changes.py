from typing import Annotated

from fastapi import Query

from app.api.routing import Caller, Served, token_router
from app.services import changes
from app.services.access import Actor
from app.services.paging import Page

router = token_router("changes", Actor.require_admin)


@router.get("/changes")
def list_changes(
    backend: Served, actor: Caller, which: Annotated[changes.ChangeFilter, Query()]
) -> Page[changes.Change]:
    """Who changed what, and when. For admins."""
    return changes.list_changes(backend, actor, which)
