import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from argon2 import PasswordHasher
from fastapi.testclient import TestClient
from sqlalchemy import select, update
from typer.testing import CliRunner

from app.cli.main import cli
from app.cli.opening import read_settings
from app.errors import Refusal
from app.resources import resource_folder
from app.server.application import create_app, wrap
from app.services import passwords
from app.services.backend import Backend
from app.services.credentials import Kind, issue
from app.services.people import ensure_user
from app.store.schema import metadata, users
from tests.support.programs import shared_app

PASSWORD = "a long enough phrase"


@pytest.fixture(autouse=True)
def quick_hashes(monkeypatch):
    monkeypatch.setattr(passwords, "_hasher", PasswordHasher(time_cost=1, memory_cost=8, parallelism=1))
    passwords._decoy.cache_clear()


@pytest.fixture
def link(backend, specialist):
    return f"/link/{issue(backend, ensure_user(backend, 'specialist', None).id, Kind.LINK)}"


def test_a_link_can_be_looked_at_often_but_used_once(stranger, link):
    assert [stranger.get(link).status_code for _ in range(2)] == [200, 200]
    assert "HttpOnly" in stranger.post(link).headers["set-cookie"]
    assert stranger.get("/desk").status_code == 200
    assert stranger.post(link).status_code == 401


def test_links_and_sign_ins_expire(stranger, specialist, link, clock):
    clock.advance(days=7)
    assert (stranger.post(link).status_code, specialist.http.get("/desk").status_code) == (401, 200)
    clock.advance(days=23)
    assert specialist.http.get("/desk").status_code == 303


def test_signing_out_ends_the_sign_in_on_the_server(stranger, specialist):
    stranger.cookies["askwise"] = specialist.http.cookies["askwise"]
    specialist.http.post("/sign-out")
    assert stranger.get("/desk").status_code == 303


def test_guessing_is_stopped_for_a_while(stranger, specialist, clock):
    def attempt(password):
        return stranger.post("/sign-in", data={"name": "specialist", "password": password}).status_code

    assert attempt("decoy") == 401
    specialist.http.post("/account/password", data={"password": PASSWORD})
    assert [attempt("wrong") for _ in range(10)] + [attempt(PASSWORD)] == [401] * 10 + [429]
    clock.advance(minutes=16)
    assert attempt(PASSWORD) == 303


def post_sign_in(http, name="specialist", password=PASSWORD, **fields):
    return http.post("/sign-in", data={"name": name, "password": password, **fields})


def test_changing_a_password_requires_the_current_one(stranger, specialist):
    specialist.http.cookies = dict(specialist.http.post("/account/password", data={"password": PASSWORD}).cookies)
    new_password = {"password": "another long phrase"}
    for current in "", "wrong":
        response = specialist.http.post("/account/password", data=new_password | {"current_password": current})
        assert response.status_code == 422
    assert post_sign_in(stranger, **new_password).status_code == 401
    specialist.http.post("/account/password", data=new_password | {"current_password": PASSWORD})
    assert post_sign_in(stranger, **new_password).status_code == 303


def test_guessing_the_current_password_is_rate_limited(specialist):
    specialist.http.cookies = dict(specialist.http.post("/account/password", data={"password": PASSWORD}).cookies)
    form = {"password": "another long phrase", "current_password": "wrong"}
    assert [specialist.http.post("/account/password", data=form).status_code for _ in range(11)] == [422] * 10 + [429]


def test_a_reset_revokes_tokens_and_ends_the_lockout(stranger, specialist, admin):
    assert [post_sign_in(stranger, "Specialist").status_code for _ in range(11)][-1] == 429
    admin.http.post("/people/1/reset")
    specialist.refused(401, "/desk", "GET")
    assert post_sign_in(stranger).status_code == 401


def test_the_command_resets_a_forgotten_password(stranger, specialist, database_url, monkeypatch):
    specialist.http.post("/account/password", data={"password": PASSWORD})
    monkeypatch.setenv("ASKWISE_DATABASE_URL", database_url)
    result = CliRunner().invoke(cli, ["link", "create", "--user", "specialist", "--reset"])
    assert result.stdout.strip().endswith("?then_password=true")
    assert post_sign_in(stranger).status_code == 401


def test_names_ignore_letter_case(stranger, client_for, admin):
    client_for("Änna", "specialist").http.post("/account/password", data={"password": PASSWORD})
    assert post_sign_in(stranger, "äNNA").status_code == 303
    response = admin.http.post("/people", data={"name": "A\u0308nna".lower(), "role": "manager"})
    assert (response.status_code, "Änna" in response.text) == (409, True)


def test_the_lockout_covers_every_spelling_of_a_name(stranger):
    statuses = [post_sign_in(stranger, name).status_code for name in ["anna", "ANNA"] * 5 + ["Anna"]]
    assert statuses == [401] * 10 + [429]


def test_stored_names_that_differ_only_by_case_stay_distinct(backend, specialist, colleague):
    with backend.database.write() as connection:
        connection.execute(update(users).where(users.c.id == 2).values(name="Specialist"))
    assert [ensure_user(backend, name, None).id for name in ("specialist", "Specialist", "SPECIALIST")] == [1, 2, 1]


