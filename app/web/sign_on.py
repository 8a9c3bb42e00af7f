"""The way to the provider of single sign-on, and the way back."""

import secrets

from fastapi import APIRouter, Response

from app.errors import NotFound, NotSignedIn
from app.services import sign_on
from app.settings import Provider
from app.web.routing import COOKIE, Sent, Visit, Visiting
from app.web.sign_in import sanitize_next_path, signed_in

PATH, FLOW_COOKIE, FLOW_SECONDS = "/sign-on", "askwise_sign_on", 600
NEXT_PATH_COOKIE = "askwise_next"

router = APIRouter(include_in_schema=False)


@router.post(PATH)
def begin(visit: Visiting, form: Sent, connect: bool = False) -> Response:
    from app.services import oidc  # here, so that a server without a provider need not load Authlib

    flow = secrets.token_hex(32)
    address = oidc.begin(_provider(visit), visit.address_of(PATH), _bind(visit, flow, connects=connect))
    response = visit.set_cookie(visit.leave_for(address), FLOW_COOKIE, flow, FLOW_SECONDS)
    return visit.set_cookie(response, NEXT_PATH_COOKIE, sanitize_next_path(form.text("next")), FLOW_SECONDS)


@router.get(PATH)
def finish(visit: Visiting, state: str = "", code: str = "", error: str = "") -> Response:
    from app.services import oidc

    provider, flow = _provider(visit), visit.request.cookies.get(FLOW_COOKIE, "")
    connects = oidc.is_begun_with(_bind(visit, flow, connects=True), state)
    if not flow or not oidc.is_begun_with(secret := _bind(visit, flow, connects=connects), state):
        raise NotSignedIn("That sign-in was not begun in this browser, or took too long. Start again.")
    if error or not code:
        raise NotSignedIn(f"The provider did not sign you in: {error[:60] or 'it sent no code'}.")
    identity = oidc.finish(provider, visit.address_of(PATH), secret, code)
    if connects:
        sign_on.connect(visit.backend, visit.request.cookies.get(COOKIE, ""), identity)
        response = visit.redirect("/account?saved=sign-on")
    else:
        next_path = sanitize_next_path(visit.request.cookies.get(NEXT_PATH_COOKIE, ""))
        response = signed_in(visit, sign_on.sign_in(visit.backend, identity), next_path)
    return visit.set_cookie(response, FLOW_COOKIE, "", 0)


def _bind(visit: Visit, flow: str, *, connects: bool) -> str:
    """Connecting rests on the sign-in too, or a cookie planted from a neighbouring host could take an account over."""
    return f"connect {flow} {visit.request.cookies.get(COOKIE, '')}" if connects else f"sign in {flow}"


def _provider(visit: Visit) -> Provider:
    if visit.backend.provider is None:
        raise NotFound("This server has no single sign-on.")
    return visit.backend.provider
