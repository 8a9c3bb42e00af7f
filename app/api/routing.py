"""Routes that need a token."""

from collections.abc import Callable, Coroutine
from functools import cached_property
from inspect import iscoroutinefunction, signature
from typing import Annotated, Any, ClassVar

from fastapi import APIRouter, Depends, Header, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.dependencies.utils import get_flat_params
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer

from app.errors import Invalid
from app.services.access import Actor
from app.services.backend import Backend
from app.services.credentials import Kind, identify
from app.services.paging import Paging
from app.tables.writing import MEDIA_TYPES, Output
from app.wording import quoted

_bearer = HTTPBearer(
    auto_error=False, scheme_name="token", description="From your account page, or `askwise token create`."
)


def _in_a_thread(endpoint: Callable[..., Any]) -> Callable[..., Any]:
    """Left to itself, FastAPI goes to a thread once for the endpoint and again to check its reply."""

    async def call(**arguments: Any) -> Any:
        return await run_in_threadpool(endpoint, **arguments)

    call.__name__, call.__doc__ = endpoint.__name__, endpoint.__doc__
    call.__signature__ = signature(endpoint)  # type: ignore[attr-defined]
    return call


class _TokenRoute(APIRoute):
    """FastAPI reads the body before any dependency runs. Whoever may not call is turned away before that."""

    admit: ClassVar[Callable[[Actor], None]]

    def __init__(self, path: str, endpoint: Callable[..., Any], **options: Any) -> None:
        super().__init__(path, endpoint if iscoroutinefunction(endpoint) else _in_a_thread(endpoint), **options)

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_if_known(request: Request) -> Response:
            token = presented.credentials if (presented := await _bearer(request)) else ""
            request.state.actor = await run_in_threadpool(identify, request.app.state.backend, token, Kind.TOKEN)
            type(self).admit(request.state.actor)
            await self._refuse_unknown(request)
            return await handle(request)

        return handle_if_known

    @cached_property
    def _parameters(self) -> set[str]:
        return {field.alias for field in get_flat_params(self.dependant)} - set(self.param_convertors)

    async def _refuse_unknown(self, request: Request) -> None:
        """FastAPI ignores what a handler does not ask for."""
        for name in request.query_params.keys() - self._parameters:
            raise Invalid(f"This call has no parameter {quoted(name)}.")
        takes_none = not (self.body_field or self.openapi_extra) and request.method != "GET"
        if takes_none and (await request.body()).strip() not in (b"", b"{}", b"null"):
            raise Invalid("This call takes no body.")


def token_router(tag: str, admit: Callable[[Actor], None] = Actor.require_manager) -> APIRouter:
    """`admit` refuses those whom none of its calls is for. The services decide the rest."""
    return APIRouter(
        prefix="/api/v1",
        tags=[tag],
        route_class=type("TokenRoute", (_TokenRoute,), {"admit": admit}),
        dependencies=[Depends(_bearer)],
        generate_unique_id_function=lambda route: route.name,
    )


def sends(*media_types: str) -> dict[str, Any]:
    """The arguments of a route whose reply is a file."""
    content: dict[str, Any] = {media_type: {} for media_type in media_types}
    return {"response_class": Response, "responses": {200: {"description": "The file", "content": content}}}


async def _backend(request: Request) -> Any:
    return request.app.state.backend


async def _actor(request: Request) -> Any:
    return request.state.actor


SENDS_TABLE, SENDS_ZIP = sends(*MEDIA_TYPES.values()), sends("application/zip")

Served = Annotated[Backend, Depends(_backend)]
Caller = Annotated[Actor, Depends(_actor)]
Paged = Annotated[Paging, Query()]
Written = Annotated[Output, Query()]
CallKey = Annotated[
    str | None,
    Header(
        alias="Idempotency-Key",
        pattern="^[!-~][ -~]{0,199}$",
        description="Sent again with this key within a week, the call answers with what it created before.",
    ),
]
