"""Under a sub-path behind nginx, set up as the manual says."""

import re
import shutil
import socket
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import expect

from app.roles import Role
from app.services.people import PersonSpec, add_user, ensure_user
from tests.support.pages import png
from tests.support.programs import ServerThread, free_port, kill_group, missing, wait_until
from tests.support.provider import Pliable, serving

MANUAL = Path(__file__).parents[2] / "docs" / "deploying.md"


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture
def server(tmp_path):
    if not (nginx := shutil.which("nginx") or shutil.which("/usr/sbin/nginx")):
        missing("nginx")
    port, location = free_port(), re.search(r"(?s)```nginx\n(.*?)```", MANUAL.read_text())[1]
    folders = " ".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    with (
        serving(Pliable()) as provider,
        ServerThread(tmp_path, public_url=f"http://127.0.0.1:{port}/askwise", provider=provider) as server,
    ):
        site = f"server {{ listen 127.0.0.1:{port}; {location.replace('http://127.0.0.1:8000', server.url)} }}"
        (tmp_path / "nginx.conf").write_text(
            f"daemon off; master_process off; pid pid; events {{}} http {{ access_log off; {folders} {site} }}"
        )
        process = subprocess.Popen([nginx, "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"], process_group=0)
        try:
            wait_until(lambda: is_listening(port))
            server.url = server.backend.public_url
            yield server
        finally:
            kill_group(process)


def test_someone_signs_on_answers_and_is_seen_in_the_log_of_changes(server, api, sign_in, inspect):
    root = server.url
    first = ensure_user(server.backend, "first admin", Role.ADMIN)
    add_user(server.backend, first, PersonSpec(name="newcomer", role="admin", email="new@example.org"))
    pool = api.pool([{"type": type_, "picture": "a.png"} for type_ in "X" * 95 + "Y" * 5])
    api.call("POST", f"/pools/{pool}/media", files={"files": ("a.png", png())})
    api.start_rule(pool_id=pool, budget_id=api.budget(10))

    page = sign_in(f"{root}/desk", "Use single sign-on", allowed=(f"{root}/", server.backend.provider.issuer))
    expect(page).to_have_url(f"{root}/desk")
    page.get_by_role("link", name="worked example").click()
    expect(page.locator(".query img")).to_have_js_property("naturalWidth", 320)
    page.locator(".query form").get_by_role("button", name="0").click()
    expect(page.get_by_text("The answers so far are enough").or_(page.get_by_text("expected loss"))).to_be_visible()
    page.get_by_role("link", name="People").click()
    page.get_by_label("Name").fill("another")
    page.get_by_role("button", name="Add and make a link").click()
    expect(page.locator(".secret")).to_contain_text(f"{root}/link/")
    inspect(page, "people-with-sign-on")
    page.get_by_role("link", name="Who changed what").click()
    expect(page.get_by_role("row", name="signed in with single sign-on")).to_contain_text("newcomer")
    inspect(page, "changes")
    page.locator(".me").click()
    inspect(page, "account-with-sign-on")
    page.get_by_role("button", name="Sign out").click()
    page.wait_for_url(f"{root}/sign-in")
    inspect(page, "sign-in")
