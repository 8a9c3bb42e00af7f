"""Protections that apply to every request."""

from http import HTTPStatus

from fastapi import Request
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.server.failures import body_too_large, failure
from app.services.backend import Backend
from app.web.rendering import own_path


class Guard:
    def __init__(self, app: ASGIApp, backend: Backend) -> None:
        self.app, media = app, " ".join(["'self'", *backend.media_origins])
        self.root, self.origin = (
            backend.root,
            backend.public_url and backend.public_url.removesuffix(backend.root).lower(),
        )
        self.headers = {
            # Pico's stylesheet draws its icons from data URLs.
            "Content-Security-Policy": f"default-src 'self'; img-src {media} data:; media-src {media}; "
            "base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
            "X-Content-Type-Options": "nosniff",
            "Referrer-Policy": "same-origin",
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)

        scope["app"] = self.app  # for a refusal that is made here
        if self.root:
            _put_under(self.root, scope)
        request, replacement = Request(scope), None
        is_versioned = own_path(request).startswith("/static/") and scope["query_string"]

        async def send_guarded(message: Message) -> None:
            nonlocal replacement
            if message["type"] == "http.response.start":
                # Starlette refuses a large body in plain text, without naming the limit.
                if message["status"] == HTTPStatus.CONTENT_TOO_LARGE and _is_plain_text(message):
                    replacement = body_too_large(request)
                    message["headers"] = replacement.raw_headers
                is_kept = is_versioned and message["status"] < HTTPStatus.BAD_REQUEST
                caching = "max-age=31536000, immutable" if is_kept else "no-store"
                MutableHeaders(scope=message).update({**self.headers, "Cache-Control": caching})
            elif replacement:
                message["body"] = replacement.body
            await send(message)

        app = self.app
        if request.method not in ("GET", "HEAD") and _comes_from_another_site(request, self.origin):
            app = failure(request, HTTPStatus.FORBIDDEN, "Another site sent this request, so it was refused.")
        return await app(scope, receive, send_guarded)


def _put_under(root: str, scope: Scope) -> None:
    """A proxy may pass the whole path on, or only what follows the root."""
    path = scope["path"].removeprefix(root) if f"{scope['path']}/".startswith(f"{root}/") else scope["path"]
    scope.update(root_path=root, path=root + (path or "/"))


def _is_plain_text(message: Message) -> bool:
    return MutableHeaders(scope=message).get("content-type", "").startswith("text/plain")


def _comes_from_another_site(request: Request, public_origin: str | None) -> bool:
    """Browsers say where a request comes from, and pages cannot forge that. Other clients have no cookie to abuse."""
    if site := request.headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    if (origin := request.headers.get("origin")) in (None, public_origin):
        return False
    return str(origin).partition("://")[2] != request.headers.get("host")
