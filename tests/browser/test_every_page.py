"""The journeys see pages on a wide, light screen. Here the demo's are seen on a dark phone."""

from playwright.sync_api import expect

from app.services.demo import load_examples
from tests.support.pages import find_serious_faults

PAGES = [
    *("/", "/budgets", "/ledger", "/pools/3", "/families/new", "/people/2", "/changes", "/desk"),
    *("/sessions/2", "/sessions/3", "/sessions/4", "/sessions/6", "/sessions/6/premises", "/desk/2", "/desk/5"),
    *("/new", "/new/purpose?pool_id=1", "/new/settings?pool_id=1&purpose=search"),
]


def test_no_page_of_the_demo_overflows_a_phone_or_fails_axe_in_the_dark(server, sign_in, inspect):
    for _ in range(2):
        load_examples(server.backend, lambda: None)
    page = sign_in(server.link("demo", "admin"))
    expect(page.get_by_role("link", name="Worked example")).to_have_count(1)
    page.get_by_role("link", name="Spend").click()
    inspect(page, "spend", 1190)
    page.set_viewport_size({"width": 390, "height": 780})
    page.emulate_media(color_scheme="dark")
    for path in PAGES:
        assert page.goto(path).ok, path
        expect(page.locator("[aria-busy], :text('Planning…')")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") == 390, path
        assert not find_serious_faults(page), path
    page.get_by_role("button", name="Menu").click()
    page.get_by_role("link", name="Pools").click()
    expect(page.get_by_role("heading", name="Pools")).to_be_visible()


def test_axe_finds_what_it_is_there_to_find(browser):
    page = browser.new_page()
    page.set_content("<main><input></main>")
    assert "label" in dict(find_serious_faults(page))
