"""A search's worksheet and its ranking."""

import re

from fastapi import Response

from app.downloads import table_download
from app.services import assignments, ranking, worksheets
from app.services.fields import Id, parse
from app.tables.options import FileOptions
from app.tables.writing import Format, Output
from app.web.forms import filled
from app.web.routing import Sent, Visit, Visiting, signed_in_router

router = signed_in_router()


@router.get("/sessions/{session_id}/worksheet")
def worksheet_page(visit: Visiting, session_id: Id) -> Response:
    return _page(visit, session_id)


@router.post("/sessions/{session_id}/worksheet")
def fill(visit: Visiting, session_id: Id, form: Sent) -> Response:
    repeat = re.findall(r"[^\s,;]+", form.text("repeat"))
    spec = parse(worksheets.WorksheetSpec, filled(count=form.number("count", "The number of rows"), repeat=repeat))
    return _page(visit, session_id, note=worksheets.fill_worksheet(visit.backend, visit.actor, session_id, spec).note)


@router.get("/sessions/{session_id}/worksheet.{format}")
def download_worksheet(visit: Visiting, format: Format, session_id: Id) -> Response:
    return table_download(
        f"worksheet-{session_id}",
        worksheets.tabulate_worksheet(visit.backend, visit.actor, session_id),
        Output(format=format),
    )


@router.post("/sessions/{session_id}/results", max_body_size=worksheets.MOST_BYTES)
def upload(visit: Visiting, session_id: Id, form: Sent) -> Response:
    file = form.required_file("file")
    options = parse(FileOptions, form.file_options())
    uploaded = worksheets.upload_results(visit.backend, visit.actor, session_id, file.file.read(), options)
    return _page(visit, session_id, uploaded=uploaded)


@router.get("/sessions/{session_id}/ranking.{format}")
def download_ranking(visit: Visiting, format: Format, session_id: Id, pool_id: Id | None = None) -> Response:
    return table_download(
        f"ranking-{session_id}",
        ranking.rank_pool(visit.backend, visit.actor, session_id, pool_id),
        Output(format=format),
    )


def _page(
    visit: Visit, session_id: int, note: str | None = None, uploaded: worksheets.Uploaded | None = None
) -> Response:
    lines = worksheets.list_lines(visit.backend, visit.actor, session_id)
    session = assignments.get_assignment(visit.backend, visit.actor, session_id)
    return visit.render("sessions/worksheet.html", session=session, lines=lines, note=note, uploaded=uploaded)
