from typing import Annotated, Any

from fastapi import Body, Query, Response

from app.api.routing import SENDS_ZIP, Caller, CallKey, Paged, Served, Written, token_router
from app.downloads import session_download
from app.services import estimates, exports, premises, revisions, sessions, shelving
from app.services.access import Actor
from app.services.fields import Id, Key
from app.services.idempotency import once
from app.services.paging import Page
from app.services.premises import AnySessionSpec
from app.services.session_views import Session, SessionSummary

MOST_BODY_BYTES = 32 * 2**20  # room for a million held-out rows, or as many further cases

router = token_router("sessions", Actor.require_submitter)


@router.post("/sessions", status_code=201, max_body_size=MOST_BODY_BYTES)
def create_session(backend: Served, actor: Caller, spec: AnySessionSpec, key: CallKey = None) -> Session:
    """Learns a `rule`, makes a `search` for the best row, or runs an `audit` of predictions."""
    return once(backend, actor, key, sessions.create_session, sessions.get_session, spec)


@router.get("/sessions")
def list_sessions(
    backend: Served, actor: Caller, which: Annotated[sessions.SessionFilter, Query()]
) -> Page[SessionSummary]:
    """A client gets those on the pools that it has submitted."""
    return sessions.list_sessions(backend, actor, which, which.state)


@router.post("/sessions/estimate", max_body_size=MOST_BODY_BYTES)
def estimate_session(backend: Served, actor: Caller, spec: AnySessionSpec) -> estimates.Estimate:
    """What a session with these settings would spend. Nothing is started."""
    return estimates.estimate_session(backend, actor, spec)


@router.get("/sessions/{session_id}")
def get_session(backend: Served, actor: Caller, session_id: Id) -> Session:
    """It reflects every answer acknowledged so far."""
    return sessions.get_session(backend, actor, session_id)


@router.patch("/sessions/{session_id}", max_body_size=MOST_BODY_BYTES)
def revise_session(
    backend: Served, actor: Caller, session_id: Id, changes: Annotated[dict[Key, Any], Body()]
) -> Session:
    """A JSON merge patch of its settings. It makes a new version of its premises."""
    return revisions.revise_session(backend, actor, session_id, changes)


@router.delete("/sessions/{session_id}", status_code=204)
def delete_session(backend: Served, actor: Caller, session_id: Id) -> None:
    """Its answers, settings and frozen rules go. What it spent stays in the ledger."""
    shelving.delete_session(backend, actor, session_id)


@router.post("/sessions/{session_id}/pause")
def pause_session(backend: Served, actor: Caller, session_id: Id) -> Session:
    """It asks nothing more. A query that someone holds can still be answered."""
    return shelving.shelve(backend, actor, session_id, "pause")


@router.post("/sessions/{session_id}/resume")
def resume_session(backend: Served, actor: Caller, session_id: Id) -> Session:
    """After a pause, or from the archive."""
    return shelving.shelve(backend, actor, session_id, "resume")


@router.post("/sessions/{session_id}/archive")
def archive_session(backend: Served, actor: Caller, session_id: Id) -> Session:
    """It leaves the lists, and asks nothing more."""
    return shelving.shelve(backend, actor, session_id, "archive")


@router.post("/sessions/{session_id}/clone", status_code=201)
def clone_session(backend: Served, actor: Caller, session_id: Id, key: CallKey = None) -> Session:
    """The same settings with no bought answers. It starts paused."""
    return once(backend, actor, key, shelving.clone, sessions.get_session, session_id)


@router.post("/sessions/{session_id}/stop")
def stop_session(backend: Served, actor: Caller, session_id: Id) -> Session:
    """For good. Open queries are withdrawn."""
    return sessions.stop_session(backend, actor, session_id)


@router.get("/sessions/{session_id}/export", **SENDS_ZIP)
def export_session(backend: Served, actor: Caller, session_id: Id, output: Written) -> Response:
    """A zip of its result, premises, family, pool, decisions, queries, arrivals, answers and ledger."""
    return session_download(session_id, exports.pack_session(backend, actor, session_id, output))


@router.get("/sessions/{session_id}/premises")
def list_premises(backend: Served, actor: Caller, session_id: Id, paging: Paged) -> Page[premises.Premises]:
    """Every version of its settings."""
    return premises.list_premises(backend, actor, session_id, paging)
