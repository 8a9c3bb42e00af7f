"""Renewing a hold on a query, losing it, and resolving the late answers that follow."""

import pytest

from app.services.attention import list_concerns
from app.services.people import ensure_user
from app.services.upkeep import tidy
from tests.support.api import TWO_GOALS


def test_a_renewal_restarts_the_hold_until_it_has_expired(manager, specialist, clock):
    query = specialist.next(manager.start_rule(hold_seconds=20))
    path = f"/queries/{query['id']}/renew"
    for _ in range(3):
        clock.advance(seconds=15)
        assert specialist.post(path) == {"status": "open", "seconds_left": 20}
    clock.advance(seconds=20)
    assert specialist.post(path) == {"status": "expired", "seconds_left": 0}


@pytest.mark.parametrize(
    ("role", "path", "form", "expected_reserved"),
    [
        ("specialist", "/revoke", {}, 0),
        ("specialist", "", {"role": "client"}, 0),
        ("specialist", "", {"role": "manager"}, 2),
        ("manager", "", {"role": "specialist"}, 1),
    ],
)
def test_losing_access_frees_a_persons_queries(client_for, role, path, form, expected_reserved):
    holder, admin = client_for("holder", role), client_for("admin", "admin")
    budget_id = admin.budget(50)
    for specialists in [], ["holder" if role == "specialist" else "admin"]:
        holder.next(admin.start_search(budget_id=budget_id, specialists=specialists, strategy="random"))
    assert admin.http.post(f"/people/1{path}", data=form).status_code == 303
    assert admin.money(budget_id) == (0, expected_reserved)


@pytest.fixture
def unpaid_answer(manager, specialist, colleague, backend, clock):
    """An answer of "1" for Y in session 1, whose budget of 3 has gone to a query in session 2."""
    budget_id = manager.budget(3)
    query = specialist.next(manager.start_rule(budget_id=budget_id, price={"by_type": {"X": 50, "Y": 3}}, error_loss=2))
    clock.advance(hours=1)
    tidy(backend)
    colleague.next(manager.start_search(budget_id=budget_id, price={"default": 3}))
    answer = specialist.answer(query, label="1", note="late")
    assert answer["unpaid"]
    clock.advance(hours=1)
    return answer


def count_unpaid_alerts(backend):
    return sum(alert.kind == "unpaid" for alert in list_concerns(backend, ensure_user(backend, "manager", None)))


def test_a_paid_answer_is_charged_once_and_used(manager, specialist, backend, unpaid_answer):
    path = f"/answers/{unpaid_answer['id']}/pay"
    assert "Top it up" in manager.refused(409, path)
    assert (count_unpaid_alerts(backend), manager.get("/sessions/1")["result"]["posterior"]["h1"]) == (1, 0.45)
    manager.call("PATCH", "/budgets/1", json={"limit": 6})
    paid = manager.post(path)
    assert manager.post(path) == paid
    expected = {"user": "specialist", "note": "late", "price": 3, "delay_seconds": 3600, "resolution": "paid"}
    assert expected.items() <= paid.items()
    session = manager.get("/sessions/1")
    assert (session["requests_used"], session["spent"], session["result"]["posterior"]["h1"]) == (1, 3, 0)
    assert (manager.money(1), count_unpaid_alerts(backend)) == ((3, 3), 0)
    specialist.post(f"/answers/{paid['id']}/correction", label="0")
    assert manager.get("/sessions/1")["result"]["posterior"]["h1"] == 1
    manager.refused(409, f"/answers/{paid['id']}/dismiss")


def test_a_dismissed_answer_stays_unused_and_can_still_be_paid(manager, backend, unpaid_answer):
    path = f"/answers/{unpaid_answer['id']}"
    assert manager.post(f"{path}/dismiss") == manager.post(f"{path}/dismiss")
    assert (count_unpaid_alerts(backend), manager.get("/sessions/1")["result"]["posterior"]["h1"]) == (0, 0.45)
    manager.call("PATCH", "/budgets/1", json={"limit": 6})
    manager.post(f"{path}/pay")
    assert manager.get("/sessions/1")["result"]["posterior"]["h1"] == 0


def test_an_ended_session_counts_a_late_answer_in_its_sentence(manager, specialist):
    session = manager.start_search(strategy="random", price={"default": 10}, unit="euros")
    specialist.play_search(session, 1)
    query = specialist.next(session)
    manager.post(f"{session}/stop")
    specialist.answer(query, values={"cost": 1})
    assert manager.get(session)["stop"]["detail"] == "Ended by manager. It bought 2 answers for 20 euros."


def test_a_note_sent_with_a_repeat_is_stored_once_and_for_free(manager, specialist):
    session = manager.start_search(goals=TWO_GOALS)
    query = specialist.next(session)
    for note in None, "afterthought", "afterthought", None:
        specialist.answer(query, values={"cost": 1}, note=note)
    assert [answer["note"] for answer in manager.items(f"{session}/answers")] == [None, "afterthought"]
    assert [owed["id"] for owed in specialist.items(f"{session}/owed")] == [query["id"]]
    for note in None, "checked":
        specialist.post("/answers/2/correction", values={"cost": 2, "speed": 3}, note=note)
    assert manager.items(f"{session}/answers")[-1]["note"] == "checked"
    assert manager.get(session)["spent"] == 1
