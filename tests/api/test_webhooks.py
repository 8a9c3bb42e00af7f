import json
import threading
import time
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ipaddress import ip_address, ip_network

import pytest

from app.services import delivering
from app.services.delivering import RETRY_SECONDS, deliver_some
from app.services.destinations import is_permitted
from app.services.upkeep import tidy
from tests.test_docs import find_examples


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.got.append((self.rfile.read(int(self.headers["content-length"])), self.headers))
        time.sleep(self.server.delay)
        if not self.server.delay:
            self.send_response(self.server.status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def receiver(backend):
    backend.webhook_networks = [ip_network("127.0.0.1")]
    with ThreadingHTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.got, server.status, server.delay, server.url = [], 204, 0, f"http://127.0.0.1:{server.server_port}/hook"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def deliver(backend, receiver):
    receiver.got.clear()
    while deliver_some(backend):
        pass
    return [(news["type"], news["data"]) for news in (json.loads(body) for body, _ in receiver.got)]


def test_events_are_signed_and_sent_once_each(admin, specialist, backend, receiver, clock):
    clock.now, secret = datetime.now(UTC), admin.post("/webhooks", url=receiver.url)["secret"]
    session = admin.start_rule(budget_id=admin.budget(2.2))
    specialist.play_rule(session, X="0")
    admin.get(session)
    assert deliver(backend, receiver) == [
        ("query.ready", {"session_id": 1}),
        ("budget.low", {"budget_id": 1, "limit": 2.2, "spent": 2}),
        ("session.stopped", {"session_id": 1, "reason": admin.get(session)["stop"]["reason"]}),
    ]
    exec(find_examples("programs.md", "python")[0], example := {})
    for body, headers in receiver.got:
        assert example["read_event"](secret, body, headers) == json.loads(body)
    assert "secret" not in admin.items("/webhooks")[0]


def test_only_a_query_that_waits_for_someone_is_news(admin, specialist, backend, receiver, clock):
    session = admin.start_search()
    admin.post("/webhooks", url=receiver.url, events=["query.ready"])
    specialist.play_search(session, 2)
    specialist.next(session)
    assert deliver(backend, receiver) == []
    clock.advance(days=8)
    tidy(backend)
    admin.post(f"{session}/stop")
    assert deliver(backend, receiver) == [("query.ready", {"session_id": 1})]


def test_a_failure_is_retried_by_any_process_until_it_is_given_up(admin, backend, open_backend, receiver, clock):
    admin.post("/webhooks", url=receiver.url)
    admin.start_rule()
    (other := open_backend()).webhook_networks, receiver.status = backend.webhook_networks, 307
    names = set()
    for seconds in (*RETRY_SECONDS, 10**5):
        assert len(deliver(other, receiver)) == 1
        names.add(receiver.got[0][1]["webhook-id"])
        clock.advance(seconds=seconds)
    [delivery] = admin.items("/webhooks/1/deliveries")
    assert (delivery["status"], delivery["error"], len(names)) == ("failed", "It answered with status 307.", 1)
    receiver.status = 200
    assert deliver(backend, receiver) == []
    admin.post("/webhooks/1/retry")
    deliver(backend, receiver)
    assert admin.items("/webhooks/1/deliveries")[0]["status"] == "delivered"


def test_a_receiver_that_hangs_is_left_after_a_while(admin, backend, receiver, monkeypatch):
    monkeypatch.setattr(delivering, "PATIENCE_SECONDS", 0.2)
    admin.post("/webhooks", url=receiver.url)
    admin.start_rule()
    receiver.delay = 0.5
    deliver(backend, receiver)
    assert "did not answer" in admin.items("/webhooks/1/deliveries")[0]["error"]


def test_an_internal_address_is_refused_when_it_is_set_and_when_it_is_called(admin, manager, backend, receiver):
    manager.refused(403, "/webhooks", url=receiver.url)
    admin.post("/webhooks", url=receiver.url)
    backend.webhook_networks = []
    for host in "127.0.0.1", "localhost", "2130706433", "[::ffff:127.0.0.1]":
        assert "internal address" in admin.refused(422, "/webhooks", url=receiver.url.replace("127.0.0.1", host))
    admin.start_rule()
    assert deliver(backend, receiver) == []
    assert "internal address" in admin.items("/webhooks/1/deliveries")[0]["error"]


def test_addresses_are_told_apart_without_any_call():
    internal = [
        "10.1.2.3",
        "169.254.7.7",
        "100.64.0.1",
        "0.0.0.0",
        "224.0.0.1",
        "::1",
        "fd00::1",
        "fec0::1",
        "::a01:203",
    ]
    internal += ["::ffff:10.1.2.3", "64:ff9b::a01:203", "2002:a01:203::"]
    assert [one for one in (*internal, "11.1.2.3") if is_permitted(ip_address(one), [])] == ["11.1.2.3"]
    assert is_permitted(ip_address("::ffff:10.1.2.3"), [ip_network("10.0.0.0/8")])
