from playwright.sync_api import expect

from app.services.demo_tables import server_settings, simulate_load_test
from tests.support.pages import as_file

SETTINGS = [{name.capitalize(): value for name, value in row.items()} for row in server_settings(1500)]
MEASURED = [
    dict(zip(("Throughput+", "Latency-"), simulate_load_test(row).values(), strict=True))
    for row in server_settings(1500)
]


def table_with_its_goals():
    rows = [settings | measured for settings, measured in zip(SETTINGS, MEASURED, strict=True)]
    return as_file("Simulated server tuning.csv", rows)


def test_an_uploaded_table_is_searched_to_its_stop_with_its_goals_hidden(server, sign_in, inspect):
    manager = sign_in(server.link("manager", "manager"))
    manager.get_by_role("button", name="Start a session").click()
    manager.get_by_label("File of cases").set_input_files(table_with_its_goals())
    expect(manager.locator("#preview")).to_contain_text("choose the ezr header style")
    manager.get_by_role("combobox", name="Column names").select_option("ezr")
    expect(manager.locator("#preview")).to_contain_text("Found: goal, high")
    inspect(manager, "upload", 950)
    manager.get_by_role("button", name="Next").click()
    manager.get_by_role("link", name="Find the best row").click()
    expect(manager.get_by_label("Goal 1", exact=True)).to_have_value("Throughput+")
    manager.get_by_label("Most answers").fill("30")
    manager.get_by_text("Method").click()
    manager.get_by_label("Seed").fill("3")
    manager.get_by_label("Unit of goal 2").fill("ms")
    manager.keyboard.press("Tab")
    expect(manager.locator("#estimate")).to_contain_text("It measures up to 30 rows, for at most 30 minutes.")
    manager.get_by_role("button", name="Start session").click()
    expect(manager.locator("#why")).to_contain_text("drawn at random")

    specialist = sign_in(server.link("specialist", "specialist"))
    specialist.get_by_role("link", name="Simulated server tuning").click()
    rows = []
    for _ in range(30):
        expect(specialist.get_by_label("Throughput+")).to_be_focused()
        expect(specialist.get_by_label("Latency- (ms)")).to_be_visible()
        expect(specialist.locator(".record dt")).to_have_text(list(SETTINGS[0]))
        rows.append(int(specialist.locator(".query").get_attribute("data-row")))
        for value, key in zip(MEASURED[rows[-1]].values(), ("Tab", "Enter"), strict=True):
            specialist.keyboard.type(str(value).replace(".", ","))
            specialist.keyboard.press(key)
        expect(specialist.get_by_role("status")).to_contain_text(f"Saved for row {rows[-1]}:")
    expect(specialist.locator(".stop")).to_contain_text("The session has used all that it may spend.")

    expect(manager.locator(".state")).to_contain_text("The allowed requests are used up, after 30 measurements.")
    best = int(manager.locator("#best h2").inner_text().split()[-1])
    assert len(set(rows)) == 30
    assert best in rows
    expect(manager.locator("#best .figures dd")).to_contain_text([f"{value:g}" for value in MEASURED[best].values()])
    expect(manager.locator("#answers td", has_text="check")).to_have_count(5)
    expect(manager.locator("#progress svg")).to_have_count(2)
    expect(manager.locator("#front circle")).to_have_count(30)
    expect(manager.locator("#tree tr.best")).to_have_count(1)
    with manager.expect_download() as download:
        manager.get_by_role("button", name="Download the ranking as CSV").click()
    assert len(download.value.path().read_text().splitlines()) == 1 + len(SETTINGS)
    inspect(manager, "search-session", 1650)
