"""Every route, called as every role on a filled database. A route that is not listed here fails."""

import re
import sqlite3
from contextlib import closing
from ipaddress import ip_network

import pytest
from fastapi.routing import iter_route_contexts

from app.api.examples import EXAMPLES
from app.server.application import create_app
from tests.support import filled
from tests.support.filled import PEOPLE

ADMINS = {"admin"}
MANAGERS = {"manager", *ADMINS}
OWNERS = {"client", *MANAGERS}  # the client has submitted the sessions' pool
ASSIGNED = {"specialist", *MANAGERS}  # the sessions name the specialist, and not their colleague
EVERYONE = set(PEOPLE)

# `~` is /api/v1, and `#` stands for an id or a format.
ROUTES = [
    (
        {"stranger", *EVERYONE},
        "GET /sign-in, POST /sign-in, POST /sign-out, GET /link/#, POST /link/#, POST /sign-on, GET /sign-on, "
        "GET /docs, GET /openapi.json, GET /healthz, GET /readyz, GET /static",
    ),
    (set(), "GET /metrics"),
    (EVERYONE, "GET /, GET /account, GET /account/password, POST /account/password, POST /account/token, GET ~/desk"),
    ({"colleague", *ASSIGNED}, "GET /desk"),
    ({"specialist", *ADMINS}, "POST /people/#, POST /people/#/tokens/#/revoke"),
    (
        {"specialist"},
        "POST ~/queries/#/answer, POST ~/queries/#/defer, POST ~/queries/#/renew, POST /queries/#/hold, "
        "POST /queries/#/answer, POST /queries/#/defer, POST /queries/#/take-up, POST /queries/#/rest",
    ),
    (
        ASSIGNED,
        "POST ~/sessions/#/next, GET ~/sessions/#/owed, POST ~/queries/#/release, POST ~/answers/#/correction, "
        "GET /desk/#, POST /desk/#/next, GET /desk/#/answers, GET /desk/#/owed, POST /queries/#/release, "
        "GET /queries/#/media, GET /answers/#/correction, POST /answers/#/correction",
    ),
    (ASSIGNED | OWNERS, "GET ~/sessions/#/answers"),
    ({"other client", *OWNERS}, "POST ~/pools, GET ~/pools, GET ~/sessions"),
    (
        OWNERS,
        "GET ~/pools/#, DELETE ~/pools/#, POST ~/pools/#/media, GET ~/pools/#/cases, GET ~/pools/#/export, "
        "GET ~/sessions/#, GET ~/sessions/#/answers/export, POST ~/sessions/#/arrivals, GET ~/sessions/#/arrivals, "
        "POST ~/sessions/#/predict, POST ~/sessions/#/predictions, GET ~/sessions/#/predictions, "
        "GET ~/sessions/#/draws, GET ~/sessions/#/ranking, "
        "GET ~/sessions/#/rules, GET ~/rules/#, GET ~/rules/#/file, "
        "GET ~/rules/#/audits, POST ~/rules/#/predict, POST ~/rules/#/predictions",
    ),
    (
        MANAGERS,
        "POST ~/pools/#/embeddings, GET ~/pools/#/embeddings, POST ~/families, POST ~/families/upload, GET ~/families, "
        "GET ~/families/#, POST ~/budgets, GET ~/budgets, GET ~/budgets/#, PATCH ~/budgets/#, GET ~/budgets/#/ledger, "
        "GET ~/ledger, GET ~/ledger/export, POST ~/sessions, POST ~/sessions/estimate, PATCH ~/sessions/#, "
        "DELETE ~/sessions/#, POST ~/sessions/#/pause, POST ~/sessions/#/resume, POST ~/sessions/#/archive, "
        "POST ~/sessions/#/clone, POST ~/sessions/#/stop, GET ~/sessions/#/export, GET ~/sessions/#/premises, "
        "POST ~/sessions/#/observed-delays, POST ~/sessions/#/what-if, GET ~/sessions/#/comparison, "
        "GET ~/sessions/#/policy, POST ~/sessions/#/labels, GET ~/sessions/#/review, POST ~/sessions/#/rules, "
        "POST ~/sessions/#/worksheet, GET ~/sessions/#/worksheet, POST ~/sessions/#/results, GET ~/sessions/#/queries, "
        "POST ~/sessions/#/observations, POST ~/audits/estimate, POST ~/sessions/#/audit, "
        "POST ~/answers/#/pay, POST ~/answers/#/dismiss, POST /answers/#/resolution, "
        "POST ~/rehearsals, GET ~/rehearsals, GET ~/rehearsals/#, DELETE ~/rehearsals/#, GET ~/rehearsals/#/table, "
        "POST ~/rehearsals/#/cancel, POST ~/rehearsals/#/sessions, "
        "POST /uploads, POST /uploads/#/preview, POST /uploads/#, GET /pools, GET /pools/#, GET /pools/#/progress, "
        "GET /pools/#/cases.#, POST /pools/#/delete, POST /pools/#/media, GET /pools/#/media, GET /pools/#/embeddings, "
        "POST /pools/#/embeddings, GET /families, GET /families/new, POST /families, GET /families/#, GET /budgets, "
        "POST /budgets, GET /budgets/#, POST /budgets/#/limit, GET /ledger, GET /ledger/total, GET /ledger.#, "
        "GET /new, GET /new/purpose, GET /new/settings, GET /new/prices, GET /new/losses, POST /new/audit-losses, "
        "POST /new/estimate, POST /new, GET /sessions/#, GET /sessions/#/answers.#, GET /sessions/#/all.zip, "
        "POST /sessions/#/stop, POST /sessions/#/observations, POST /sessions/#/corrections, GET /sessions/#/manage, "
        "POST /sessions/#/top-up, POST /sessions/#/assignment, POST /sessions/#/shelve, POST /sessions/#/clone, "
        "POST /sessions/#/delete, GET /sessions/#/comparison, GET /sessions/#/policy, POST /sessions/#/what-if, "
        "GET /sessions/#/arrivals, GET /sessions/#/review, POST /sessions/#/labels, GET /sessions/#/premises, "
        "POST /sessions/#/premises, POST /sessions/#/observed-delays, GET /sessions/#/predictions.#, "
        "POST /sessions/#/predictions.#, POST /sessions/#/rules, GET /rules/#/file, GET /sessions/#/worksheet, "
        "POST /sessions/#/worksheet, GET /sessions/#/worksheet.#, POST /sessions/#/results, GET /sessions/#/ranking.#, "
        "POST /sessions/#/audit, POST /rules/#/audit, GET /rules/#/audit, GET /sessions/#/report, "
        "GET /sessions/#/draws.#, GET /rehearsals, POST /rehearsals, GET /rehearsals/#, GET /rehearsals/#/progress, "
        "GET /rehearsals/#/table.#, POST /rehearsals/#/cancel, POST /rehearsals/#/delete, POST /rehearsals/#/sessions",
    ),
    (
        ADMINS,
        "POST ~/webhooks, GET ~/webhooks, DELETE ~/webhooks/#, GET ~/webhooks/#/deliveries, POST ~/webhooks/#/retry, "
        "GET ~/changes, GET /changes, GET /webhooks, POST /webhooks, POST /webhooks/#/retry, POST /webhooks/#/delete, "
        "GET /people, POST /people, GET /people/#, POST /people/#/link, POST /people/#/reset, POST /people/#/revoke",
    ),
]
ALLOWED = {route: roles for roles, routes in ROUTES for route in routes.split(", ")}
# Answers, queries and arrivals are records of who did what themselves. The rest changes nothing that lasts.
UNLOGGED = re.compile(r"GET |.*/(queries/#/\S+|next|correction|arrivals|worksheet|sign-in|sign-out|uploads)$")
SESSIONS = {
    filled.LEARNED: "labels|review",
    filled.SEARCH: "worksheet|results|ranking",
    filled.STREAM: "arrivals",
    filled.AUDIT: "draws|report",
    filled.PAUSED: "resume",
}
BODIES = {
    "answer_query": {"label": "1"},
    "correct_answer": {"label": "0"},
    "record_observation": {"row": 3, "label": "1"},
    "revise_session": {"error_loss": 90},
    "create_webhook": {"url": "http://127.0.0.1/unused"},
}
FORM = {"name": "new", "label": "0", "role": "specialist", "pool_id": "1"}
FORM |= {"password": filled.PASSWORD, "current_password": filled.PASSWORD}
QUERY = {"column": "picture", "name": "one.png", "pool_id": 1, "family_id": 1, "purpose": "rule", "step": "pause"}


