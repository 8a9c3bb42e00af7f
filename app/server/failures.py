"""Every failure is answered in one way: a problem document under /api, a message on a page."""

import logging
from collections.abc import Callable, Coroutine
from http import HTTPStatus
from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.middleware.body_limit import MAX_BODY_SIZE_SCOPE_KEY

from app.api.problems import problem
from app.errors import Refusal
from app.server import monitoring
from app.services.fields import describe
from app.store.database import OUTAGES
from app.web.rendering import error_page, own_path

log = logging.getLogger(__name__)


def failure(request: Request, status: int, detail: str, refusal: Refusal | None = None) -> Response:
    is_for_a_program = own_path(request).startswith(("/api/", *monitoring.PATHS))
    return problem(status, detail) if is_for_a_program else error_page(request, status, detail, refusal)


def body_too_large(request: Request) -> Response:
    detail = (
        f"The request is larger than {request.scope[MAX_BODY_SIZE_SCOPE_KEY] // 2**20} MB, which is the limit here."
    )
    return failure(request, HTTPStatus.CONTENT_TOO_LARGE, detail)


async def _refused(request: Request, error: Refusal) -> Response:
    return failure(request, error.status, str(error), error)


async def _malformed(request: Request, error: RequestValidationError) -> Response:
    errors = error.errors()
    if errors[0]["type"] == "json_invalid":
        detail = f"The body is not valid JSON: {errors[0]['ctx']['error']}, at character {errors[0]['loc'][-1]}."
    elif isinstance(error.body, bytes):
        detail = "Send the body as JSON, with the header `Content-Type: application/json`."
    else:
        detail = describe({**cause, "loc": cause["loc"][1:] or cause["loc"]} for cause in errors)
    return failure(request, HTTPStatus.UNPROCESSABLE_CONTENT, detail)


async def _unrouted(request: Request, error: HTTPException) -> Response:
    if error.status_code == HTTPStatus.CONTENT_TOO_LARGE:
        return body_too_large(request)
    detail = "There is nothing at this address." if error.status_code == HTTPStatus.NOT_FOUND else error.detail
    response = failure(request, error.status_code, detail)
    response.headers.update(error.headers or {})
    return response


async def _unavailable(request: Request, error: Exception) -> Response:
    log.error("The database failed", exc_info=error)
    detail = "The database is away, full or too busy, so that may not be saved. It is safe to send an answer again."
    response = failure(request, HTTPStatus.SERVICE_UNAVAILABLE, detail)
    response.headers["Retry-After"] = "2"
    return response


async def _crashed(request: Request, error: Exception) -> Response:
    detail = "The server failed, and its log says why. It is safe to send an answer again."
    return failure(request, HTTPStatus.INTERNAL_SERVER_ERROR, detail)


HANDLERS: dict[int | type[Exception], Callable[[Request, Any], Coroutine[Any, Any, Response]]] = {
    Refusal: _refused,
    RequestValidationError: _malformed,
    HTTPException: _unrouted,
    **dict.fromkeys(OUTAGES, _unavailable),
    Exception: _crashed,
}
