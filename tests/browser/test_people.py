from playwright.sync_api import expect


def test_an_invited_specialist_sets_a_password_and_signs_in_with_it(server, sign_in):
    admin = sign_in(server.link("admin", "admin"))
    admin.get_by_role("link", name="People").click()
    admin.get_by_label("Name").fill("admin")
    admin.get_by_role("button", name="Add and make a link").click()
    expect(admin.get_by_text('There is already a user "admin".')).to_be_visible()
    admin.get_by_label("Name").fill("newcomer")
    admin.get_by_role("button", name="Add and make a link").click()
    link = admin.locator(".secret").inner_text()

    page = sign_in(link)
    expect(page.get_by_role("navigation").get_by_role("link")).to_have_text(["Desk"])
    page.get_by_role("link", name="newcomer").click()
    page.get_by_label("New password").fill("a long enough phrase")
    page.get_by_role("button", name="Set password").click()
    expect(page.get_by_text("Your password is set.")).to_be_visible()
    page.get_by_role("button", name="Create a token").click()
    expect(page.locator(".secret")).to_be_visible()
    page.get_by_role("button", name="Sign out").click()
    page.wait_for_url("**/sign-in")
    page.goto(link)
    expect(page.get_by_text("This link has been used")).to_be_visible()

    page.goto("/desk")
    page.get_by_label("Name").fill("newcomer")
    page.get_by_label("Password").fill("not the phrase")
    page.keyboard.press("Enter")
    expect(page.get_by_text("The name or the password is wrong.")).to_be_visible()
    page.get_by_label("Password").fill("a long enough phrase")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Your sessions")).to_be_visible()

    admin.once("dialog", lambda dialog: dialog.accept())
    with admin.expect_navigation():
        admin.get_by_role("button", name="Revoke").click()
    page.reload()
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
