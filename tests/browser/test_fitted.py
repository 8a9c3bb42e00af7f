import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.embedding import sightings, write_model
from tests.support.fitted import TOPICS, clouds, tickets, votes_of
from tests.support.pages import as_file, upload
from tests.support.programs import ServerThread
from tests.support.rehearsals import rehearsal_settings, start_rehearsal, work


@pytest.fixture
def server(tmp_path):
    with ServerThread(tmp_path, embedding_model=write_model(tmp_path / "model")) as server:
        yield server


def set_seed(page):
    page.get_by_text("Method", exact=True).click()
    page.get_by_label("Seed").fill("1")


def downloaded(page, control):
    with page.expect_download() as download:
        control.click()
    return Path(download.value.path()).read_bytes()


def test_stop_page_says_what_was_not_checked(server, sign_in, api, inspect):
    rows, topics = tickets(300)
    manager = sign_in(server.link("manager", "manager"))
    api.play_labels(api.start_fitted(rows, ["irrelevant", "relevant"], price={"default": 1}), ["irrelevant"] * 300)
    manager.goto("/sessions/1")
    expect(manager.locator(".state")).to_contain_text('No example of "relevant" has been found')
    expect(manager.locator("#loss-estimate")).to_contain_text(re.compile(r"no example\s*relevant"))
    expect(manager.locator("#worth")).to_contain_text(re.compile(r"Expected saving\s*0\s*Spent"))
    inspect(manager, "unseen-label", 1100)

    labelled_rows = [row | {"model": topic} for row, topic in zip(rows, topics, strict=True)]
    api.start_fitted(labelled_rows, list(TOPICS), label_column="model", price={"default": 0.01})
    manager.goto("/sessions/2")
    expect(manager.locator("#loss-estimate")).to_contain_text("The number of wrong cases is unknown")
    expect(manager.locator("main")).not_to_contain_text(re.compile(r"Expected loss now|\de-\d"))
    inspect(manager, "unverified-labels", 1100)
    manager.get_by_role("link", name="premises").click()
    manager.get_by_text("How far answers can be trusted").click()
    manager.get_by_label("Chance that a known label is wrong").fill("0.15")
    manager.get_by_role("button", name="Save").first.click()
    expect(manager.locator("#loss-estimate")).to_contain_text("of the 300 cases may be wrong")


def test_rehearsal_page_shows_recall_and_expected_loss(server, sign_in, api, inspect):
    rehearsal = start_rehearsal(api, rehearsal_settings(api, "learned"))
    work(server.backend)
    manager = sign_in(server.link("manager", "manager"))
    manager.goto(rehearsal)
    headings = manager.locator("#quality td:first-child")
    expect(headings).to_contain_text(["Expected loss", "Actual loss", "Recall of", "Recall of"])
    inspect(manager, "rule-rehearsal", 1100)


