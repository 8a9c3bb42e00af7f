"""The desk under double clicks, lost replies and lost holds."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.api import Api
from tests.support.fitted import tickets
from tests.support.pages import drop_reply, open_desk
from tests.support.programs import ServerThread, wait_until

ROWS = tickets(120)[0]
LABELS = ["refund", "delivery", "broken"]


@pytest.fixture
def server(tmp_path, clock):
    with ServerThread(tmp_path, now=lambda: clock.now) as server:
        yield server


@pytest.fixture
def start_desk(server, sign_in, api):
    """Starts session 1, and returns its desk once that shows a case."""

    def start(labels=LABELS, **settings):
        page = sign_in(server.link("specialist", "specialist"))
        session = api.start_fitted(ROWS, labels, **{"strategy": "random", "name": "Tickets"} | settings)
        wait_for_case(open_desk(page, session))
        return page

    return start


def wait_for_case(page, other_than=None):
    """Return the row shown, once it accepts input."""
    expect(page.locator("#desk:not(.debouncing) .query")).not_to_have_attribute("data-row", str(other_than))
    return int(page.locator(".query").get_attribute("data-row"))


def list_answers(api):
    return [(answer["label"], answer["note"]) for answer in api.items("/sessions/1/answers")]


def type_note(page, text):
    if not page.get_by_label("Note for the manager").is_visible():
        page.get_by_role("button", name="Note", exact=True).click()
    page.get_by_label("Note for the manager").fill(text)


@pytest.mark.parametrize("device", ["mouse", "keyboard"])
def test_a_second_press_does_not_label_the_next_case(start_desk, api, device):
    page = start_desk()
    first_row = wait_for_case(page)
    box = page.get_by_role("button", name="refund").bounding_box()
    page.clock.install()
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 1)
    for _ in range(2):
        if device == "mouse":
            page.mouse.click(box["x"] + 10, box["y"] + 10)
        else:
            page.keyboard.press("r")
        expect(page.locator(".query")).not_to_have_attribute("data-row", str(first_row))
        page.clock.run_for(200)
    page.clock.resume()
    wait_for_case(page)
    page.get_by_role("button", name="broken").click()
    expect(page.locator(".saved")).to_contain_text("broken")
    assert list_answers(api) == [("refund", None), ("broken", None)]


def test_a_note_typed_after_a_lost_reply_is_saved(start_desk, api):
    page = start_desk()
    page.route("**/answer", drop_reply, times=1)
    page.keyboard.press("r")
    expect(page.get_by_role("button", name="Try again")).to_be_visible()
    type_note(page, "unsure")
    page.get_by_role("button", name="Try again").click()
    expect(page.locator(".saved")).to_contain_text("refund")
    assert (list_answers(api)[-1], api.get("/sessions/1")["requests_used"]) == (("refund", "unsure"), 1)


def test_another_label_after_a_lost_reply_corrects_the_first(start_desk, api):
    page = start_desk()
    page.route("**/answer", drop_reply, times=1)
    page.keyboard.press("r")
    expect(page.get_by_role("button", name="Try again")).to_be_visible()
    page.keyboard.press("b")
    expect(page.locator(".saved")).to_contain_text("broken")
    assert (list_answers(api)[-1], api.get("/sessions/1")["requests_used"]) == (("broken", None), 1)


def test_notes_survive_undo_and_can_be_added_to_an_earlier_answer(start_desk, api, inspect):
    page = start_desk()
    first_row = wait_for_case(page)
    page.keyboard.press("r")
    second_row = wait_for_case(page, other_than=first_row)
    type_note(page, "about the second")
    page.get_by_role("button", name="Undo").click()
    expect(page.locator(".changing")).to_be_visible()
    type_note(page, "about the first")
    inspect(page, "undo-with-note", 640)
    page.get_by_role("button", name="Keep it").click()
    assert wait_for_case(page, other_than=first_row) == second_row
    assert list_answers(api) == [("refund", None), ("refund", "about the first")]

    page.get_by_role("button", name="Undo").click()
    page.get_by_role("button", name="broken").and_(page.locator("[hx-post*=correction] *")).click()
    assert wait_for_case(page, other_than=first_row) == second_row
    expect(page.get_by_label("Note for the manager")).to_have_value("about the second")

    page.get_by_role("link", name="Your answers").click()
    page.get_by_role("button", name="Change").click()
    type_note(page, "on reflection")
    page.get_by_role("button", name="Save only the note").click()
    expect(page.locator(".rows")).to_contain_text("on reflection")
    assert list_answers(api)[-1] == ("broken", "on reflection")


def test_a_stalled_save_is_reported_on_screen_on_a_phone(start_desk, inspect):
    page = start_desk([f"a label with a long name {letter}" for letter in "abcdefghijkl"])
    page.set_viewport_size({"width": 390, "height": 640})
    page.clock.install()
    page.route("**/answer", lambda _: None)
    page.get_by_role("button", name="long name a").click()
    page.clock.run_for(3000)
    expect(page.get_by_text("Still waiting for the server")).to_be_in_viewport(ratio=0.9)
    page.clock.run_for(12_000)
    expect(page.locator(".answer .problem")).to_contain_text("may not be saved")
    expect(page.get_by_role("button", name="Try again")).to_be_in_viewport(ratio=0.9)
    page.clock.resume()
    inspect(page, "stalled-save-phone", 900)


def test_a_hold_counts_down_is_renewed_by_activity_and_its_loss_is_shown(start_desk, api, clock, inspect):
    page = start_desk(hold_seconds=100)
    row = wait_for_case(page)
    clock.advance(seconds=60)
    expect(page.locator("#hold")).to_contain_text(re.compile(r"another 3\d s"))
    type_note(page, "half written")
    expect(page.locator("#hold")).to_contain_text(re.compile(r"another 9\d s"))

    clock.advance(seconds=101)
    expect(page.locator("#hold-lost")).to_contain_text("no longer yours")
    expect(page.get_by_role("button", name="refund")).to_be_disabled()
    inspect(page, "hold-lost", 640)
    page.get_by_role("button", name="Continue").click()
    expect(page.get_by_role("button", name="refund")).to_be_enabled()
    assert wait_for_case(page) == row
    expect(page.get_by_label("Note for the manager")).to_have_value("half written")

    api.post("/sessions/1/stop")
    expect(page.locator("#hold-lost")).to_contain_text("no longer needed")


def test_a_specialist_taken_off_a_session_is_told_that_their_answer_is_saved(server, sign_in, api, inspect):
    page = open_desk(sign_in(server.link("specialist", "specialist")), api.start_search())
    page.get_by_label("cost").fill("3")
    api.call("PATCH", "/sessions/1", json={"specialists": ["manager"]})
    expect(page.locator("#hold-lost")).to_be_visible()
    page.get_by_role("button", name="Save").click()
    expect(page.locator("#desk")).to_contain_text(
        re.compile(r"Saved for row \d+: cost 3\.\s+This session is no longer open")
    )
    inspect(page, "desk-closed", 400)


def test_each_set_aside_case_can_be_picked(start_desk):
    page = start_desk()
    rows = [wait_for_case(page)]
    for _ in range(2):
        page.keyboard.press("ArrowRight")
        rows.append(wait_for_case(page, other_than=rows[-1]))
    for row in rows:
        page.locator("#deferred").get_by_role("button", name=f"Row {row}", exact=True).click()
        expect(page.locator(".query")).to_have_attribute("data-row", str(row))


def test_a_stopped_desk_resumes_after_a_top_up(start_desk, api):
    page = start_desk(budget_id=api.budget(1), price={"default": 1}, error_loss=100)
    page.keyboard.press("r")
    expect(page.locator(".stop")).to_be_visible()
    api.call("PATCH", "/budgets/1", json={"limit": 5})
    wait_for_case(page)


def test_a_manager_pays_for_an_unpaid_answer(server, sign_in, api, clock, inspect):
    session = api.start_search(budget_id=api.budget(1), hold_seconds=10)
    with server.client("specialist", "specialist") as http:
        late_query = Api(http).next(session)
        clock.advance(seconds=11)
        wait_until(lambda: api.money(1) == (0, 0))
        api.play_search(session)
        Api(http).answer(late_query, values={"cost": 5})
    page = sign_in(server.link("manager", "manager"))
    page.goto(session)
    page.get_by_role("button", name="Pay and use").click()
    expect(page.locator("#unpaid")).to_contain_text("Top it up first")
    inspect(page, "unpaid", 1100)
    api.call("PATCH", "/budgets/1", json={"limit": 2})
    page.reload()
    page.get_by_role("button", name="Pay and use").click()
    expect(page.locator("#unpaid")).to_have_count(0)
    assert api.money(1) == (2, 0)