@pytest.mark.parametrize(
    ("next_path", "expected"),
    [("/desk/3?a=b", "/desk/3?a=b"), ("//other.test", "/"), ("/\\other.test", "/"), ("https://other.test", "/")],
)
def test_signing_in_redirects_only_to_a_local_path(stranger, specialist, next_path, expected):
    specialist.http.post("/account/password", data={"password": PASSWORD})
    assert post_sign_in(stranger, next=next_path).headers["location"] == expected


def test_guesses_on_several_servers_at_once_all_count_and_so_do_those_from_one_address(open_backend, monkeypatch):
    def guess(number, name="someone", address=None):
        with pytest.raises(Refusal) as refused:
            passwords.sign_in(servers[number % 2], passwords.SignIn(name=name, password="x"), address or str(number))
        return refused.value.status

    servers = [open_backend(), open_backend()]
    monkeypatch.setattr(passwords, "MOST_FROM_AN_ADDRESS", 3)
    with ThreadPoolExecutor(8) as threads:
        assert sorted(threads.map(guess, range(24))) == [401] * 10 + [429] * 14
    assert [guess(number, f"name {number}", "one address") for number in range(4)] == [401, 401, 401, 429]


def test_passwords_are_stored_as_argon2_and_no_secret_as_itself(backend, specialist, link):
    specialist.http.post("/account/password", data={"password": PASSWORD})
    with backend.database.read() as connection:
        stored = str([connection.execute(select(table)).all() for table in metadata.sorted_tables])
    secrets = PASSWORD, link[6:], specialist.http.headers["authorization"][7:]
    assert "$argon2id$" in stored
    assert not any(secret in stored for secret in (*secrets, *(cookie.value for cookie in specialist.http.cookies.jar)))


def test_behind_tls_the_cookie_is_secure_and_kept_to_the_servers_own_path(backend, link):
    backend.public_url = "https://example.org/team/askwise"
    with closing(TestClient(shared_app(backend), follow_redirects=False)) as http:
        signed_in = http.post(f"/team/askwise{link}", headers={"Origin": "https://example.org"})
        assert signed_in.headers["location"] == "/team/askwise/"
        assert signed_in.headers["set-cookie"].endswith("Path=/team/askwise; SameSite=lax; Secure")
        assert http.get("/team/askwise").headers["location"] == "/team/askwise/sign-in"
        for path in "/team/askwise/desk", "/desk":
            assert http.get(path).headers["location"] == "/team/askwise/sign-in?next=%2Fdesk"
        assert http.get("/team/askwise/api/v1/desk").json()["status"] == 401
        assert http.get("/openapi.json").json()["servers"] == [{"url": "/team/askwise"}]


def test_every_address_in_a_template_begins_with_the_servers_own_path():
    for file in resource_folder("templates").rglob("*.html"):
        for address in re.findall(
            r"""\b(?:href|src|action|formaction|hx-get|hx-post)=["']([^"']*)""", file.read_text()
        ):
            assert address.startswith(("{{ root }}", "{{ static(", "{{ source }}", "?", "#")), (file.name, address)


@pytest.mark.parametrize(
    "headers", [{"Sec-Fetch-Site": "same-site"}, {"Origin": "http://elsewhere.test"}, {"Origin": "null"}]
)
def test_a_form_from_another_site_is_refused(manager, headers):
    form = {"name": "b", "unit": "h", "limit": "1"}
    assert manager.http.post("/budgets", data=form, headers=headers).status_code == 403
    assert manager.items("/budgets") == []
    assert manager.http.post("/budgets", data=form, headers={"Origin": "http://testserver"}).status_code == 303


def test_people_change_only_their_own_address_and_tokens_and_no_admin_is_lost(client_for):
    admin, specialist = client_for("admin", "admin"), client_for("specialist", "specialist")
    for path in "/people/1", "/people/1/reset", "/people/1/tokens/1/revoke":
        assert specialist.http.post(path, data={"email": "a@example.org"}).status_code == 403, path
    for person, path in (specialist, "/people/2"), (admin, "/people/1"):
        assert person.http.post(path, data={"role": "manager"}).status_code == 409
    assert specialist.http.post("/people/2", data={"email": "a@example.org\nBcc: b@example.org"}).status_code == 422
    specialist.http.post("/people/2/tokens/1/revoke")
    assert admin.items("/sessions") == []
    admin.http.post("/people/2/tokens/3/revoke")
    specialist.refused(401, "/desk", "GET")


def test_only_the_configured_hosts_join_the_content_security_policy(tmp_path, monkeypatch):
    monkeypatch.setenv("ASKWISE_MEDIA_ORIGINS", "https://IMG.example.org/, http://127.0.0.1:9000")
    with (
        closing(Backend(f"sqlite:///{tmp_path}/a.db", media_origins=read_settings().media_origins)) as backend,
        TestClient(wrap(create_app(backend))) as http,
    ):
        policy = http.get("/sign-in").headers["content-security-policy"]
    assert "default-src 'self'; img-src 'self' https://img.example.org http://127.0.0.1:9000 data:;" in policy
    monkeypatch.setenv("ASKWISE_MEDIA_ORIGINS", "https://a.example.org;script-src")
    with pytest.raises(SystemExit, match="ASKWISE_MEDIA_ORIGINS cannot be used"):
        read_settings()
