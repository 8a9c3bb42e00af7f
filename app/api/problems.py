"""Errors as RFC 9457 problem documents."""

from http import HTTPStatus

from fastapi.responses import JSONResponse
from pydantic import BaseModel

MEDIA_TYPE = "application/problem+json"


class Problem(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str


def problem(status: int, detail: str) -> JSONResponse:
    return JSONResponse(
        Problem(
            title=HTTPStatus(status).phrase, status=status, detail=detail.encode(errors="replace").decode()
        ).model_dump(),
        status,
        headers={"WWW-Authenticate": "Bearer"} if status == HTTPStatus.UNAUTHORIZED else None,
        media_type=MEDIA_TYPE,
    )
