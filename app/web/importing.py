"""Choosing a file, seeing how it is read, and importing it."""

from itertools import zip_longest
from pathlib import PurePath
from typing import Any

from fastapi import Response
from pydantic import Json

from app.services import importing, pools, uploads
from app.services.access import Actor
from app.services.fields import Id, parse
from app.tables.sheet import MOST_BYTES
from app.web.forms import Form, filled
from app.web.routing import Sent, Visit, Visiting, signed_in_router

PREVIEW_ROWS = 6

router = signed_in_router()


@router.post("/uploads", max_body_size=MOST_BYTES)
def upload(visit: Visiting, form: Sent) -> Response:
    visit.actor.require_manager()
    file = form.required_file("file")
    spec = parse(
        importing.PoolSpec, {"name": PurePath(str(file.filename)).name.partition(".")[0][:200].strip() or "Pool"}
    )
    upload_id = uploads.keep_upload(visit.backend, visit.actor, spec.name, file.file)
    return visit.render("pools/preview.html", **_preview(visit, upload_id, spec, rehearsed=form.has("rehearsed")))


@router.post("/uploads/{upload_id}/preview")
def preview(visit: Visiting, upload_id: Id, form: Sent) -> Response:
    spec = _read_spec(visit, upload_id, form)
    return visit.render("pools/preview.html", **_preview(visit, upload_id, spec, rehearsed=form.has("rehearsed")))


@router.post("/uploads/{upload_id}")
def import_upload(visit: Visiting, upload_id: Id, form: Sent) -> Response:
    def create_pool(actor: Actor) -> int:
        return importing.import_upload(visit.backend, actor, _read_spec(visit, upload_id, form), upload_id).id

    pool_id = visit.create_once(form, create_pool, int)
    return visit.redirect(f"/new/purpose?pool_id={pool_id}{'&rehearsed=true' * form.has('rehearsed')}")


def unfinished_page(visit: Visit, pool: pools.Pool, *, rehearsed: bool = False) -> Response:
    """It reloads once the import has ended. After a failure, the file can be read in another way."""
    shown: dict[str, Any] = {}
    if pool.status == "failed" and pool.upload_id and uploads.is_kept(visit.backend, pool.upload_id):
        shown = _preview(visit, pool.upload_id, parse(importing.PoolSpec, pool.settings), rehearsed=rehearsed)
    return visit.render("pools/unfinished.html", pool=pool, **shown)


@router.get("/pools/{pool_id}/progress")
def progress(visit: Visiting, pool_id: Id) -> Response:
    visit.actor.require_manager()
    if (pool := pools.get_pool(visit.backend, visit.actor, pool_id)).status != "importing":
        return Response(headers={"HX-Refresh": "true"})
    return visit.render("pools/progress.html", pool=pool)


def _preview(visit: Visit, upload_id: int, spec: importing.PoolSpec, *, rehearsed: bool) -> dict[str, Any]:
    found = importing.preview_upload(visit.backend, visit.actor, spec, upload_id, PREVIEW_ROWS)
    return {"upload_id": upload_id, "spec": spec, "preview": found, "rehearsed": rehearsed}


def _read_spec(visit: Visit, upload_id: int, form: Form) -> importing.PoolSpec:
    visit.actor.require_manager()
    name = form.text("name").strip() or uploads.get_upload(visit.backend, visit.actor, upload_id).name
    # A browser rewrites line breaks in a field, so a column's name comes as JSON.
    each = zip_longest(*map(form.texts, ("column", "kind", "role")), fillvalue="")
    chosen = {parse(Json[str], column): filled(kind=kind, role=role) for column, kind, role in each if kind or role}
    own = filled(name=name, header_style=form.text("header_style"), columns=chosen)
    return parse(importing.PoolSpec, form.file_options() | own)