def test_from_a_file_of_tickets_to_a_rule_in_use(server, sign_in, api, inspect):
    manager, (rows, topics) = sign_in(server.link("manager", "manager")), tickets(400)
    upload(manager, "Support tickets (made up)", rows, "Learn a rule")
    manager.get_by_role("button", name="Start session").click()
    expect(manager.locator("form .problem")).to_contain_text("at least two labels")
    manager.get_by_role("textbox", name="Labels").fill("refund\ndelivery")
    manager.get_by_label("Price of an answer").fill("0,05")
    expect(manager.get_by_text("Losses by kind of error")).to_be_visible()
    expect(manager.locator("#estimate")).to_contain_text("That is a rough guess")
    assert api.items("/families") == []
    inspect(manager, "new-learned", 1200)
    set_seed(manager)
    manager.get_by_role("button", name="Start session").click()
    manager.get_by_text("Add a label").click()
    manager.get_by_label("New label").fill("broken")
    manager.get_by_role("button", name="Add the label").click()
    expect(manager.locator("#rule td:first-child")).to_have_text(list(TOPICS))

    specialist = sign_in(server.link("specialist", "specialist"))
    specialist.get_by_role("link", name="Support tickets").click()
    row = int(specialist.locator(".query").get_attribute("data-row"))
    specialist.get_by_role("button", name=topics[row]).click()
    expect(specialist.locator(".query")).not_to_have_attribute("data-row", str(row))
    api.play_labels("/sessions/1", topics, 25)
    for known in range(30):
        api.post(
            "/sessions/1/observations", row=known, label=topics[known] if known else min(set(TOPICS) - {topics[0]})
        )
    manager.reload()
    expect(manager.locator("#suspects tbody tr")).to_have_count(1)
    inspect(manager, "learned-session", 890)
    manager.on("dialog", lambda dialog: dialog.accept())
    manager.get_by_role("button", name="Change").click()
    expect(manager.locator("#answers del")).to_have_count(1)

    manager.get_by_label("Name of the version").fill("First go")
    manager.get_by_role("button", name="Freeze the rule").click()
    assert downloaded(manager, manager.get_by_role("link", name="Export")).startswith(b"PK")
    assert b"askwise_bought" in downloaded(manager, manager.get_by_role("link", name="Predictions as CSV"))
    manager.get_by_label("A file of further").set_input_files(
        as_file("new.csv", [{"text": "Refund me", "channel": "x"}])
    )
    manager.get_by_role("combobox", name="Version").select_option("First go")
    assert b"\r\nrefund," in downloaded(manager, manager.get_by_role("button", name="Label the file as CSV"))

    manager.get_by_role("link", name="premises", exact=True).first.click()
    manager.get_by_label("Price of an answer").fill("0")
    manager.get_by_role("button", name="Try without saving").click()
    expect(manager.locator("#what-if")).to_contain_text("Asking about row")
    manager.get_by_role("button", name="Save and plan again").click()
    expect(manager.locator("#why")).to_contain_text("costing 0")
    manager.get_by_role("link", name="family", exact=True).click()
    expect(manager.get_by_text("every column that is not hidden")).to_be_visible()


def test_choosing_among_models(server, sign_in, api, inspect):
    manager, truth = sign_in(server.link("manager", "manager")), clouds(500)[1]
    names, votes = (
        ["small model", "large model", "short prompt", "long prompt"],
        votes_of([0.25, 0.1, 0.3, 0.14], truth),
    )
    cases = [dict(zip(names, (["ham", "spam"][vote] for vote in case), strict=True)) for case in votes.T]
    upload(
        manager,
        "Spam filters (made up)",
        [{"message": f"M-{n // 2}"} | case for n, case in enumerate(cases)],
        "Choose among models",
    )
    manager.get_by_role("button", name="All or none").first.click()
    manager.get_by_label("Price of an answer").fill("0.02")
    manager.get_by_role("button", name="Start session").click()
    expect(manager.locator("form .problem")).to_contain_text('With the column "message" there are more than 100 labels')
    manager.locator("[name=candidates][value=message]").uncheck()
    set_seed(manager)
    manager.get_by_role("button", name="Start session").click()
    expect(manager.locator("#rule tbody tr")).to_have_count(4)
    api.play_labels("/sessions/1", [["ham", "spam"][label] for label in truth])
    expect(manager.get_by_role("heading", name="Best candidate: large model")).to_be_visible()
    expect(manager.locator(".state")).to_contain_text("Not worth the cost")
    inspect(manager, "candidates-session", 1100)


def test_embeddings_are_computed_in_the_background_and_then_offered(server, sign_in, inspect):
    manager = sign_in(server.link("manager", "manager"))
    upload(manager, "Sightings", sightings(600)[0])
    manager.get_by_role("link", name="Sightings").click()
    manager.get_by_role("button", name="Compute").click()
    expect(manager.locator("#embeddings")).to_contain_text("Ready")
    inspect(manager, "pool", 1250)
    manager.get_by_role("button", name="Start a session").click()
    manager.get_by_role("link", name="Learn a rule").click()
    manager.get_by_role("textbox", name="Labels").fill("animal\nvehicle")
    expect(manager.get_by_label("Use the sentence embeddings of text")).to_be_checked()
    manager.get_by_role("button", name="Start session").click()
    manager.get_by_role("link", name="family", exact=True).click()
    expect(manager.locator(".record div", has_text="With sentence embeddings").locator("dd")).to_have_text("text")
