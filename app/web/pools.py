from typing import Any

from fastapi import Response

from app.downloads import media_response, table_download
from app.errors import about
from app.services import embeddings, media, pools
from app.services.fields import Id, parse
from app.services.paging import RECENT
from app.tables.sheet import MOST_BYTES
from app.tables.writing import Format, Output
from app.web.importing import unfinished_page
from app.web.routing import Sent, Visit, Visiting, signed_in_router

router = signed_in_router()


@router.get("/pools")
def pools_page(visit: Visiting) -> Response:
    return visit.render("pools/list.html", pools=pools.list_pools(visit.backend, visit.actor, visit.paging()))


@router.get("/pools/{pool_id}")
def pool_page(visit: Visiting, pool_id: Id) -> Response:
    backend, actor = visit.backend, visit.actor
    if (pool := pools.get_pool(backend, actor, pool_id)).status != "ready":
        return unfinished_page(visit, pool)
    uploads = media.count_files(backend, actor, pool_id)
    cases = pools.list_cases(backend, actor, pool_id, visit.paging(20, newest_first=False))
    shown = {case.row: media.find_media(backend, pool_id, case.values) for case in cases.items}
    return visit.render(
        "pools/pool.html", pool=pool, cases=cases, uploads=uploads, media=shown, **_embedding_state(visit, pool_id)
    )


@router.get("/pools/{pool_id}/cases.{format}")
def download(visit: Visiting, pool_id: Id, format: Format) -> Response:
    return table_download(
        f"pool-{pool_id}", [pools.get_table(visit.backend, visit.actor, pool_id).cells], Output(format=format)
    )


@router.post("/pools/{pool_id}/delete")
def delete(visit: Visiting, pool_id: Id) -> Response:
    pools.delete_pool(visit.backend, visit.actor, pool_id)
    return visit.redirect("/pools")


@router.post("/pools/{pool_id}/media", max_body_size=MOST_BYTES)
def add_media(visit: Visiting, pool_id: Id, form: Sent) -> Response:
    with about("files"):
        media.add_files(
            visit.backend, visit.actor, pool_id, [(str(one.filename), one.file) for one in form.files("files")]
        )
    return visit.redirect(f"/pools/{pool_id}")


@router.get("/pools/{pool_id}/media")
def show_medium(visit: Visiting, pool_id: Id, name: str = "") -> Response:
    visit.actor.require_manager()
    return media_response(*media.read_file(visit.backend, pool_id, name), visit.request.headers.get("range"))


@router.get("/pools/{pool_id}/embeddings")
def embedding_progress(visit: Visiting, pool_id: Id) -> Response:
    return visit.render("pools/embeddings.html", **_embedding_state(visit, pool_id))


@router.post("/pools/{pool_id}/embeddings")
def embed(visit: Visiting, pool_id: Id, form: Sent) -> Response:
    spec = parse(embeddings.EmbeddingSpec, {"column": form.text("column")})
    embeddings.start_embedding(visit.backend, visit.actor, pool_id, spec)
    return visit.redirect(f"/pools/{pool_id}")


def _embedding_state(visit: Visit, pool_id: int) -> dict[str, Any]:
    jobs = {job.column: job for job in embeddings.list_embeddings(visit.backend, visit.actor, pool_id, RECENT).items}
    offered = embeddings.find_text_columns(visit.backend, visit.actor, pool_id)
    return {"pool_id": pool_id, "jobs": jobs, "text_columns": list(dict.fromkeys([*offered, *jobs]))}
