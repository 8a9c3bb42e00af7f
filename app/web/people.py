from fastapi import Response

from app.errors import Conflict
from app.services import credentials, passwords, people
from app.services.access import Actor
from app.services.fields import Id, Name, parse
from app.web.forms import filled
from app.web.routing import Sent, Visit, Visiting, signed_in_router
from app.web.sign_in import signed_in

router = signed_in_router(Actor.require_nothing)


@router.get("/people")
def people_page(visit: Visiting) -> Response:
    return _people(visit)


@router.post("/people")
def invite(visit: Visiting, form: Sent) -> Response:
    visit.actor.require_admin()
    spec = parse(
        people.PersonSpec, {"name": form.text("name"), "role": form.text("role"), "email": form.text("email") or None}
    )
    user_id = visit.create_once(form, lambda actor: people.add_user(visit.backend, actor, spec), int)
    return _people(visit, people.renew_link(visit.backend, visit.actor, user_id))


@router.get("/people/{user_id}")
def person_page(visit: Visiting, user_id: Id) -> Response:
    visit.actor.require_admin()
    return _person(visit, user_id, "people/person.html")


@router.post("/people/{user_id}")
def change_person(visit: Visiting, user_id: Id, form: Sent) -> Response:
    changes = parse(people.PersonChanges, filled(role=form.text("role"), email=form.text("email")))
    if form.has("shown_role"):
        person = people.get_person(visit.backend, visit.actor, user_id)
        shown = form.text("shown_role"), form.text("shown_email") or None
        if (person.role, person.email) not in (shown, (changes.role, changes.email)):
            raise Conflict("Their role or address has changed since this page was opened. Reload it first.")
    people.change_person(visit.backend, visit.actor, user_id, changes)
    return visit.redirect("/account?saved=address" if user_id == visit.actor.id else "/people")


@router.post("/people/{user_id}/link")
def renew_link(visit: Visiting, user_id: Id) -> Response:
    return visit.render(
        "people/new_link.html", link=_as_link(visit, people.renew_link(visit.backend, visit.actor, user_id))
    )


@router.post("/people/{user_id}/reset")
def reset_password(visit: Visiting, user_id: Id) -> Response:
    link = _as_link(visit, people.reset_password(visit.backend, visit.actor, user_id), then_password=True)
    return visit.render("people/new_link.html", link=link)


@router.post("/people/{user_id}/revoke")
def revoke_access(visit: Visiting, user_id: Id) -> Response:
    people.revoke_access(visit.backend, visit.actor, user_id)
    return visit.redirect("/people")


@router.post("/people/{user_id}/tokens/{token_id}/revoke")
def revoke_token(visit: Visiting, user_id: Id, token_id: Id) -> Response:
    credentials.revoke_token(visit.backend, visit.actor, user_id, token_id)
    return visit.redirect("/account" if user_id == visit.actor.id else f"/people/{user_id}")


@router.get("/account")
def account_page(visit: Visiting, saved: str = "") -> Response:
    return _person(visit, visit.actor.id, "people/account.html", saved=saved)


@router.get("/account/password")
def password_page(visit: Visiting) -> Response:
    return visit.render("people/password.html", person=people.get_person(visit.backend, visit.actor, visit.actor.id))


@router.post("/account/password")
def set_password(visit: Visiting, form: Sent) -> Response:
    given = parse(passwords.NewPassword, {name: form.text(name) for name in ("password", "current_password")})
    secret = passwords.set_password(visit.backend, visit.actor, given, visit.client_address)
    return signed_in(visit, secret, "/" if form.has("first") else "/account?saved=password")


@router.post("/account/token")
def create_token(visit: Visiting, form: Sent) -> Response:
    name = parse(Name, form.text("name").strip() or "Unnamed")
    token = visit.create_once(
        form,
        create=lambda actor: credentials.issue(visit.backend, actor.id, credentials.Kind.TOKEN, name, by=actor),
        replay=lambda token_id: credentials.rotate_token(visit.backend, visit.actor, token_id),
    )
    return _person(visit, visit.actor.id, "people/account.html", saved="", token=token)


def _person(visit: Visit, user_id: int, template: str, **more: str) -> Response:
    person, tokens = (
        people.get_person(visit.backend, visit.actor, user_id),
        credentials.list_tokens(visit.backend, visit.actor, user_id),
    )
    return visit.render(template, person=person, tokens=tokens, **more)


def _people(visit: Visit, invited: tuple[str, str] | None = None) -> Response:
    visit.actor.require_admin()
    link = invited and _as_link(visit, invited, then_password=True)
    return visit.render("people/list.html", people=people.list_people(visit.backend, visit.actor), link=link)


def _as_link(visit: Visit, issued: tuple[str, str], *, then_password: bool = False) -> dict[str, str]:
    url = visit.address_of(f"/link/{issued[1]}")
    return {"name": issued[0], "url": f"{url}{'?then_password=true' * then_password}"}
