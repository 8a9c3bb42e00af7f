"""The manager's pages: no accidental action, and no false statement."""

import pytest
from playwright.sync_api import expect

from app.engine.search.strategies import STRATEGIES
from tests.support.api import GRID, ROW_OF_X, Api
from tests.support.pages import drop_reply


@pytest.fixture
def page(server, sign_in):
    return sign_in(server.link("manager", "manager"))


def open_search_form(page, api):
    page.goto(f"/new/settings?purpose=search&pool_id={api.pool(GRID)}")
    page.get_by_label("Goal 1", exact=True).fill("cost")
    page.get_by_label("Unit", exact=True).fill("euros")


@pytest.mark.parametrize("cause", ["double click", "lost reply"])
def test_one_start_makes_one_session_and_one_budget(page, api, cause):
    open_search_form(page, api)
    page.get_by_label("Spending limit").fill("100")
    expect(page.locator("#estimate")).to_contain_text("euros")
    if cause == "double click":
        page.get_by_role("button", name="Start session").dblclick()
    else:
        page.route("**/new", drop_reply, times=1)
        page.get_by_role("button", name="Start session").click()
        page.get_by_role("button", name="Try again").click()
    page.wait_for_url("**/sessions/1")
    assert (len(api.items("/sessions")), len(api.items("/budgets"))) == (1, 1)


def test_the_unit_is_kept_without_a_limit(page, api):
    open_search_form(page, api)
    page.get_by_role("button", name="Start session").click()
    expect(page.locator("#why")).to_contain_text("at most 50 euros more")
    page.goto("/ledger")
    expect(page.locator("tbody")).to_contain_text("1 euro")


def test_no_forecast_exceeds_the_budget(page, api, inspect):
    open_search_form(page, api)
    page.get_by_label("Price of an answer").fill("19.5")
    page.get_by_label("Spending limit").fill("100")
    page.keyboard.press("Tab")
    expect(page.locator("#estimate")).to_contain_text("up to 5 rows, for at most 100 euros")
    page.get_by_role("button", name="Start session").click()
    expect(page.locator("#why")).to_contain_text("at most 100 euros more")
    page.goto("/budgets")
    expect(page.locator("#budget-1 .figures")).to_contain_text("100 euros at most")
    expect(page.locator("#budget-1")).not_to_contain_text("975")
    expect(page.locator("#attention")).to_contain_text("May run short")
    inspect(page, "capped-forecast", 900)


def test_a_mean_is_called_one_and_a_contradiction_has_no_loss_chart(page, api, inspect):
    session = api.start_rule()
    page.goto(session)
    expect(page.locator("#why")).to_contain_text("On average, the answers still to come cost at most 4.1. This run may")
    api.play_rule(session, Y="0")
    expect(page.locator("#curve svg")).to_be_visible()
    api.post(f"{session}/observations", row=ROW_OF_X, label="1")
    expect(page.locator("#conflict")).to_be_visible()
    expect(page.locator("#live")).not_to_contain_text("Expected loss")
    inspect(page, "contradiction", 700)


def test_lowering_a_limit_needs_confirmation(page, api, inspect):
    page.goto(f"{api.start_rule(budget_id=api.budget(2000))}/manage")
    page.get_by_label("Limit of the budget").fill("500")
    page.get_by_role("button", name="Set the limits").dblclick(delay=100)
    expect(page.locator("form .problem").first).to_contain_text(
        "from 2,000 minutes to 500 minutes. To add 500, type 2500."
    )
    inspect(page, "confirm-limit", 600)
    assert api.get("/budgets/1")["limit"] == 2000
    page.get_by_role("button", name="Set it anyway").click()
    page.wait_for_url("**/sessions/1")
    assert api.get("/budgets/1")["limit"] == 500


def test_a_stale_manage_page_keeps_a_colleagues_changes(server, page, api):
    server.link("expert", "specialist")
    session = api.start_search()
    page.goto(f"{session}/manage")
    api.call("PATCH", session, json={"specialists": ["expert"], "desk": {"instructions": "Theirs."}})
    page.get_by_label("Name").fill("Renamed")
    page.get_by_label("Instructions").fill("Mine.")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Someone else has changed the instructions")).to_be_visible()
    page.get_by_label("Instructions").fill("")
    page.get_by_role("button", name="Save", exact=True).click()
    page.wait_for_url(f"**{session}")
    settings = api.items(f"{session}/premises")[-1]["settings"]
    assert (settings["name"], settings["specialists"], settings["desk"]["instructions"]) == (
        "Renamed",
        ["expert"],
        "Theirs.",
    )


def test_ending_warns_of_a_query_taken_after_the_page_was_opened(server, page, api, inspect):
    session = api.start_search()
    page.goto(f"{session}/manage")
    with server.client("expert", "specialist") as http:
        Api(http).next(session)
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="End session").click()
    expect(page.get_by_text("expert is working on a case now.")).to_be_visible()
    inspect(page, "confirm-end", 1200)
    page.get_by_role("button", name="End it anyway").click()
    expect(page.locator(".state")).to_contain_text("Ended by manager")


def test_a_manager_retries_a_failed_session(page, api, monkeypatch, inspect):
    run_strategy = STRATEGIES["random"]
    faults = [MemoryError()]

    def run_or_raise(strategy_input):
        if faults and len(strategy_input.answers) == 3:
            raise faults[0]
        return run_strategy(strategy_input)

    monkeypatch.setitem(STRATEGIES, "random", run_or_raise)
    session = api.start_search(strategy="random")
    api.play_search(session)
    page.goto("/")
    expect(page.locator("tbody .badge")).to_have_text("Failed")
    page.goto(session)
    expect(page.locator("#failure")).to_contain_text("MemoryError")
    expect(page.locator("#best")).to_contain_text("Best so far")
    inspect(page, "failed-session", 900)
    page.get_by_role("button", name="Try again now").focus()
    faults.clear()
    page.keyboard.press("Enter")
    expect(page.locator(".state .badge")).to_have_text("Running")
