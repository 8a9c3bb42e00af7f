"""A strategy, or the computation of a result, raises an exception."""

import pytest

from app.engine.anticipating import Anticipating
from app.engine.search.strategies import STRATEGIES
from app.services.purposes.search import SearchPurpose
from app.services.purposes.table import TablePurpose
from app.services.upkeep import tidy


@pytest.fixture
def strategy_calls(monkeypatch):
    """Makes rule strategies raise once there is an answer. It lists the calls that raised."""
    calls = []
    run_strategy = Anticipating.__call__

    def run_or_raise(strategy, strategy_input):
        if strategy_input.answers:
            calls.append(strategy_input)
            raise KeyError("confidential")
        return run_strategy(strategy, strategy_input)

    monkeypatch.setattr(Anticipating, "__call__", run_or_raise)
    return calls


def test_a_failure_is_shown_with_the_last_good_state(manager, specialist, strategy_calls):
    session = manager.start_rule()
    why = manager.get(session)["why"]
    specialist.answer(specialist.next(session), label="1")
    assert specialist.post(f"{session}/next") == {"status": "wait", "waiting_for": "retry"}
    state = manager.get(session)
    assert (state["status"], state["why"], state["requests_used"]) == ("failed", why, 1)
    assert "KeyError" in state["failure"]["detail"]
    assert [summary["status"] for summary in manager.get("/sessions", state="failed")["items"]] == ["failed"]
    for path in "/", "/budgets", session, f"{session}/manage", f"{session}/premises", "/desk":
        response = manager.http.get(path)
        assert (response.status_code, "confidential" in response.text) == (200, False)
    assert manager.post(f"{session}/stop")["status"] == "stopped"


def test_retries_back_off_until_one_succeeds(manager, backend, clock, strategy_calls, monkeypatch):
    session = manager.start_rule()
    manager.answer(manager.next(session), label="1")
    for _ in range(20):
        manager.get(session)
        manager.post(f"{session}/next")
        clock.advance(seconds=1)
    assert len(strategy_calls) == 4  # after 0, 2, 6 and 14 seconds
    manager.post(f"{session}/resume")
    manager.call("PATCH", session, json={"strategy": "one_step"})
    assert len(strategy_calls) == 6
    monkeypatch.undo()
    clock.advance(minutes=5)
    tidy(backend)
    (summary,) = manager.items("/sessions")
    assert (summary["status"], summary["failure"]) == ("running", None)
    assert manager.next(session)["values"] == {"type": "X"}


def test_a_session_that_fails_at_once_is_created_with_its_failure(manager, monkeypatch):
    monkeypatch.setitem(STRATEGIES, "bayes", lambda _: 1 / 0)
    monkeypatch.setattr(SearchPurpose, "conclude", lambda *_: 1 / 0)
    state = manager.post("/sessions", **manager.search_settings())
    assert (state["status"], state["result"]) == ("failed", {})
    assert "could not be computed" in manager.http.get("/sessions/1").text
    assert "ZeroDivisionError" in manager.refused(503, "/sessions/1/worksheet", count=2)


def test_the_result_falls_back_to_the_answers_before_the_failure(manager, strategy_calls, monkeypatch):
    compute_outcome = TablePurpose.conclude
    monkeypatch.setattr(
        TablePurpose, "conclude", lambda *arguments: 1 / 0 if arguments[1].answers else compute_outcome(*arguments)
    )
    session = manager.start_rule()
    manager.answer(manager.next(session), label="1")
    state = manager.get(session)
    assert state["expected_loss"] == pytest.approx(11.75)
    assert "leaves out the latest 1 answer" in state["result_error"]


def test_an_arrival_during_a_failure_can_be_sent_again(manager, strategy_calls):
    session = manager.start_rule(stream={"arrivals": 100})
    manager.post(f"{session}/observations", row=0, label="0")
    manager.refused(503, f"{session}/arrivals", values={"type": "Y"})
    assert manager.items(f"{session}/arrivals") == []
