from typing import Annotated

from fastapi import Form, Query, Request, Response, UploadFile
from fastapi.concurrency import run_in_threadpool

from app.api.routing import SENDS_TABLE, Caller, CallKey, Paged, Served, Written, token_router
from app.downloads import table_download
from app.errors import Invalid
from app.services import embeddings, importing, media, pools
from app.services.access import Actor
from app.services.fields import Id, Name, Spec, parse, parse_json
from app.services.idempotency import once
from app.services.paging import Page
from app.tables.sheet import MOST_BYTES

# FastAPI has no way to declare a body that is either JSON or a form, so `description` adds these two schemas.
_EITHER_BODY = {
    "application/json": {"schema": {"$ref": "#/components/schemas/RowsSpec"}},
    "multipart/form-data": {"schema": {"$ref": "#/components/schemas/PoolFile"}},
}

router = token_router("pools", Actor.require_submitter)


class PoolFile(importing.PoolSpec):
    file: UploadFile
    name: Name = "pool"
    """The file's name, if it has one."""


class MediaFiles(Spec):
    files: list[UploadFile]


@router.post(
    "/pools",
    status_code=201,
    max_body_size=MOST_BYTES,
    openapi_extra={"requestBody": {"required": True, "content": _EITHER_BODY}},
    responses={202: {"model": pools.Pool, "description": "The file is large, and is being imported"}},
)
async def create_pool(
    request: Request, response: Response, backend: Served, actor: Caller, key: CallKey = None
) -> pools.Pool:
    """From rows, or from a file: CSV, TSV, xlsx, JSON, JSON Lines or Parquet, gzipped or in a zip with its media."""
    actor.require_submitter()
    if not request.headers.get("content-type", "").lower().startswith("multipart/"):
        rows = await run_in_threadpool(parse_json, importing.RowsSpec, await request.body())
        return await run_in_threadpool(once, backend, actor, key, importing.import_rows, pools.get_pool, rows)
    async with request.form() as form:
        if len(files := form.getlist("file")) != 1 or isinstance(file := files[0], str):
            raise Invalid("Send the table as one file, in the form field `file`.")
        fields = {name: value for name, value in form.items() if value != "" and name != "file"}
        spec = parse(
            importing.PoolSpec, {"name": file.filename or "pool", **fields, "missing": form.getlist("missing")}
        )
        pool = await run_in_threadpool(
            once, backend, actor, key, importing.import_file, pools.get_pool, spec, file.file
        )
    if pool.status != "ready":
        response.status_code = 202
    return pool


@router.get("/pools")
def list_pools(backend: Served, actor: Caller, which: Annotated[pools.PoolFilter, Query()]) -> Page[pools.Pool]:
    """A client gets those that it has submitted."""
    return pools.list_pools(backend, actor, which)


@router.get("/pools/{pool_id}")
def get_pool(backend: Served, actor: Caller, pool_id: Id) -> pools.Pool:
    """With the `status` and `progress` of its import, and `notes` on what was left out or rewritten."""
    return pools.get_pool(backend, actor, pool_id)


@router.delete("/pools/{pool_id}", status_code=204)
def delete_pool(backend: Served, actor: Caller, pool_id: Id) -> None:
    """Only one that no session or rehearsal has used. It also cancels an import."""
    pools.delete_pool(backend, actor, pool_id)


@router.post("/pools/{pool_id}/media", max_body_size=MOST_BYTES)
def add_media(
    backend: Served, actor: Caller, pool_id: Id, form: Annotated[MediaFiles, Form(media_type="multipart/form-data")]
) -> media.Uploads:
    """Images and sounds that the pool's cells name. A file replaces an earlier one of its name."""
    return media.add_files(backend, actor, pool_id, [(one.filename or "", one.file) for one in form.files])


@router.get("/pools/{pool_id}/cases")
def list_cases(backend: Served, actor: Caller, pool_id: Id, paging: Paged) -> Page[pools.Case]:
    """Each with its row and its cells."""
    return pools.list_cases(backend, actor, pool_id, paging)


@router.get("/pools/{pool_id}/export", **SENDS_TABLE)
def export_pool(backend: Served, actor: Caller, pool_id: Id, output: Written) -> Response:
    """Its cells, as they were read."""
    return table_download(f"pool-{pool_id}", [pools.get_table(backend, actor, pool_id).cells], output)


@router.post("/pools/{pool_id}/embeddings", status_code=202)
def embed_column(backend: Served, actor: Caller, pool_id: Id, spec: embeddings.EmbeddingSpec) -> embeddings.Embedding:
    """Starts a job that computes sentence embeddings. The server needs a model for that."""
    return embeddings.start_embedding(backend, actor, pool_id, spec)


@router.get("/pools/{pool_id}/embeddings")
def list_embeddings(backend: Served, actor: Caller, pool_id: Id, paging: Paged) -> Page[embeddings.Embedding]:
    """With how far each job has come."""
    return embeddings.list_embeddings(backend, actor, pool_id, paging)
