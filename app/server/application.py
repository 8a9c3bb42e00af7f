import gc
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext

from fastapi import FastAPI
from fastapi.middleware.gzip import GZipMiddleware
from fastapi.staticfiles import StaticFiles
from starlette.types import ASGIApp, Lifespan
from threadpoolctl import threadpool_limits

from app.api import (
    answers,
    audits,
    budgets,
    changes,
    families,
    pools,
    predictions,
    queries,
    rehearsals,
    rules,
    searches,
    sessions,
    webhooks,
)
from app.logs import start_logging
from app.resources import resource_folder
from app.server import monitoring, reference
from app.server.failures import HANDLERS
from app.server.guard import Guard
from app.services.backend import Backend
from app.services.precompiling import compiling_aside
from app.services.readiness import prepare_for_rules
from app.services.upkeep import running_jobs, running_upkeep
from app.settings import Settings
from app.web import audits as audit_pages
from app.web import budgets as budget_pages
from app.web import changes as change_pages
from app.web import desk, home, importing, ledger, managing, new_session, people, sign_in, sign_on
from app.web import families as family_pages
from app.web import pools as pool_pages
from app.web import predictions as prediction_pages
from app.web import rehearsals as rehearsal_pages
from app.web import rules as rule_pages
from app.web import searches as search_pages
from app.web import sessions as session_pages
from app.web import webhooks as webhook_pages

MOST_BODY_BYTES = 2**20  # routes that take tables allow more

# Routes are tried in this order, so those that specialists wait for come first.
API = (
    queries,
    answers,
    sessions,
    pools,
    families,
    budgets,
    rules,
    predictions,
    searches,
    audits,
    rehearsals,
    webhooks,
    changes,
)
PAGES = (
    desk,
    sign_in,
    sign_on,
    people,
    change_pages,
    home,
    importing,
    pool_pages,
    webhook_pages,
    family_pages,
    budget_pages,
    new_session,
    session_pages,
    managing,
    ledger,
    rule_pages,
    prediction_pages,
    search_pages,
    audit_pages,
    rehearsal_pages,
)


def create_app(backend: Backend, lifespan: Lifespan[FastAPI] | None = None) -> FastAPI:
    app = FastAPI(
        openapi_url=None,  # `reference` serves the description, and a page that needs no other host
        max_body_size=MOST_BODY_BYTES,
        exception_handlers=HANDLERS,
        lifespan=lifespan,
    )
    app.state.backend = backend
    app.add_middleware(GZipMiddleware, minimum_size=2000, compresslevel=1)
    for module in (*API, *PAGES, reference, monitoring):
        app.include_router(module.router)
    app.mount("/static", StaticFiles(directory=resource_folder("static")))
    return app


def wrap(app: FastAPI) -> ASGIApp:
    """Added as middleware, these would not see the responses of FastAPI's own outer layers."""
    return monitoring.Watched(Guard(app, app.state.backend))


def create_served_app() -> ASGIApp:
    """What each server process runs: the application on the configured database, with its upkeep."""
    start_logging((settings := Settings()).log_level)
    backend = Backend.configured(settings)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        prepare_for_rules(backend)
        gc.freeze()  # a full collection that walks every imported module would hold up an answer by 100 ms
        jobs = running_jobs(backend, settings.rehearsal_processes) if settings.runs_jobs else nullcontext()
        # The matrices are small, and sums on one thread come out the same every time.
        with threadpool_limits(1), compiling_aside(), running_upkeep(backend), jobs:
            yield
        backend.close()

    return wrap(create_app(backend, lifespan))
