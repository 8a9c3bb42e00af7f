from email import message_from_bytes, policy
from types import SimpleNamespace

import pytest
from aiosmtpd.controller import Controller

from app.services.mail import Mailer
from app.services.reminders import remind
from tests.support.programs import free_port


@pytest.fixture
def post_office():
    received = []

    async def handle(server, session, envelope):
        received.append(message_from_bytes(envelope.content, policy=policy.default))
        return "250 OK"

    controller = Controller(SimpleNamespace(handle_DATA=handle), "127.0.0.1", free_port(), server_hostname="localhost")
    controller.start()
    yield Mailer(f"smtp://127.0.0.1:{controller.port}", "askwise@example.org", "https://askwise.example.org"), received
    controller.stop()


def give_addresses(*people):
    for number, person in enumerate(people, 1):
        assert person.http.post(f"/people/{number}", data={"email": f"person{number}@example.org"}).is_redirect


def test_only_those_whom_a_query_waits_for_hear_of_it_and_only_once(
    manager, specialist, colleague, backend, open_backend, clock, post_office
):
    mailer, received = post_office

    def recipients(**later):
        clock.advance(**later)
        received.clear()
        for process in backend, open_backend():
            remind(mailer, process)
        return [message["To"] for message in received]

    give_addresses(manager, specialist, colleague)
    session = manager.start_rule(name="Tätigkeiten", specialists=["specialist"])
    assert recipients(seconds=30) == []
    assert recipients(seconds=31) == ["person2@example.org"]
    assert "Tätigkeiten\nhttps://askwise.example.org/desk/1\n" in received[0].get_content().replace("\r", "")
    assert recipients(days=1) == []

    specialist.answer(specialist.next(session), label="1")
    manager.get(session)
    assert recipients(minutes=2) == ["person2@example.org"]
    manager.start_search()
    assert recipients(minutes=2) == ["person3@example.org"]
    assert recipients(hours=1) == ["person2@example.org"]
    assert "/desk/1" not in received[0].get_content()


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_a_password_never_goes_in_the_clear_and_a_failure_is_tried_again(
    manager, specialist, backend, clock, post_office, caplog
):
    mailer, received = post_office
    give_addresses(manager, specialist)
    manager.start_rule()
    clock.advance(minutes=2)
    remind(Mailer(mailer.smtp_url.replace("//", "//user:secret@"), mailer.sender, mailer.public_url), backend)
    remind(mailer, backend)
    assert received == []
    assert "STARTTLS" in caplog.text
    assert "secret" not in caplog.text
    clock.advance(minutes=5)
    remind(mailer, backend)
    assert len(received) == 1
