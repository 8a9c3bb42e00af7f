from datetime import datetime, timedelta

from app.services.upkeep import tidy


def test_an_answer_keeps_who_gave_it_and_when(manager, specialist, clock):
    issued, session = clock.now, manager.start_rule()
    clock.advance(seconds=60)
    query = specialist.next(session)
    clock.advance(seconds=15)
    assert specialist.next(session) == query
    answer = specialist.answer(query, label="1")
    times = [datetime.fromisoformat(answer[name]) - issued for name in ("issued_at", "shown_at", "answered_at")]
    assert times == [timedelta(seconds=seconds) for seconds in (0, 60, 75)]
    assert (answer["user"], answer["delay_seconds"], answer["price"]) == ("specialist", 75, 3)
    assert manager.items(f"{session}/answers") == [answer]


def test_a_repeat_counts_once_and_a_different_answer_is_refused(manager):
    budget = manager.budget(10)
    query = manager.next(manager.start_rule(budget_id=budget))
    assert manager.answer(query, label="1") == manager.answer(query, label="1")
    assert "correction" in manager.refused(409, f"/queries/{query['id']}/answer", label="0")
    assert manager.money(budget) == (3, 0)


def test_a_correction_supersedes_an_answer_and_reopens_the_session(manager, specialist, colleague):
    session = manager.start_rule()
    wrong = specialist.answer(specialist.next(session), label="0")
    assert manager.get(session)["status"] == "stopped"
    path = f"/answers/{wrong['id']}/correction"
    assert "someone else's" in colleague.refused(403, path, label="1")
    right = specialist.post(path, label="1")
    assert specialist.post(path, label="1") == right
    assert f"answer {right['id']}" in specialist.refused(409, path, label="0")
    assert [(a["label"], a["corrected_by_id"]) for a in manager.items(f"{session}/answers")] == [
        ("0", right["id"]),
        ("1", None),
    ]
    assert (manager.get(session)["status"], manager.get(session)["spent"]) == ("running", 3)


def test_expiry_frees_the_money_and_the_case(manager, specialist, colleague, backend, clock):
    budget = manager.budget(10)
    session = manager.start_rule(budget_id=budget, hold_seconds=600)
    abandoned = specialist.next(session)
    clock.advance(seconds=599)
    assert colleague.post(f"{session}/next") == {"status": "wait", "waiting_for": "others"}
    clock.advance(seconds=1)
    tidy(backend)
    assert manager.money(budget) == (0, 0)
    assert colleague.next(session)["row"] == abandoned["row"]
    assert [entry["kind"] for entry in manager.items(f"/budgets/{budget}/ledger")] == [
        "limit",
        "reserve",
        "release",
        "reserve",
    ]


def test_a_late_answer_is_charged_if_there_is_room(manager, specialist, clock, backend):
    budget = manager.budget(10)
    session = manager.start_rule(budget_id=budget)
    query = specialist.next(session)
    clock.advance(days=1)
    tidy(backend)
    answer = specialist.answer(query, label="0")
    assert (answer["late"], answer["unpaid"], manager.money(budget)) == (True, False, (3, 0))
    assert manager.get(session)["stop"]["reason"] == "adequate"


def test_a_late_answer_with_no_room_is_kept_but_not_used(manager, specialist, colleague, clock):
    budget = manager.budget(5)
    session = manager.start_rule(budget_id=budget)
    query = specialist.next(session)
    clock.advance(days=1)
    colleague.next(session)
    assert specialist.answer(query, label="0")["unpaid"]
    assert manager.money(budget) == (0, 3)
    assert manager.get(session)["result"]["posterior"]["h1"] == 0.45
    assert len(manager.items(f"{session}/answers")) == 1


def test_only_its_holder_or_a_manager_can_put_a_query_back(manager, specialist, colleague):
    session = manager.start_rule()
    path = f"/queries/{specialist.next(session)['id']}/release"
    assert "not yours" in colleague.refused(403, path)
    manager.post(path)
    query = colleague.next(session)
    colleague.answer(query, label="0")
    assert "answered already" in colleague.refused(409, f"/queries/{query['id']}/release")
