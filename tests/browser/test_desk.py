import io
import wave

import pytest
from playwright.sync_api import expect

from tests.support.fitted import tickets
from tests.support.pages import as_file, open_desk, png
from tests.support.programs import ServerThread

ROWS, TOPICS = tickets(120)
LABELS = ["refund", "delivery", "broken"]


@pytest.fixture
def server(tmp_path, clock):
    with ServerThread(tmp_path, now=lambda: clock.now) as server:
        yield server


def start_labelling(api, labels=LABELS, rows=ROWS, **settings):
    return api.start_fitted(rows, labels, **{"name": "Support tickets (made up)", "strategy": "random"} | settings)


def row_shown(page, *, other_than=None):
    expect(page.locator(".query")).not_to_have_attribute("data-row", str(other_than))
    return int(page.locator(".query").get_attribute("data-row"))


def pass_time(page, clock, seconds):
    """On the page's clock and the server's alike."""
    clock.advance(seconds=seconds)
    page.clock.set_fixed_time(clock.now)


def test_a_bad_value_is_named_and_what_was_typed_stays(server, sign_in, api):
    session = api.start_search()
    page = open_desk(sign_in(server.link("specialist", "specialist")), session)
    page.get_by_label("cost").fill("twelve")
    page.keyboard.press("Enter")
    expect(page.locator(".answer .problem")).to_have_text('"cost" must be a finite number, not "twelve".')
    expect(page.get_by_label("cost")).to_have_value("twelve")
    assert api.items(f"{session}/answers") == []


def test_a_save_that_fails_says_so_and_can_be_retried(server, sign_in, api):
    session = api.start_rule()
    page = open_desk(sign_in(server.link("specialist", "specialist")), session)
    expect(page.locator(".record dd")).to_have_text("Y")
    for failure, message in [
        (lambda route: route.abort(), "could not be reached"),
        (lambda route: route.fulfill(status=502, body="Proxy"), "502"),
    ]:
        page.route("**/answer", failure, times=1)
        page.keyboard.press("1")
        expect(page.locator(".answer .problem")).to_contain_text(message)
        expect(page.get_by_role("button", name="1")).to_be_enabled()
    page.get_by_role("button", name="Try again").click()
    expect(page.locator(".record dd")).to_have_text("X")
    assert [answer["label"] for answer in api.items(f"{session}/answers")] == ["1"]


def test_a_held_key_answers_once(server, sign_in, api):
    session = api.start_rule()
    page = open_desk(sign_in(server.link("specialist", "specialist")), session)
    expect(page.locator(".record dd")).to_have_text("Y")
    page.keyboard.down("1")
    expect(page.locator(".record dd")).to_have_text("X")
    page.keyboard.down("1")
    page.keyboard.up("1")
    page.keyboard.press("0")
    expect(page.locator(".stop")).to_be_visible()
    assert [answer["label"] for answer in api.items(f"{session}/answers")] == ["1", "0"]


def test_someone_told_to_wait_moves_on_by_themselves(server, sign_in, api):
    session = api.start_rule()
    query = api.next(session)
    page = open_desk(sign_in(server.link("specialist", "specialist")), session)
    expect(page.get_by_text("depends on someone else's answer")).to_be_visible()
    api.post(f"{session}/pause")
    api.answer(query, label="1")
    expect(page.get_by_text("A manager has paused it.")).to_be_visible()
    api.post(f"{session}/resume")
    expect(page.locator(".record dd")).to_have_text("X")
    page.get_by_role("button", name="Put it back").click()
    expect(page.get_by_role("heading", name="Your sessions")).to_be_visible()
    assert api.next(session)["values"] == {"type": "X"}


def test_markup_in_cases_and_labels_stays_text(server, sign_in, api):
    markup = "<img src=x onerror=alert(1)>"
    rules = [{"name": label, "labels": {markup: label}} for label in ('"><b>', "plain")]
    family = api.family(rules, ['"><b>', "plain"])
    session = api.start_rule(name=markup, pool_id=api.pool([{"type": markup}] * 9), family_id=family, price={})
    page = open_desk(sign_in(server.link("manager", "manager")), session)
    expect(page.locator(".record dd")).to_have_text(markup)
    page.get_by_role("button", name='"><b>').click()
    page.get_by_role("button", name="See the result").click()
    expect(page.locator("#rule td")).to_contain_text([markup, '"><b>'])
    expect(page.locator("main img, main b")).to_have_count(0)


