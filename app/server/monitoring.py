"""For an operator's programs: whether the server is ready, its metrics, and a line in the log for each request."""

import hmac
import logging
import os
import time
from collections.abc import Iterator, Mapping
from http import HTTPMethod, HTTPStatus

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, REGISTRY, CollectorRegistry, Histogram, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.errors import NotFound, NotSignedIn
from app.logs import REQUESTS
from app.services import health
from app.services.backend import Backend
from app.store.database import OUTAGES

PATHS = ("/healthz", "/readyz", "/metrics")
BUCKETS = (0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30)

_seconds = Histogram("askwise_request_seconds", "Time to reply.", ["method", "route", "status"], buckets=BUCKETS)
log = logging.getLogger(REQUESTS)
router = APIRouter(include_in_schema=False)


@router.get("/healthz")
async def is_up() -> dict[str, str]:
    return {"status": "up"}


@router.get("/readyz")
def is_ready(request: Request) -> dict[str, str]:
    health.require_ready(request.app.state.backend)
    return {"status": "ready"}


@router.get("/metrics")
def metrics(request: Request) -> Response:
    backend: Backend = request.app.state.backend
    if not backend.metrics_token:
        raise NotFound("Metrics are off until ASKWISE_METRICS_TOKEN is set.")
    presented = request.headers.get("authorization", "")
    if not hmac.compare_digest(presented.encode(), f"Bearer {backend.metrics_token}".encode()):
        raise NotSignedIn("Send ASKWISE_METRICS_TOKEN as `Authorization: Bearer TOKEN`.")
    # With several processes behind one port, each writes its figures to a folder that `serve` has made.
    own = MultiProcessCollector(CollectorRegistry()) if "PROMETHEUS_MULTIPROC_DIR" in os.environ else REGISTRY
    return Response(generate_latest(own) + generate_latest(_Stock(backend)), media_type=CONTENT_TYPE_LATEST)


class Watched:
    """A request is known by its route, never by its path or its query: those hold sign-in links and users' text."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        began, status = time.perf_counter(), int(HTTPStatus.INTERNAL_SERVER_ERROR)

        async def send_noted(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            return await self.app(scope, receive, send_noted)
        finally:
            _note(scope, status, time.perf_counter() - began)


def _note(scope: Scope, status: int, seconds: float) -> None:
    route = getattr(scope.get("route"), "path", "other")
    method = scope["method"] if scope["method"] in HTTPMethod else "other"
    _seconds.labels(method, route, status).observe(seconds)
    if status >= HTTPStatus.BAD_REQUEST or route not in (*PATHS, "/static", "other"):
        actor, client = scope.get("state", {}).get("actor"), scope.get("client")
        ids = {name: int(value) for name, value in scope.get("path_params", {}).items() if _is_id(name, value)}
        facts = {"method": method, "route": route, **ids, "status": status, "ms": round(1000 * seconds, 1)}
        log.info("request", extra={"facts": facts | {"by": actor and actor.id, "from": client and client[0]}})


def _is_id(name: str, value: str) -> bool:
    return name.endswith("_id") and value.isdecimal() and len(value) < 20


class _Stock(Collector):
    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    def collect(self) -> Iterator[Metric]:
        try:
            stock = health.take_stock(self._backend)
        except OUTAGES:
            stock = None
        yield GaugeMetricFamily("askwise_database_up", "Whether the database answers.", stock is not None)
        if stock is None:
            return
        yield CounterMetricFamily("askwise_answers_bought", "Answers that have been charged.", stock.bought)
        yield GaugeMetricFamily("askwise_answers_unpaid", "Late answers that no money was left for.", stock.unpaid)
        yield GaugeMetricFamily("askwise_open_queries", "Queries that have money reserved.", stock.open_queries)
        yield _gauge("askwise_sessions", "Sessions in each state.", "state", stock.sessions)
        yield _gauge("askwise_unfinished_jobs", "Jobs that wait or are being done.", "kind", stock.jobs)
        for name in "limit", "spent", "reserved":
            amounts = {str(budget.id): float(getattr(budget, name)) for budget in stock.budgets}
            yield _gauge(f"askwise_budget_{name}", "In the budget's own unit.", "budget_id", amounts)


def _gauge(name: str, meaning: str, label: str, values: Mapping[str, float]) -> Metric:
    family = GaugeMetricFamily(name, meaning, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family
