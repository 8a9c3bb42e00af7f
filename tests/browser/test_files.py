from ipaddress import ip_network

import openpyxl
from playwright.sync_api import expect

from app.services import importing
from tests.support.api import GRID, as_csv
from tests.support.files import as_xlsx
from tests.support.pages import as_file

ORDERS = [
    ["Orders, spring"],
    [],
    ["order_id", "zip", "placed", "Weight", "state", "Cost-"],
    *([900 + n, 1000 + n % 3, f"{n}/3/2024", n / 8, ["Open", "open", "Closed"][n % 3], 3 * n] for n in range(1, 9)),
]


def test_a_manager_sees_how_a_workbook_is_read_and_changes_it(server, sign_in, api, inspect):
    page = sign_in(server.link("manager", "manager"))
    page.goto("/new")
    page.get_by_label("File of cases").set_input_files(
        as_file("orders.xlsx", as_xlsx(About=[["a"], ["b"]], Orders=ORDERS))
    )
    page.get_by_label("Sheet").select_option("Orders")
    expect(page.locator("#preview")).to_contain_text("could be 2024-03-01 or 2024-01-03")
    page.get_by_label("Dates").select_option("day_first")
    expect(page.locator("#preview")).to_contain_text("choose the ezr header style")
    expect(page.get_by_label("Role of order_id").locator(":checked")).to_have_text("Found: id")
    page.get_by_label("Kind of zip").select_option("category")
    page.get_by_label("Role of Cost-").select_option("min")
    expect(page.locator("#preview")).not_to_contain_text("choose the ezr header style")
    inspect(page, "preview", 1150)
    page.set_viewport_size({"width": 390, "height": 780})
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    page.get_by_role("button", name="Next").click()
    expect(page.get_by_role("heading", name="What do you want?")).to_be_visible()
    assert [(one["kind"], one["role"]) for one in api.get("/pools/1")["columns"]] == [
        *(("number", "id"), ("category", "feature"), ("date", "feature")),
        *(("number", "feature"), ("category", "feature"), ("number", "min")),
    ]

    session = api.start_search(pool_id=1, goals=[{"name": "Cost-", "direction": "min"}])
    api.answer(api.next(session), values={"Cost-": 2.5})
    page.set_viewport_size({"width": 1180, "height": 760})
    page.goto(session)
    with page.expect_download() as download:
        page.get_by_role("link", name="Answers as Excel").click()
    with download.value.path().open("rb") as file:
        assert [cell.value for cell in openpyxl.load_workbook(file).active["C"]] == ["Cost-", 2.5]


def test_a_large_import_that_fails_late_is_mended_without_another_upload(server, sign_in, api, inspect, monkeypatch):
    monkeypatch.setattr(importing, "LARGE_BYTES", 10)
    monkeypatch.setattr(importing, "PREVIEWED_ROWS", 10)
    monkeypatch.setattr("app.tables.delimited.CHARACTERS_AT_ONCE", 300)
    rows = [case | {"x": row} for row, case in enumerate(GRID)] + [GRID[0] | {"x": "lost"}]
    page = sign_in(server.link("manager", "manager"))
    page.goto("/new")
    page.get_by_label("File of cases").set_input_files(as_file("grid.csv", as_csv(rows)))
    expect(page.locator("#preview")).to_contain_text("this is how its beginning reads")
    page.get_by_role("button", name="Next").click()
    expect(page.get_by_text('line 146 has "lost"')).to_be_visible()
    inspect(page, "failed-import")
    page.get_by_text("How the file is read").click()
    page.get_by_label("Also missing").fill("lost")
    page.get_by_role("button", name="Next").click()
    expect(page.get_by_role("heading", name="What do you want?")).to_be_visible()
    assert [(pool["name"], pool["size"]) for pool in api.items("/pools")] == [("grid", 145)]


def test_an_admin_adds_a_webhook_and_tries_a_call_in_the_reference(server, sign_in, api, inspect):
    page = sign_in(server.link("admin", "admin"))
    page.goto("/account")
    page.get_by_role("link", name="Webhooks").click()
    page.get_by_label("Address").fill(f"{server.url}/nothing")
    page.get_by_role("button", name="Add").click()
    expect(page.get_by_text("is an internal address")).to_be_visible()
    server.backend.webhook_networks = [ip_network("127.0.0.1")]
    page.get_by_role("button", name="Add").click()
    expect(page.get_by_role("status")).to_contain_text("whsec_")
    api.start_rule()
    page.reload()
    expect(page.get_by_role("cell", name="query.ready")).to_be_visible()
    expect(page.get_by_text("whsec_")).to_have_count(0)
    inspect(page, "webhooks")

    page.goto("/docs")
    page.get_by_text("Create budget").click()
    page.get_by_role("button", name="Authorize", exact=True).click()
    page.locator("#auth-bearer-value").fill(api.http.headers["Authorization"].split()[1])
    page.get_by_role("button", name="Apply credentials").click()
    page.locator(".auth-btn-wrapper").get_by_role("button", name="Close").click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text('"reserved": 0')
    assert api.get("/budgets/1")["name"] == "January"
