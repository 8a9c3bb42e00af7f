"""Routes that need a sign-in, and what their handlers are given."""

from collections.abc import AsyncIterator, Callable, Coroutine
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar
from urllib.parse import urlencode

from fastapi import APIRouter, Depends, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.datastructures import URL
from fastapi.routing import APIRoute

from app.errors import Conflict, NotSignedIn
from app.services.access import Actor
from app.services.backend import Backend
from app.services.credentials import Kind, identify
from app.services.desk import Shown
from app.services.fields import Name, parse
from app.services.idempotency import KeyReusedError, create_idempotently
from app.services.media import Medium, find_media
from app.services.paging import Paging
from app.web.forms import Form
from app.web.rendering import is_partial, leave_for, redirect, render

COOKIE = "askwise"
MOST_FIELDS = 20_000  # a price for each type, a choice for each column
MOST_FIELD_BYTES = 16 * 2**20


class _SignedInRoute(APIRoute):
    admit: ClassVar[Callable[[Actor], None]]

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_if_signed_in(request: Request) -> Response:
            secret = request.cookies.get(COOKIE, "")
            try:
                request.state.actor = await run_in_threadpool(identify, request.app.state.backend, secret, Kind.SIGN_IN)
            except NotSignedIn:
                return redirect(request, _build_sign_in_path(request))
            type(self).admit(request.state.actor)
            return await handle(request)

        return handle_if_signed_in


def _build_sign_in_path(request: Request) -> str:
    """Return the path of the sign-in page, with the page that was requested or is open as its `next` parameter."""
    if is_partial(request):
        url = URL(request.headers.get("hx-current-url", "/"))
    else:
        url = request.url if request.method == "GET" else URL("/")
    next_path = url.path.removeprefix(request.app.state.backend.root) + (f"?{url.query}" if url.query else "")
    return "/sign-in" if next_path in ("", "/") else f"/sign-in?{urlencode({'next': next_path})}"


def signed_in_router(admit: Callable[[Actor], None] = Actor.require_manager) -> APIRouter:
    """`admit` refuses those whom none of its pages is for, before any upload is read. The services decide the rest."""
    return APIRouter(route_class=type("SignedInRoute", (_SignedInRoute,), {"admit": admit}), include_in_schema=False)


@dataclass(frozen=True)
class Visit:
    request: Request

    @property
    def backend(self) -> Backend:
        backend: Backend = self.request.app.state.backend
        return backend

    @property
    def actor(self) -> Actor:
        actor: Actor = self.request.state.actor
        return actor

    @property
    def client_address(self) -> str | None:
        return self.request.client.host if self.request.client else None

    def find_media(self, case: Shown) -> dict[str, Medium]:
        return find_media(self.backend, case.pool_id, case.values)

    def paging(self, limit: int = 50, *, newest_first: bool = True) -> Paging:
        return parse(
            Paging, {"limit": limit, "after": self.request.query_params.get("after"), "newest_first": newest_first}
        )

    def create_once[ResultT](
        self, form: Form, create: Callable[[Actor], ResultT], replay: Callable[[int], ResultT]
    ) -> ResultT:
        """Call `create` with the actor, or `replay` with the created id if this form has been submitted before."""
        key = parse(Name, form.text("idempotency_key")) if form.has("idempotency_key") else None
        parts = [self.request.url.path, *form.list_parts()]
        try:
            return create_idempotently(self.backend, self.actor, key, parts, create=create, replay=replay)
        except KeyReusedError as error:
            raise Conflict(
                "This form was saved when you first sent it, with the values that it had then. "
                "To create another, reload the page."
            ) from error

    def render(self, template: str, **context: Any) -> Response:
        return render(self.request, template, **context)

    def redirect(self, path: str) -> Response:
        return redirect(self.request, path)

    def leave_for(self, address: str) -> Response:
        return leave_for(self.request, address)

    def address_of(self, path: str) -> str:
        """In full, for a link that leaves this browser."""
        return (self.backend.public_url or str(self.request.base_url).rstrip("/")) + path

    def set_cookie(self, response: Response, name: str, value: str, seconds: int) -> Response:
        is_secure = self.request.url.is_secure or self.address_of("").startswith("https:")
        where = self.backend.root or "/"
        response.set_cookie(name, value, seconds, path=where, httponly=True, samesite="lax", secure=is_secure)
        return response


async def _visit(request: Request) -> Visit:
    return Visit(request)


async def _form(request: Request) -> AsyncIterator[Form]:
    async with request.form(max_fields=MOST_FIELDS, max_part_size=MOST_FIELD_BYTES) as fields:
        yield Form(fields)


Visiting = Annotated[Visit, Depends(_visit)]
Sent = Annotated[Form, Depends(_form)]