def list_routes():
    for route in iter_route_contexts(create_app(None).routes):
        for method in route.methods or ["GET"]:
            yield f"{method} {re.sub(r'{\w+}', '#', route.path.replace('/api/v1', '~'))}", method, route


CALLS = list(list_routes())


@pytest.fixture
def database_url(tmp_path):
    return filled.unpack(tmp_path / "filled.db")


def send(http, key, method, route, held):
    session = next((id_ for id_, names in SESSIONS.items() if re.search(names, key)), filled.TABLE)
    ids = dict.fromkeys(re.findall(r"{(\w+)}", route.path), 1)
    path = route.path.format_map(ids | {"session_id": session, "query_id": held, "format": "csv"})
    file = {"files" if key.endswith("media") else "file": ("one.png", b"type\nX\n")}
    if "~" not in key:
        form = FORM | {"label": "new"} if key.endswith("labels") else FORM
        return http.request(method, path + "/icon.svg" * (path == "/static"), params=QUERY, data=form)
    if route.name in EXAMPLES:
        return http.request(method, path, json=BODIES.get(route.name) or next(iter(EXAMPLES[route.name].values())))
    return http.request(method, path, files=file if route.body_field else None)


def test_every_route_is_listed():
    assert {key for key, *_ in CALLS} == ALLOWED.keys()


