import re

from playwright.sync_api import expect

from tests.support.api import Api
from tests.support.audits import audited_rows
from tests.support.fitted import tickets
from tests.support.pages import upload

TOPICS = ["refund", "delivery", "broken"]
ROWS, NUMBERS = audited_rows(3000)
ROWS = [row | {"predicted": TOPICS[int(row["predicted"])]} for row in ROWS]
TRUTH = [TOPICS[int(number)] for number in NUMBERS]


def test_a_column_is_audited_from_its_estimate_to_its_report(server, sign_in, inspect):
    manager = sign_in(server.link("manager", "manager"))
    upload(manager, "Simulated ticket routing", ROWS, "Audit predictions")
    expect(manager.get_by_label("Column of confidences")).to_have_value("confidence")
    expect(manager.locator("#estimate")).to_contain_text("It should take about")
    manager.get_by_label("Required accuracy").fill("0.9")
    manager.keyboard.press("Tab")
    expect(manager.locator("#estimate")).to_contain_text("The required accuracy is in percent")
    manager.get_by_label("Required accuracy").fill("")
    manager.get_by_text("Method", exact=True).click()
    manager.get_by_label("Seed").fill("2")
    manager.get_by_text("Losses by kind of error").click()
    manager.get_by_label("Predicting delivery when it is refund").fill("5")
    manager.keyboard.press("Tab")
    expect(manager.locator("#estimate")).to_contain_text("It speaks for 3,000 cases.")
    expect(manager.get_by_label("Predicting delivery when it is refund")).to_have_value("5")
    inspect(manager, "audit-form", 1500)
    manager.get_by_role("button", name="Start session").click()
    expect(manager.locator("#measured")).to_contain_text("The result appears with the first label.")

    specialist = sign_in(server.link("specialist", "specialist"))
    specialist.get_by_role("link", name="Simulated ticket routing").click()
    expect(specialist.locator(".record dt")).to_have_text(["text"])
    declined = specialist.locator(".query").get_attribute("data-row")
    specialist.keyboard.press("?")
    expect(specialist.get_by_role("status")).to_contain_text("cannot tell")
    with server.client("specialist", "specialist") as http:
        Api(http).play_labels("/sessions/1", TRUTH, 60)
        expect(manager.locator("#measured .note")).to_contain_text(f"row {declined}.")
        expect(manager.locator("#why")).to_contain_text("From 60 labels")
        manager.get_by_text("Record something already known").click()
        form = manager.locator("details", has_text="Record something already known")
        form.get_by_label("Row").fill(declined)
        form.get_by_label("Label").select_option(TRUTH[int(declined)])
        form.get_by_role("button").click()
        expect(manager.locator("#measured .note")).to_have_count(0)
        count = 61 + len(Api(http).play_labels("/sessions/1", TRUTH))
    expect(manager.locator(".state")).to_contain_text("The interval is as narrow as wanted.")
    expect(manager.locator("#by-label td:first-child")).to_have_text(sorted(TOPICS))
    expect(manager.locator("#measured")).to_contain_text("Each interval holds by itself with 95% confidence")
    inspect(manager, "audit-session", 900)

    manager.get_by_role("link", name="printable report").click()
    expect(manager.locator("#population")).to_contain_text("is audited on 3,000 of the 3,000 cases")
    expect(manager.locator("#labels-used tbody tr")).to_have_count(count)
    inspect(manager, "audit-report", 1300)
    with manager.expect_download() as download:
        manager.get_by_role("link", name="The draws as CSV").click()
    assert len(download.value.path().read_text().splitlines()) == 1 + count
    manager.emulate_media(media="print")
    expect(manager.get_by_role("navigation")).to_be_hidden()
    expect(manager.get_by_role("button", name="Print")).to_be_hidden()


def test_auditing_a_rule_shows_the_cost_first_and_keeps_columns_concealed(server, sign_in, api, inspect):
    rows, topics = tickets(300)
    desk = {"instructions": "Be brief.", "omitted_columns": ["channel"]}
    session = api.start_fitted(rows, sorted(set(topics)), desk=desk, budget_id=api.budget(900), price={"default": 2})
    api.play_labels(session, topics, 12)
    manager = sign_in(server.link("manager", "manager"))
    manager.goto(session)
    manager.get_by_role("button", name="Audit this rule").click()
    expect(manager.locator("#estimate")).to_contain_text(re.compile(r"costing about \d+ minutes"))
    assert len(api.items("/sessions")) == 1
    manager.get_by_text("Who answers, and what they see").click()
    expect(manager.get_by_text("Hidden, as in the rule's session: channel.")).to_be_visible()
    inspect(manager, "rule-audit-form", 1400)
    manager.get_by_role("button", name="Start session").click()
    expect(manager.locator("#measured")).to_contain_text("Set aside, having fitted or chosen the rule: 12 cases.")
    query = api.next("/sessions/2")
    assert (list(query["values"]), query["instructions"], query["price"]) == (["text"], "Be brief.", 2)
    assert api.get("/sessions/2")["budget_id"] == 1

    api.play_labels("/sessions/2", topics)
    manager.goto(session)
    expect(manager.locator("#frozen")).to_contain_text("Audit 2 Accuracy measured")
    manager.get_by_role("button", name="Audit this rule").click()
    manager.wait_for_url("**/sessions/2")
    manager.goto(session)
    manager.get_by_role("link", name="With other settings").click()
    manager.get_by_text("Method", exact=True).click()
    manager.get_by_label("Design").select_option("fixed")
    expect(manager.locator("#estimate")).to_contain_text("It takes")
    manager.get_by_role("button", name="Start session").click()
    expect(manager.locator("#why")).to_contain_text("the result is shown once they all are")
    assert list(api.next("/sessions/3")["values"]) == ["text"]


def test_a_failed_audit_shows_its_verdict_on_every_page(server, sign_in, api, inspect):
    rows = [
        row | {f"p_{topic}": 0.8 if topic == row["predicted"] else index / 30_000 for topic in TOPICS}
        for index, row in enumerate(ROWS)
    ]
    audit = api.start_audit(rows, labels=TOPICS, required_accuracy=0.99, budget_id=api.budget(900))
    assert list(api.play_labels(audit, TRUTH)[0]["values"]) == ["text"]
    assert api.get(audit)["stop"]["reason"] == "adequate"
    page = sign_in(server.link("manager", "manager"))
    for path in "/", "/budgets", f"{audit}/manage", f"{audit}/report", audit:
        page.goto(path)
        expect(page.locator(".badge.failed")).to_have_text("Required accuracy not met")
        expect(page.locator(".badge.adequate")).to_have_count(0)
    expect(page.locator("#measured")).to_contain_text("give the prediction away: p_refund, p_delivery and p_broken")
    inspect(page, "audit-not-met", 800)
