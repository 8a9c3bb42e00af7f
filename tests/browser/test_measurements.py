import csv

from playwright.sync_api import expect

from app.services.demo_tables import GOALS, server_settings, simulate_load_test
from tests.support.api import as_csv

SETTINGS = server_settings(400)
THROUGHPUT, LATENCY = (goal["name"] for goal in GOALS)


def test_a_specialist_reports_failures_and_adds_a_goal_later(server, api, sign_in, inspect):
    session = api.start_search(name="Load tests", pool_id=api.pool(SETTINGS), goals=GOALS, max_requests=4, check=0)
    page = sign_in(server.link("specialist", "specialist"))
    page.get_by_role("link", name="Load tests").click()
    for button, said in ("It failed", "failed"), ("It cannot be measured", "impossible"):
        page.get_by_role("button", name=button).click()
        expect(page.get_by_role("status")).to_contain_text(f": {said}.")
    for value in "900", "950":
        page.get_by_label(THROUGHPUT).fill(value)
        page.keyboard.press("Enter")
        expect(page.locator(".answer .problem")).to_contain_text(f'Enter a number for "{LATENCY}"')
        page.get_by_role("button", name="The rest comes later").click()
        expect(page.get_by_role("status")).to_contain_text(f"{THROUGHPUT} {value}, more to come.")
    expect(page.locator(".stop")).to_be_visible()

    page.goto("/desk")
    page.get_by_role("link", name="Values to come for 2 cases").click()
    page.get_by_label(LATENCY).last.fill("44")
    page.get_by_label(LATENCY).first.fill("31,5")
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_contain_text(f"{THROUGHPUT} 900, {LATENCY} 31.5.")
    expect(page.get_by_label(LATENCY)).to_have_value("44")
    inspect(page, "owed")
    assert (api.get(session)["spent"], api.get(session)["result"]["best"]["values"][LATENCY]) == (4, 31.5)


def test_a_manager_sets_a_limit_and_works_by_worksheet(server, api, sign_in, inspect):
    pool = api.pool([row | {"hours": 1 + row["workers"] / 8} for row in SETTINGS])
    page = sign_in(server.link("manager", "manager"))
    page.goto(f"/new/settings?pool_id={pool}&purpose=search")
    for number, name, aim in (1, THROUGHPUT, "max"), (2, LATENCY, "limits"):
        page.get_by_label(f"Goal {number}", exact=True).fill(name)
        page.get_by_label(f"Goal {number} should be").select_option(aim)
    page.get_by_label("own price").select_option("hours")
    page.get_by_role("button", name="Start session").click()
    expect(page.locator("form .problem")).to_contain_text("Give at least one limit.")
    expect(page.get_by_label("At least").nth(1)).to_be_focused()
    page.get_by_label("At most").nth(1).fill("2,5")
    inspect(page, "new-search", 1200)
    page.get_by_role("button", name="Start session").click()

    page.get_by_role("link", name="worksheet").click()
    page.get_by_label("Rows to have open").fill("9")
    page.get_by_role("button", name="Choose the rows").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download as CSV").click()
    lines = list(csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines()))
    results = as_csv([line | simulate_load_test(SETTINGS[int(line["askwise_row"])]) for line in lines[:8]])
    page.get_by_label("Filled-in worksheet").set_input_files(
        {"name": "r.csv", "mimeType": "text/csv", "buffer": results}
    )
    page.get_by_role("button", name="Upload").click()
    expect(page.get_by_role("status")).to_contain_text("Recorded 8 results.")
    expect(page.get_by_role("heading", name="1 row to measure")).to_be_visible()
    inspect(page, "worksheet")

    page.locator(".heading").get_by_role("link", name="pool").click()
    expect(page.locator("#best")).to_contain_text(
        f"None of the 8 measured rows is within the limits: {LATENCY} at most 2.5."
    )
    expect(page.locator("#why")).to_contain_text("for its price. Predicted, with 80% ranges:")
