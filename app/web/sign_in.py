"""Signing in with a password or a link, and signing out."""

import re
from typing import Annotated

from fastapi import APIRouter, Query, Response

from app.services import credentials, passwords
from app.services.credentials import LIFETIMES, Kind
from app.services.fields import parse
from app.web.routing import COOKIE, Sent, Visit, Visiting

router = APIRouter(include_in_schema=False)


def signed_in(visit: Visit, secret: str, path: str) -> Response:
    return visit.set_cookie(visit.redirect(path), COOKIE, secret, int(LIFETIMES[Kind.SIGN_IN].total_seconds()))


def sanitize_next_path(path: str) -> str:
    """Return `path` if a redirect to it stays on this server, and "/" otherwise."""
    return path if re.fullmatch(r"/(?![/\\])[!-~]{0,2000}", path) else "/"


@router.get("/sign-in")
def sign_in_page(visit: Visiting, next_path: Annotated[str, Query(alias="next")] = "/") -> Response:
    return visit.render("people/sign_in.html", next_path=sanitize_next_path(next_path))


@router.post("/sign-in")
def sign_in(visit: Visiting, form: Sent) -> Response:
    given = parse(passwords.SignIn, {"name": form.text("name"), "password": form.text("password")})
    secret = passwords.sign_in(visit.backend, given, visit.client_address)
    return signed_in(visit, secret, sanitize_next_path(form.text("next")))


@router.get("/link/{secret}")
def link_page(visit: Visiting, secret: str, then_password: bool = False) -> Response:
    """Opening a link does not use it up, because mail and chat programs open links by themselves."""
    return visit.render(
        "people/link.html", holder=credentials.identify(visit.backend, secret, Kind.LINK), then_password=then_password
    )


@router.post("/link/{secret}")
def follow_link(visit: Visiting, secret: str, then_password: bool = False) -> Response:
    return signed_in(
        visit, credentials.sign_in_by_link(visit.backend, secret), "/account/password" if then_password else "/"
    )


@router.post("/sign-out")
def sign_out(visit: Visiting) -> Response:
    credentials.sign_out(visit.backend, visit.request.cookies.get(COOKIE, ""))
    return visit.set_cookie(visit.redirect("/sign-in"), COOKIE, "", 0)
