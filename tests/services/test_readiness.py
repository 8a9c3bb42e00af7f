import pytest

from app.engine.rule import strategies as table_strategies
from app.engine.rule.fitted import standing, turn
from app.engine.search import models
from app.services import premises, readiness
from app.services.backend import Backend
from tests.support.api import cost_of
from tests.support.fitted import clouds
from tests.support.programs import create_sqlite

CASES, TRUTH = clouds(400)
ROWS = [{f"x{i}": float(value) for i, value in enumerate(case)} for case in CASES.T]


@pytest.fixture
def database_url(tmp_path):
    return create_sqlite(tmp_path / "test.db")


@pytest.fixture(autouse=True)
def no_quiet(monkeypatch):
    monkeypatch.setattr(readiness, "QUIET_SECONDS", 0)


def count_calls(monkeypatch, module, name):
    calls, original = [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda *args, **more: calls.append(1) or original(*args, **more))
    return calls


def play(api, session, say, count, calls, backend=None):
    """Each query's row and reason, and how many calls were made while someone waited for it."""
    seen, waited, query = [], [], api.next(session)
    while query and len(seen) < count:
        seen.append((query["row"], api.items(f"{session}/queries")[0]["why"]))
        if backend:
            readiness.think_ahead(backend)
        calls.clear()
        api.answer(query, **say(query))
        query = api.next(session)
        waited.append(len(calls))
    return seen, waited


def label(query):
    return {"label": str(TRUTH[query["row"]])}


def test_a_learned_session_is_decided_ahead_and_asks_the_same(manager, backend, monkeypatch):
    calls, settings = count_calls(monkeypatch, turn, "take_stock"), manager.fitted_settings(ROWS, ["0", "1"])
    plain, ahead = (f"/sessions/{manager.post('/sessions', **settings)['id']}" for _ in range(2))
    seen, waited = play(manager, plain, label, 8, calls)
    assert all(waited)
    assert play(manager, ahead, label, 8, calls, backend) == (seen, [0] * 8)
    assert manager.get(ahead)["result"]["labels"] == manager.get(plain)["result"]["labels"]


def test_an_answer_that_was_not_guessed_or_a_correction_is_decided_afresh(manager, backend, monkeypatch):
    calls, session = count_calls(monkeypatch, turn, "take_stock"), manager.start_fitted(ROWS, ["0", "1"])
    assert play(manager, session, lambda _: {"failure": "cannot_tell"}, 1, calls, backend)[1] != [0]
    query = manager.next(session)
    readiness.think_ahead(backend)
    manager.post(f"/answers/{manager.items(f'{session}/answers')[0]['id']}/correction", label="1")
    manager.answer(query, **label(query))
    calls.clear()
    assert manager.next(session)
    assert calls


def test_a_teams_next_fit_is_made_before_it_is_needed(manager, specialist, backend, monkeypatch):
    known = [{"row": row, "label": str(TRUTH[row])} for row in range(260)]
    calls = count_calls(monkeypatch, standing, "_fit")
    session = manager.start_fitted(ROWS, ["0", "1"], observations=known)
    manager.next(session)
    for thinks in False, True:
        fits = 0
        for _ in range(5):
            query = specialist.next(session)
            if thinks:
                readiness.think_ahead(backend)
            calls.clear()
            specialist.answer(query, **label(query))
            specialist.next(session)
            fits += len(calls)
        assert bool(fits) != thinks


def test_a_table_of_rules_is_planned_ahead_and_its_stop_is_not(manager, backend, monkeypatch):
    calls = count_calls(monkeypatch, table_strategies, "take_stock")
    seen, waited = play(manager, manager.start_rule(), lambda _: {"label": "1"}, 5, calls)
    assert waited == [1, 1]
    assert play(manager, manager.start_rule(), lambda _: {"label": "1"}, 5, calls, backend) == (seen, [0, 1])


def test_a_search_learns_its_kernels_ahead_and_asks_the_same(manager, backend, monkeypatch):
    calls, settings = count_calls(monkeypatch, models, "learn_kernel"), manager.search_settings()
    known = [{"row": row, "values": cost_of(case)} for row, case in enumerate(manager.cells(settings["pool_id"]))]
    plain, ahead = (manager.start_search(**settings, observations=known[::4]) for _ in range(2))

    def measure(query):
        return {"values": cost_of(query["values"])}

    seen, waited = play(manager, plain, measure, 6, calls)
    assert any(waited)
    assert play(manager, ahead, measure, 6, calls, backend) == (seen, [0] * 6)


def test_a_restarted_server_loads_only_the_sessions_that_are_at_work(manager, backend, clock, monkeypatch):
    manager.start_search()
    clock.advance(days=2)
    active, paused = manager.start_search(), manager.start_search()
    manager.post(f"{paused}/pause")
    before, loaded = manager.get(active), {}
    calls, restarted = count_calls(monkeypatch, premises, "_build_purpose"), Backend(backend.database_url, backend.now)
    for _ in range(2):
        readiness.load_active(restarted, loaded)
    restarted.close()
    assert (loaded, len(calls)) == ({before["id"]: 1}, 1)
    assert manager.get(active) == before
