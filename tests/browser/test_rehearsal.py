import pytest
from playwright.sync_api import expect

from app.services.demo_tables import server_settings, simulate_load_test
from tests.support.api import Api
from tests.support.programs import ServerThread


@pytest.fixture
def server(tmp_path):
    with ServerThread(tmp_path, rehearsal_processes=1) as server:
        yield server


def test_a_sweep_is_followed_to_its_end_and_its_cheapest_pair_goes_live(server, sign_in, inspect):
    with server.client("manager", "manager") as http:
        api = Api(http)
        api.post("/pools", name="Simulated load tests", rows=[r | simulate_load_test(r) for r in server_settings(400)])
        api.post("/pools", name="Untried settings", rows=server_settings(300, seed=1))
        api.budget(100)
    page = sign_in(server.link("manager", "manager"))

    def start(runs):
        page.get_by_role("link", name="Rehearsals").click()
        page.get_by_role("button", name="Rehearse a session").click()
        page.get_by_role("combobox", name="a pool that is here").select_option(label="Simulated load tests")
        page.get_by_role("button", name="Use this pool").click()
        page.get_by_role("link", name="Find the best row").click()
        page.get_by_label("Goal 1", exact=True).fill("latency in ms")
        page.get_by_label("Goal 2", exact=True).fill("requests per second")
        page.get_by_label("Goal 2 should be").select_option("max")
        page.get_by_label("Bayes").uncheck()
        page.get_by_label("Runs of each").fill(runs)
        page.get_by_label("Sweep:").check()
        page.get_by_text("The pairs to try").click()
        page.get_by_label("Most answers").fill("25")
        page.get_by_label("Budgets").fill("10, 15, 20 many")
        page.get_by_role("button", name="Rehearse").click()
        expect(page.locator("form .problem")).to_contain_text("whole numbers")
        page.get_by_label("Budgets").fill("10, 15, 25 40")
        page.get_by_label("Numbers of checks").fill("1, 2, 3, 5")
        page.get_by_role("button", name="Rehearse").click()
        expect(page.get_by_role("progressbar")).to_be_visible()

    start("1000")
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator(".state")).to_contain_text("Cancelled")

    start("12")
    expect(page.locator("#standings tbody tr")).to_contain_text(["poles", "random"], timeout=240_000)
    expect(page.locator("#runs circle")).to_have_count(24)
    expect(page.locator(".sweep").first.locator("rect.cell")).to_have_count(16)
    inspect(page, "rehearsal", 1420)
    page.get_by_label("Mean win to reach").fill("80,5")
    page.get_by_role("button", name="Find the cheapest pair").click()
    expect(page.locator(".sweep").first).to_contain_text("The cheapest pair to reach 80.5")
    budget, check = (int(word) for word in page.locator(".sweep strong").first.inner_text().split() if word.isdigit())
    page.get_by_label("Pool to go live on").select_option(label="Untried settings")
    page.get_by_role("combobox", name="Budget").select_option("1")
    page.get_by_role("button", name="Start a live session with these settings").first.click()
    page.wait_for_url("**/sessions/1")
    with server.client("manager", "manager") as http:
        session = Api(http).items("/sessions/1/premises")[0]["settings"]
    assert [session[name] for name in ("pool_id", "budget_id", "max_requests")] == [2, 1, budget]
    assert (session["strategy"], session["check"]) == ("poles", check)
