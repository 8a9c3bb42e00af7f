from typing import Annotated

from fastapi import Form, Query, Response, UploadFile

from app.api.routing import SENDS_TABLE, Caller, Served, Written, token_router
from app.downloads import table_download
from app.services import ranking, worksheets
from app.services.access import Actor
from app.services.fields import Id
from app.tables.options import FileOptions
from app.tables.writing import Output

router = token_router("searches", Actor.require_submitter)


class RankingOptions(Output):
    pool_id: Id | None = None
    """Another pool than the session's own."""


class ResultsFile(FileOptions):
    file: UploadFile


@router.post("/sessions/{session_id}/worksheet", response_model_exclude_defaults=True)
def fill_worksheet(
    backend: Served, actor: Caller, session_id: Id, spec: worksheets.WorksheetSpec
) -> worksheets.Worksheet:
    """Tops the caller's open queries of a search up to `count`, chosen jointly."""
    return worksheets.fill_worksheet(backend, actor, session_id, spec)


@router.get("/sessions/{session_id}/worksheet", **SENDS_TABLE)
def export_worksheet(backend: Served, actor: Caller, session_id: Id, output: Written) -> Response:
    """The caller's open queries, with an empty column for each goal."""
    return table_download(f"worksheet-{session_id}", worksheets.tabulate_worksheet(backend, actor, session_id), output)


@router.post("/sessions/{session_id}/results", max_body_size=worksheets.MOST_BYTES)
def upload_results(
    backend: Served, actor: Caller, session_id: Id, form: Annotated[ResultsFile, Form(media_type="multipart/form-data")]
) -> worksheets.Uploaded:
    """A worksheet that has been filled in. All of it is recorded, or none."""
    return worksheets.upload_results(backend, actor, session_id, form.file.file.read(), form)


@router.get("/sessions/{session_id}/ranking", **SENDS_TABLE)
def export_ranking(
    backend: Served, actor: Caller, session_id: Id, options: Annotated[RankingOptions, Query()]
) -> Response:
    """Every row of a search's pool or of another, best first. Measured and predicted goals are in separate columns."""
    return table_download(
        f"ranking-{session_id}", ranking.rank_pool(backend, actor, session_id, options.pool_id), options
    )
