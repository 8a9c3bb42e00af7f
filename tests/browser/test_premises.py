from playwright.sync_api import expect


def test_a_manager_tries_a_price_saves_it_and_sees_both_versions(server, api, sign_in, inspect):
    session = api.start_rule(name="Worked example")
    page = sign_in(server.link("manager", "manager"))
    page.goto(session)
    expect(page.locator("#policy li").last).to_contain_text("If X = 1 (18.2%): stop Adequate")
    page.get_by_role("button", name="Compare cheaper ways of choosing").click()
    expect(page.locator("#strategies tr", has_text="Coverage")).to_contain_text("4.25")

    page.get_by_role("link", name="premises", exact=True).click()
    page.get_by_label("Price of Y").fill("3,2")
    page.get_by_role("button", name="Try without saving").click()
    expect(page.locator("#what-if")).to_contain_text("If Y cost less than 3.15, it would ask about Y.")
    inspect(page, "what-if", 1100)
    page.get_by_label("Price of X").fill("two")
    page.get_by_role("button", name="Save and plan again").click()
    expect(page.locator("form .problem")).to_contain_text('The price of "X" must be a finite number')
    page.get_by_label("Price of X").fill("2")
    page.get_by_role("button", name="Save and plan again").click()
    expect(page.locator("#why")).to_contain_text("Asking about X has an expected total of 4.25")
    page.get_by_role("link", name="premises", exact=True).click()
    expect(page.locator("#versions tbody tr").first).to_contain_text("price.by_type.Y: 3 3.2")


def test_a_session_with_answerers_and_a_deadline_from_the_form_to_a_conflict(server, api, sign_in, inspect):
    settings, desk = api.rule_settings(), sign_in(server.link("junior", "specialist"))
    page = sign_in(server.link("manager", "manager"))
    page.goto(f"/new/settings?purpose=rule&pool_id={settings['pool_id']}")
    page.get_by_label("Price of X").fill("2")
    page.get_by_label("Price of Y").fill("3")
    for section in "More premises", "Preparation, delay and deadline", "A choice of whom to ask":
        page.get_by_text(section).click()
    page.get_by_label("Minutes until an answer").fill("90")
    page.get_by_label("Deadline").fill("2999-01-01T12:00")
    first = page.locator(".answerer").first
    first.get_by_label("Answerer").fill("Front desk")
    first.get_by_label("junior").check()
    inspect(page, "new-rule", 2000)
    page.get_by_role("button", name="Start session").click()
    expect(page.locator("#why")).to_contain_text("Asking about Y (Front desk)")

    desk.goto("/desk/1")
    expect(desk.get_by_role("heading", name="Row 95")).to_be_visible()
    desk.keyboard.press("?")
    expect(desk.get_by_role("status")).to_contain_text("cannot tell")
    expect(desk.get_by_role("heading", name="Row 0")).to_be_visible()
    desk.keyboard.press("1")
    expect(desk.get_by_role("heading", name="The session has stopped")).to_be_visible()
    api.post("/sessions/1/observations", row=99, label="0")
    expect(page.locator("#conflict tbody tr")).to_have_count(2)
    expect(page.locator("#delays tbody tr")).to_contain_text(["Front desk"])
    inspect(page, "conflict", 1300)
    page.get_by_role("button", name="Plan with the observed delays").click()
    expect(page.locator("#delays")).not_to_contain_text("90 min")