def test_a_specialist_works_by_keyboard_alone(server, sign_in, api, inspect):
    desk = {
        "instructions": "Choose what the customer mainly wants.\n\nA broken item counts as broken.",
        "omitted_columns": ["channel"],
    }
    long_rows = [
        row
        | {"text": f"Hello,\n\n{row['text']}. I have written twice already and had no reply, so please look into it."}
        for row in ROWS
    ]
    session = start_labelling(api, rows=long_rows, desk=desk, max_requests=3)
    page = sign_in(server.link("specialist", "specialist"))
    expect(page).to_have_title("(1) Desk · Askwise")
    while "Support tickets" not in page.evaluate("document.activeElement.closest('a')?.textContent ?? ''"):
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    first = row_shown(page)
    expect(page.locator(".record dt")).to_have_text(["text"])
    expect(page.get_by_text("mainly wants")).to_be_visible()
    expect(page.get_by_text("guess")).to_have_count(0)

    page.keyboard.press("ArrowRight")
    second = row_shown(page, other_than=first)
    page.keyboard.press("/")
    page.keyboard.type("bad address? refund /")
    page.keyboard.press("Escape")
    page.keyboard.press("r")
    third = row_shown(page, other_than=second)
    inspect(page, "desk", 700)

    page.keyboard.press("Backspace")
    expect(page.locator(".changing")).to_contain_text("You answered refund.")
    page.keyboard.press("Escape")
    assert row_shown(page, other_than=second) == third
    page.keyboard.press("Backspace")
    expect(page.get_by_label("Note for the manager")).to_have_value("bad address? refund /")
    inspect(page, "undo", 640)
    page.keyboard.press("d")
    expect(page.get_by_role("status")).to_have_text(f"Saved for row {second}: delivery.")
    page.keyboard.press("?")
    expect(page.get_by_text("You set this case aside")).to_be_visible()
    assert row_shown(page) == first
    page.keyboard.press("b")
    expect(page.locator(".stop")).to_contain_text("The session has used all that it may spend.")
    said = [(one["label"], one["note"], one["corrects_id"]) for one in api.items(f"{session}/answers")]
    assert said == [
        ("refund", "bad address? refund /", None),
        ("delivery", "bad address? refund /", 1),
        (None, None, None),
        ("broken", None, None),
    ]


def test_many_labels_are_typed_ahead_and_an_earlier_answer_is_changed(server, sign_in, api, inspect):
    session = start_labelling(api, ["card lost", "lost", "Café", *(f"topic {n}" for n in range(40))])
    page = open_desk(sign_in(server.link("specialist", "specialist")), session)
    rows = [row_shown(page)]
    for text, downs, first in [("lost", 0, "lost"), ("lost", 1, "lost"), ("cafe", 0, "Café")]:
        page.keyboard.type(text)
        expect(page.get_by_role("option").first).to_have_text(first)
        if downs:
            page.keyboard.press("ArrowDown")
            inspect(page, "type-ahead")
        page.keyboard.press("Enter")
        rows.append(row_shown(page, other_than=rows[-1]))
    page.get_by_role("link", name="Your answers").click()
    page.get_by_role("button", name=f"Change Row {rows[0]}", exact=True).click()
    page.get_by_role("combobox").fill("ic 39")
    page.get_by_role("option").click()
    expect(page.locator(".rows strong")).to_contain_text(["topic 39", "Café", "card lost"])
    assert [one["label"] for one in api.items(f"{session}/answers")] == ["lost", "card lost", "Café", "topic 39"]


def test_a_reload_keeps_the_draft_and_each_case_has_its_own_working_time(server, sign_in, api, clock):
    session = api.start_search(goals=[{"name": "cost", "direction": "min", "unit": "kg"}])
    page = sign_in(server.link("specialist", "specialist"))
    pass_time(page, clock, 500)
    first = row_shown(open_desk(page, session))
    page.get_by_label("cost").fill("1,5 kg")
    pass_time(page, clock, 20)
    page.reload()
    expect(page.get_by_label("cost")).to_have_value("1,5 kg")
    pass_time(page, clock, 10)

    page.get_by_role("button", name="Later").click()
    row_shown(page, other_than=first)
    pass_time(page, clock, 7)
    other_tab = open_desk(page.context.new_page(), session)
    row_shown(other_tab)
    pass_time(other_tab, clock, 400)  # of which it is left idle for all but five minutes
    other_tab.get_by_label("cost").fill("3")
    other_tab.keyboard.press("Enter")
    expect(other_tab.get_by_role("status")).to_contain_text("cost 3")
    other_tab.get_by_role("button", name=f"Row {first}").click()
    expect(other_tab.get_by_label("cost")).to_have_value("1,5 kg")
    other_tab.keyboard.press("Enter")
    expect(other_tab.get_by_role("status")).to_contain_text("cost 1.5")

    second, deferred = api.items(f"{session}/answers")
    assert (second["working_seconds"], deferred["working_seconds"]) == pytest.approx((307, 30), abs=1)
    assert (deferred["queue_seconds"], deferred["delay_seconds"]) == (500, 937)


def test_uploaded_pictures_and_sound_take_the_place_of_their_names(server, sign_in, api, inspect):
    with wave.open(sound := io.BytesIO(), "wb") as writer:
        writer.setparams((1, 2, 8000, 0, "NONE", ""))
        writer.writeframes(bytes(32_000))
    rows = [
        {"n": n, "photo": "birds/Wren.PNG", "call": "wren.wav", "web": "https://example.org/a.png"} for n in range(20)
    ]
    session = start_labelling(api, rows=rows)
    manager = sign_in(server.link("manager", "manager"))
    manager.goto("/pools/1")
    manager.get_by_label("Files").set_input_files([as_file("wren.png", png()), as_file("wren.wav", sound.getvalue())])
    manager.get_by_role("button", name="Upload the files").click()
    expect(manager.get_by_text("This pool has 2 files.")).to_be_visible()

    page = open_desk(sign_in(server.link("specialist", "specialist")), session)
    page.set_viewport_size({"width": 390, "height": 640})
    expect(page.locator(".record img")).to_have_js_property("naturalWidth", 320)
    expect(page.locator(".record audio")).to_have_js_property("duration", 2)
    expect(page.get_by_text("https://example.org/a.png")).to_be_visible()
    expect(page.get_by_role("button", name="broken")).to_be_in_viewport(ratio=1)
    assert "wren" not in page.content().lower()
    inspect(page, "media", 900)
