"""Forms that are submitted twice, refused, or submitted from a stale page."""

import html
import re
from concurrent.futures import ThreadPoolExecutor
from ipaddress import ip_network

import pytest
from sqlalchemy import func, select

from app.store.schema import metadata
from tests.support.api import as_csv
from tests.support.rehearsals import ROWS, rehearsal_settings, start_rehearsal

LEARNED = {"name": "new", "purpose": "learned", "pool_id": "1", "labels": "keep\ncut", "limit": "9", "unit": "euros"}
GRID_CELLS = ["rule", "prior", "X", "a", "1", "0", "b", "1", "1"]


def count_rows(backend):
    with backend.database.read() as connection:
        return {
            name: connection.scalar(select(func.count()).select_from(table)) for name, table in metadata.tables.items()
        }


def post_form(api, path, confirm=False, **fields):
    """Submit as htmx does. With `confirm`, submit again with the confirmation that the first reply asks for."""
    response = api.http.post(path, data=fields, headers={"HX-Request": "true", "HX-Source": "form"})
    if not confirm:
        return response
    confirmation = html.unescape(re.search(r'name="confirmed" value="([^"]*)"', response.text)[1])
    return post_form(api, path, **fields, confirmed=confirmation)


@pytest.mark.parametrize(
    ("path", "form", "expected_tables"),
    [
        ("/new", LEARNED, ["sessions", "budgets", "families"]),
        ("/rehearsals", LEARNED | {"truth_column": "truth", "runs": "1"}, ["rehearsals", "families"]),
        ("/rehearsals/1/sessions", {"strategy": "random"}, ["sessions", "budgets"]),
        ("/budgets", {"name": "new", "unit": "euros", "limit": "1"}, ["budgets"]),
        ("/families", {"name": "new", "width": "3", "cell": GRID_CELLS}, ["families"]),
        ("/uploads/1", {"name": "new"}, ["pools"]),
        ("/sessions/1/clone", {}, ["sessions"]),
        ("/sessions/1/observations", {"row": "0", "label": "0"}, ["answers"]),
        ("/sessions/1/rules", {"name": "new"}, ["frozen_rules"]),
        ("/webhooks", {"url": "http://127.0.0.1/unused", "events": "budget.low"}, ["webhooks"]),
        ("/people", {"name": "new", "role": "client"}, ["users"]),
        ("/account/token", {"name": "new"}, ["credentials"]),
    ],
)
def test_a_creating_form_creates_once(admin, backend, path, form, expected_tables):
    backend.webhook_networks = [ip_network("127.0.0.1")]
    start_rehearsal(admin, rehearsal_settings(admin, "learned"), money=5, strategies=["random"])
    admin.start_rule()
    admin.http.post("/uploads", files={"file": ("new.csv", as_csv(ROWS["search"]))})
    counts_before = count_rows(backend)
    form = form | {"idempotency_key": "key"}
    with ThreadPoolExecutor(2) as executor:
        responses = list(executor.map(lambda _: admin.http.post(path, data=form), range(3)))
    assert {(response.status_code, response.headers.get("location")) for response in responses} <= {
        (200, None),
        (303, responses[0].headers.get("location")),
    }
    assert admin.http.post(path, data=form | {"edited": "yes"}).status_code == 409
    counts = count_rows(backend)
    assert [counts[name] - counts_before[name] for name in expected_tables] == [1] * len(expected_tables)


def test_a_repeated_token_form_shows_a_working_secret(manager, stranger):
    form = {"name": "script", "idempotency_key": "key"}
    pages = [manager.http.post("/account/token", data=form).text for _ in range(2)]
    headers = [{"Authorization": f"Bearer {re.search(r'"secret">(\w+)', page)[1]}"} for page in pages]
    assert [stranger.get("/api/v1/pools", headers=header).status_code for header in headers] == [401, 200]


@pytest.mark.parametrize("path", ["/new", "/rehearsals"])
def test_a_refused_start_stores_nothing(manager, backend, path):
    manager.pool(ROWS["learned"])
    counts_before = count_rows(backend)
    assert manager.http.post(path, data=LEARNED | {"specialists": "nobody", "truth_column": "truth"}).status_code == 422
    assert count_rows(backend) == counts_before


def test_a_refused_top_up_changes_neither_limit(manager):
    session = manager.start_search(budget_id=manager.budget(20), max_requests=10, check=1)
    manager.play_search(session, 3)
    for form in {"limit": "50", "max_requests": "2"}, {"limit": "1", "max_requests": "12"}:
        assert "cannot go below" in post_form(manager, f"{session}/top-up", confirm=True, **form).text
        assert (manager.get("/budgets/1")["limit"], manager.get(session)["max_requests"]) == (20, 10)
    post_form(manager, f"{session}/top-up", limit="50", max_requests="12")
    assert (manager.get("/budgets/1")["limit"], manager.get(session)["max_requests"]) == (50, 12)


@pytest.mark.parametrize("path", ["/sessions/1/top-up", "/budgets/1/limit"])
def test_a_stale_limit_is_applied_only_after_confirmation(manager, path):
    manager.start_rule(budget_id=manager.budget(3000))
    form = {"shown_limit": "2000", "limit": "2000"}
    assert "has become 3,000 minutes" in post_form(manager, path, **form).text
    assert manager.get("/budgets/1")["limit"] == 3000
    post_form(manager, path, confirm=True, **form)
    assert manager.get("/budgets/1")["limit"] == 2000


def test_a_stale_person_page_does_not_restore_a_role(admin, manager):
    admin.http.post("/people/2", data={"role": "client"})
    stale_form = {"shown_role": "manager", "shown_email": "", "role": "manager", "email": "a@example.org"}
    assert admin.http.post("/people/2", data=stale_form).status_code == 409


@pytest.mark.parametrize(
    ("action", "form"),
    [("stop", {}), ("delete", {"confirmation": "delete"}), ("assignment", {"name": "n", "specialists": "colleague"})],
)
def test_taking_a_held_query_needs_confirmation(manager, specialist, colleague, action, form):
    session = manager.start_search(budget_id=manager.budget(9))
    renewal_path = f"/queries/{specialist.next(session)['id']}/renew"
    assert "specialist is working on a case now" in post_form(manager, f"{session}/{action}", **form).text
    assert specialist.post(renewal_path)["status"] == "open"
    assert post_form(manager, f"{session}/{action}", confirm=True, **form).status_code == 204
    assert specialist.post(renewal_path)["status"] != "open"
