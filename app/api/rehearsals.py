from typing import Annotated

from fastapi import Query, Response

from app.api.routing import SENDS_TABLE, Caller, CallKey, Served, Written, token_router
from app.api.sessions import MOST_BODY_BYTES
from app.downloads import table_download
from app.services.fields import Id
from app.services.idempotency import once
from app.services.paging import Page
from app.services.rehearsals import records
from app.services.rehearsals.settings import RehearsalSpec
from app.services.rehearsals.standings import USUAL_WIN, Win
from app.services.session_views import Session
from app.services.sessions import get_session

router = token_router("rehearsals")


@router.post("/rehearsals", status_code=202, max_body_size=MOST_BODY_BYTES)
def create_rehearsal(backend: Served, actor: Caller, spec: RehearsalSpec, key: CallKey = None) -> records.Rehearsal:
    """Starts simulated sessions on known answers. They spend nothing."""
    return once(backend, actor, key, records.create_rehearsal, records.get_rehearsal, spec)


@router.get("/rehearsals")
def list_rehearsals(
    backend: Served, actor: Caller, paging: Annotated[records.RehearsalFilter, Query()]
) -> Page[records.RehearsalSummary]:
    """With how far each has come."""
    return records.list_rehearsals(backend, actor, paging)


@router.get("/rehearsals/{rehearsal_id}")
def get_rehearsal(backend: Served, actor: Caller, rehearsal_id: Id, win: Win = USUAL_WIN) -> records.Rehearsal:
    """It has a `result` once it has ended. `win` is what a sweep's cheapest pair must reach."""
    return records.get_rehearsal(backend, actor, rehearsal_id, win)


@router.delete("/rehearsals/{rehearsal_id}", status_code=204)
def delete_rehearsal(backend: Served, actor: Caller, rehearsal_id: Id) -> None:
    """With all its runs."""
    records.delete_rehearsal(backend, actor, rehearsal_id)


@router.get("/rehearsals/{rehearsal_id}/table", **SENDS_TABLE)
def export_rehearsal(backend: Served, actor: Caller, rehearsal_id: Id, output: Written) -> Response:
    """Every run, or every pair of a sweep."""
    rehearsal = records.get_rehearsal(backend, actor, rehearsal_id)
    return table_download(f"rehearsal-{rehearsal_id}", records.tabulate_runs(rehearsal), output)


@router.post("/rehearsals/{rehearsal_id}/cancel")
def cancel_rehearsal(backend: Served, actor: Caller, rehearsal_id: Id) -> records.Rehearsal:
    """The runs that are done stay."""
    return records.cancel_rehearsal(backend, actor, rehearsal_id)


@router.post("/rehearsals/{rehearsal_id}/sessions", status_code=201)
def go_live(backend: Served, actor: Caller, rehearsal_id: Id, spec: records.LiveSpec, key: CallKey = None) -> Session:
    """Starts a real session that is otherwise as rehearsed."""
    return once(backend, actor, key, records.go_live, get_session, rehearsal_id, spec)
