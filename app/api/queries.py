from app.api.routing import Caller, Paged, Served, token_router
from app.services import assignments, casework, desk, holds, queries, sessions
from app.services.access import Actor
from app.services.fields import Id
from app.services.paging import Page

router = token_router("queries", Actor.require_nothing)


@router.get("/desk")
def list_assignments(backend: Served, actor: Caller, paging: Paged) -> Page[assignments.Assignment]:
    """The sessions in which the caller may answer."""
    return assignments.list_assignments(backend, actor, paging)


@router.post("/sessions/{session_id}/next", response_model_exclude_defaults=True)
def next_query(backend: Served, actor: Caller, session_id: Id, spec: desk.NextSpec | None = None) -> desk.Next:
    """Claims a query, which is the same one until it is answered. After `wait`, call again."""
    return desk.next_query(backend, actor, session_id, spec.busy_with if spec else ())


@router.get("/sessions/{session_id}/owed", response_model_exclude_defaults=True)
def list_owed(backend: Served, actor: Caller, session_id: Id, paging: Paged) -> Page[desk.Query]:
    """The caller's queries that have goals still to come."""
    return desk.list_owed(backend, actor, session_id, paging)


@router.get("/sessions/{session_id}/queries")
def list_open_queries(backend: Served, actor: Caller, session_id: Id, paging: Paged) -> Page[sessions.OpenQuery]:
    """With who holds each, and why it was chosen."""
    return sessions.list_open_queries(backend, actor, session_id, paging)


@router.post("/queries/{query_id}/defer", status_code=204)
def defer_query(backend: Served, actor: Caller, query_id: Id) -> None:
    """`next` gives it again only when it has no other."""
    casework.defer(backend, actor, query_id)


@router.post("/queries/{query_id}/renew")
def renew_query(backend: Served, actor: Caller, query_id: Id) -> holds.Hold:
    """Restarts the caller's time for an open query, and gives its status."""
    return holds.check_hold(backend, actor, query_id, renew=True)


@router.post("/queries/{query_id}/release", status_code=204)
def release_query(backend: Served, actor: Caller, query_id: Id) -> None:
    """Frees its money, and lets someone else have its case."""
    queries.put_back(backend, actor, query_id)
