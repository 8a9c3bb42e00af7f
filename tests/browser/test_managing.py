from playwright.sync_api import expect


def test_a_manager_follows_the_spend_to_its_entries_and_steers_a_session_to_its_end(server, api, sign_in, inspect):
    session = api.start_rule(name="Documents", error_loss=3, budget_id=api.budget(3))
    server.link("expert", "specialist")
    page = sign_in(server.link("manager", "manager"))
    page.get_by_role("link", name="Spend").click()
    expect(page.locator("#budget-1 .figures dd")).to_contain_text(["0", "2", "1"])
    api.play_rule(session, X="0")
    expect(page.locator("#attention")).to_contain_text("It would go on if its budget were topped up.")
    page.locator("#budget-1 .figures div", has_text="Spent").get_by_role("link").click()
    expect(page.get_by_role("status")).to_have_text("1 entry, adding up to 2.")
    with page.expect_download() as download:
        page.get_by_role("link", name="The ledger as CSV").click()
    assert ",charge,2," in download.value.path().read_text().splitlines()[1]

    page.goto(session)
    page.get_by_label("Money left").fill("5")
    page.get_by_role("button", name="Try without saving").click()
    expect(page.locator("#what-if .state")).to_contain_text(
        "Asking about Y has an expected total of 3 minutes, against 7.5"
    )
    page.get_by_role("button", name="Top up").click()
    page.get_by_label("Limit of the budget").fill("1")
    page.get_by_role("button", name="Set the limits").click()
    page.get_by_role("button", name="Set it anyway").click()
    expect(page.get_by_label("Limit of the budget")).to_have_attribute("aria-invalid", "true")
    page.get_by_label("Limit of the budget").fill("9")
    page.get_by_role("button", name="Set the limits").click()
    expect(page.locator("#live > .state")).to_contain_text("It has bought 1 answer for 2 minutes")

    page.get_by_role("button", name="Manage").click()
    page.get_by_role("button", name="Clone").click()
    expect(page.locator(".state")).to_contain_text("It asks nothing more until you resume it.")
    page.get_by_role("button", name="Manage").click()
    page.get_by_label("expert").check()
    page.get_by_label("Instructions").fill("Be brief.")
    inspect(page, "manage", 1200)
    page.get_by_role("button", name="Save").click()
    page.get_by_role("button", name="Resume").click()
    expect(page.locator(".state")).to_contain_text("waiting for a specialist")
    page.get_by_label("Money left").fill("still typing")
    query = api.next("/sessions/2")
    expect(page.locator(".state")).to_contain_text("waiting for manager")
    expect(page.get_by_label("Money left")).to_have_value("still typing")
    assert query["instructions"] == "Be brief."
    page.get_by_role("button", name="Take it back").click()
    expect(page.locator(".state")).to_contain_text("waiting for a specialist")
    page.get_by_role("button", name="Pause").click()
    expect(page.locator(".state")).to_contain_text("Paused")

    page.on("dialog", lambda dialog: dialog.accept())
    for step, state in [("End session", "Ended by manager"), ("Archive", "Archived")]:
        page.get_by_role("button", name="Manage").click()
        page.get_by_role("button", name=step).click()
        expect(page.locator(".state")).to_contain_text(state)
    page.goto(f"{session}/manage")
    page.get_by_text("Delete this session").click()
    for typed in "yes", "delete":
        assert len(api.items("/sessions")) == 1
        page.get_by_label("to confirm").fill(typed)
        with page.expect_response("**/delete"):
            page.get_by_role("button", name="Delete for good").click()
    page.get_by_role("link", name="Archived").click()
    expect(page.locator("tbody tr")).to_contain_text(["Documents (copy)"])
    assert api.money(1) == (2, 0)
