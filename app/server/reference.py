"""The API's description and the page that shows it. Neither holds anything of a user's, so they need no sign-in."""

from functools import cache
from typing import Any

from fastapi import APIRouter, FastAPI, Request, Response

from app.api.description import describe_api
from app.web.rendering import render

router = APIRouter(include_in_schema=False)


@router.get("/openapi.json")
def description(request: Request) -> Any:
    return _describe(request.app) | ({"servers": [{"url": root}]} if (root := request.app.state.backend.root) else {})


@router.get("/docs")
def reference_page(request: Request) -> Response:
    return render(request, "reference.html")


@cache
def _describe(app: FastAPI) -> dict[str, Any]:
    return describe_api(app.routes)