@pytest.mark.parametrize("who", ["stranger", *PEOPLE])
def test_each_role_reaches_its_routes_and_no_others_and_its_changes_are_logged(who, client_for, stranger, backend):
    backend.webhook_networks = [ip_network("127.0.0.1")]
    http = stranger if who == "stranger" else client_for(who, PEOPLE[who]).http
    cookies, faults = dict(http.cookies), []
    with closing(sqlite3.connect(backend.database.file)) as live, closing(sqlite3.connect(":memory:")) as kept:

        def ask(statement):
            return live.execute(statement).fetchall()[0][0]

        live.backup(kept)
        held, logged = (
            ask("SELECT id FROM queries WHERE status = 'open' AND user_id = 1"),
            "SELECT max(id) FROM changes",
        )
        for key, method, route in CALLS:
            http.cookies, before = cookies, (ask("PRAGMA data_version"), ask(logged))
            reply = send(http, key, method, route, held)
            has_changed = ask("PRAGMA data_version") != before[0]
            is_refused = reply.status_code in (401, 403, 404) or reply.headers.get("location", "").startswith(
                "/sign-in"
            )
            if "stranger" not in ALLOWED[key] and is_refused == (who in ALLOWED[key]):
                faults.append((key, reply.status_code))
            if has_changed and (who not in ALLOWED[key] or not (UNLOGGED.match(key) or ask(logged) > before[1])):
                faults.append((key, "changed something unseen"))
            if who not in OWNERS and re.search(f"{filled.HIDDEN}|{filled.BUDGET}|{filled.NOTE}", reply.text):
                faults.append((key, "leaked"))
            assert "default-src 'self'" in reply.headers["content-security-policy"]
            if has_changed:
                kept.backup(live)
    assert not faults


def test_a_cookie_will_not_do_for_the_api_nor_a_token_for_a_page(stranger, manager):
    cookie, token = manager.http.cookies["askwise"], manager.http.headers["authorization"]
    for headers in {"Cookie": f"askwise={cookie}"}, {"Authorization": f"Bearer {cookie}"}:
        assert stranger.get("/api/v1/pools", headers=headers).status_code == 401
    for headers in {"Cookie": f"askwise={token[7:]}"}, {"Authorization": token}:
        assert stranger.get("/pools", headers=headers).headers["location"] == "/sign-in?next=%2Fpools"


def test_a_specialist_sees_only_their_own_answers_and_no_figures(manager, specialist, colleague):
    session = manager.start_rule(budget_id=manager.budget(2))
    specialist.play_rule(session, X="0")
    assert [len(person.items(f"{session}/answers")) for person in (manager, specialist, colleague)] == [1, 1, 0]
    assert [len(person.items("/desk")) for person in (specialist, colleague)] == [7, 1]
    assert "2.5 minutes" in manager.post(f"{session}/next")["stop"]["detail"]
    assert not re.search(r"\d", str(colleague.post(f"{session}/next")))


def test_a_page_passed_off_as_a_picture_is_served_as_one(manager):
    script = b"<svg xmlns='http://www.w3.org/2000/svg'><script>alert(1)</script></svg>"
    assert manager.send("POST", "/pools/1/media", files={"files": ("a.svg", script)}).status_code == 422
    manager.call("POST", "/pools/1/media", files={"files": ("a.png", script, "image/svg+xml")})
    headers = manager.http.get("/pools/1/media?name=a.png").headers
    assert (headers["content-type"], headers["x-content-type-options"]) == ("image/png", "nosniff")
