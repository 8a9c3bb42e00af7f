"""Templates, redirects and error pages."""

import re
import secrets
import zlib
from datetime import UTC, datetime
from functools import cache, partial
from http import HTTPStatus
from operator import getitem
from typing import Any

from fastapi import Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from app import wording
from app.errors import ConfirmationRequiredError, Refusal
from app.resources import resource_folder
from app.tables.sheet import as_text
from app.web.chart import Frame, name_tick, name_time


@cache
def _static(root: str, name: str) -> str:
    """The address changes with the file, so browsers may keep it without asking again."""
    return f"{root}/static/{name}?v={zlib.crc32((resource_folder('static') / name).read_bytes()):x}"


def _moment(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"


def _field_moment(moment: datetime) -> str:
    return moment.astimezone(UTC).replace(tzinfo=None).isoformat(timespec="milliseconds").removesuffix(".000")


def _duration(seconds: float) -> str:
    for unit, length in ("days", 86400), ("h", 3600), ("min", 60):
        if seconds >= 2 * length:
            return f"{seconds / length:.0f} {unit}"
    return f"{seconds:.1f} s"


templates = Environment(
    loader=FileSystemLoader(resource_folder("templates")),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
templates.globals |= {
    "Frame": Frame,
    "name_tick": name_tick,
    "name_time": name_time,
    "stop_names": wording.STOP_NAMES,
    "name_verdict": wording.name_verdict,
    "generate_idempotency_key": partial(secrets.token_hex, 16),
}
templates.filters |= {
    "figure": wording.figure,
    "round_estimate": wording.round_estimate,
    "amount": wording.amount,
    "counted": wording.counted,
    "listed": wording.listed,
    "text": as_text,
    "chance": wording.chance,
    "percent": wording.percent,
    "points": wording.points,
    "span": lambda interval: wording.span(interval["low"], interval["high"]),
    "measured": lambda value: as_text(float(f"{value:.12g}")),  # a mean of replicates, without its float noise
    "prefixed": lambda text, prefix: prefix + text,
    "item": getitem,
    "zip": zip,
    "moment": _moment,
    "field_moment": _field_moment,
    "typed": wording.as_typed,
    "duration": _duration,
}


@cache
def _templates_under(root: str) -> Environment:
    """Imported macros see only globals, so each root has an environment of its own."""
    under = templates.overlay()
    under.globals = templates.globals | {"root": root, "static": partial(_static, root)}
    return under


def own_path(request: Request) -> str:
    """Without the path that the server sits under."""
    return str(request.scope["path"]).removeprefix(request.app.state.backend.root)


def render(request: Request, template: str, *, status: int = 200, **context: Any) -> HTMLResponse:
    backend, actor = request.app.state.backend, getattr(request.state, "actor", None)
    context |= {"mails": backend.mailer is not None, "signs_on": backend.provider is not None}
    page = _templates_under(backend.root).get_template(template)
    return HTMLResponse(page.render(actor=actor, path=own_path(request), **context), status)


def is_partial(request: Request) -> bool:
    """Whether the reply is to go into a page that is open already."""
    return "hx-request" in request.headers


def redirect(request: Request, path: str) -> Response:
    return leave_for(request, request.app.state.backend.root + path)


def leave_for(request: Request, address: str) -> Response:
    if is_partial(request):
        return Response(status_code=HTTPStatus.NO_CONTENT, headers={"HX-Redirect": address})
    return RedirectResponse(address, HTTPStatus.SEE_OTHER)


def error_page(request: Request, status: int, detail: str, refusal: Refusal | None = None) -> Response:
    """A form that htmx sent gets only the message, so all that was typed or chosen stays where it is."""
    if not is_partial(request):
        return render(request, "error.html", status=status, title=HTTPStatus(status).phrase, detail=detail)
    named = re.findall(r"`(\w+)", detail)  # messages name settings in backticks
    fields = [*(refusal.fields if refusal else ()), *named]
    response = render(
        request,
        "problem.html",
        status=status,
        detail=detail,
        fields=fields,
        brief=refusal and refusal.brief,
        button_text=refusal.button_text if isinstance(refusal, ConfirmationRequiredError) else None,
    )
    from_form = request.headers.get("hx-source", "").startswith("form")
    response.headers.update(
        {"HX-Retarget": "find .problem" if from_form else "#notice", "HX-Reswap": "innerHTML", "HX-Reselect": "p"}
    )
    return response
