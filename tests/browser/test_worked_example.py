import re

from playwright.sync_api import expect

from tests.support.pages import upload

DOCUMENTS = [{"document": f"D-{n:03}", "type": type_} for n, type_ in enumerate("X" * 95 + "Y" * 5, 1)]
PASTE = """(input, text) => {
    const clipboardData = new DataTransfer();
    clipboardData.setData("text/plain", text);
    input.dispatchEvent(new ClipboardEvent("paste", {clipboardData, bubbles: true, cancelable: true}));
}"""


def write_family(page, inspect):
    page.get_by_label("Name", exact=True).fill("Three rules")
    page.get_by_label("Type 1", exact=True).fill("X")
    page.get_by_label("Prior of rule 1").evaluate(PASTE, "0,45\t0\t0\r\n0,45\t0\t1\r\n0,10\t1\t1\r\n")
    page.get_by_role("button", name="Add a type").click()
    page.get_by_role("button", name="Add a rule").click()
    page.get_by_role("button", name="Create family").click()
    expect(page.locator("form .problem")).to_have_text("Name each type, at the top of its column.")
    page.get_by_label("Type 2", exact=True).fill("Y")
    inspect(page, "grid")
    page.get_by_role("button", name="Create family").click()


def set_up_session(page, inspect):
    upload(page, "Documents", DOCUMENTS, "Use a table of rules")
    page.get_by_role("link", name="Write or upload one").click()
    write_family(page, inspect)
    page.get_by_label("Price of X").fill("2")
    page.get_by_label("Price of Y").fill("3")
    page.get_by_label("Name").fill("Worked example: 100 documents")
    page.get_by_label("Spending limit").fill("-60")
    page.get_by_role("button", name="Start session").click()
    expect(page.get_by_label("Spending limit")).to_have_accessible_description("It must be greater than or equal to 0.")
    inspect(page, "problem", 1100)
    page.get_by_label("Spending limit").fill("60")
    page.keyboard.press("Tab")
    expect(page.locator("#estimate")).to_contain_text(
        "spend about 4.1 minutes, and bring the expected cost of errors from 11.75 minutes down to 0 minutes"
    )
    page.get_by_role("button", name="Start session").click()


def test_a_manager_sets_it_up_and_a_specialist_answers_by_keyboard_to_the_stop(server, sign_in, inspect):
    manager = sign_in(server.link("manager", "manager"))
    set_up_session(manager, inspect)
    expect(manager.locator("#why")).to_contain_text("Asking about Y has an expected total of 4.1 minutes")
    for way, best, total in [("Act now", "nothing", 11.75), ("One step", "X", 4.25), ("Conditional", "Y", 4.1)]:
        cells = manager.locator("#comparison tr", has_text=way).get_by_role("cell")
        expect(cells).to_contain_text([way, best, str(total)])
    inspect(manager, "rule-session", 1330)

    specialist = sign_in(server.link("specialist", "specialist"))
    specialist.get_by_role("link", name="Worked example").click()
    expect(specialist.locator(".record dd")).to_have_text(["D-096", "Y"])
    specialist.keyboard.press("1")
    expect(specialist.locator(".record dd")).to_have_text(["D-001", "X"])
    expect(manager.locator("#policy .taken > div")).to_contain_text(["Ask about Y", "Heard Y = 1 (55%): ask about X"])
    expect(manager.locator("#posterior")).to_contain_text("81.8%")
    specialist.keyboard.press("0")
    expect(specialist.locator(".stop")).to_contain_text("The answers so far are enough.")

    expect(manager.locator(".state")).to_contain_text("The rule is adequate: its expected loss is 0 minutes.")
    expect(manager.locator("#rule strong")).to_have_text(["0", "1"])
    expect(manager.locator(".figures div", has_text="Spent")).to_contain_text("5 minutes")
    expect(manager.locator("#answers tbody tr")).to_have_count(2)
    expect(manager.locator("#comparison table")).to_be_visible()
    expect(manager.locator("#curve path.line")).to_have_attribute("d", re.compile(r"^M[^L]+L[^L]+L[^L]+$"))
    inspect(manager, "rule-stopped", 900)

    manager.get_by_text("Record something already known").click()
    observation = manager.locator("details[open]")
    observation.get_by_label("Row").fill("1")
    observation.get_by_label("Label").select_option("1")
    observation.get_by_role("button", name="Record at no charge").click()
    expect(manager.locator(".state")).to_contain_text("No rule in the family allows X = 0 and X = 1.")
    expect(manager.get_by_text("Expected loss now")).to_have_count(0)

    manager.get_by_role("link", name="Correct answer 3").click()
    manager.get_by_role("button", name="0", exact=True).click()
    expect(manager.locator(".state")).to_contain_text("The rule is adequate")
