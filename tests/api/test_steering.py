"""Pausing, topping up, reassigning, cloning, archiving and deleting."""

import pytest
from sqlalchemy import select, text
from sqlalchemy.exc import DBAPIError

from app.services.upkeep import tidy
from app.store.schema import decisions
from tests.support.api import GRID, cost_of
from tests.support.audits import audited_rows
from tests.support.fitted import plants

on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


def rows_of(queries):
    return [query["row"] for query in queries]


def test_a_paused_session_holds_no_money_and_asks_nothing_but_takes_an_answer_that_is_out(manager, specialist, backend):
    session = manager.start_rule(budget_id=(budget := manager.budget(9)))
    assert manager.post(f"{session}/pause")["status"] == "paused"
    assert specialist.post(f"{session}/next") == {"status": "wait", "waiting_for": "manager"}
    assert manager.money(budget) == (0, 0)
    manager.post(f"{session}/resume")
    query = specialist.next(session)
    manager.post(f"{session}/pause")
    assert specialist.next(session) == query
    specialist.answer(query, label="1")
    manager.call("PATCH", f"/budgets/{budget}", json={"limit": 99})
    tidy(backend)
    assert (specialist.next(session), manager.money(budget)) == (None, (3, 0))
    assert manager.post(f"{session}/resume")["reserved"] == 2
    specialist.play_rule(session, X="0")
    assert "nothing to pause" in manager.refused(409, f"{session}/pause")


@on_sqlite
@pytest.mark.parametrize("kind", ["search", "audit"])
def test_pausing_and_renaming_change_no_query(manager, kind):
    rows, truth = audited_rows(300)

    def start():
        return (
            manager.start_search(strategy="poles", max_requests=14) if kind == "search" else manager.start_audit(rows)
        )

    def play(session, most):
        return rows_of(
            manager.play_search(session, most) if kind == "search" else manager.play_labels(session, truth, most)
        )

    asked = play(session := start(), 6)
    manager.post(f"{session}/pause")
    manager.call("PATCH", session, json={"name": "renamed", "desk": {"instructions": "Take care."}})
    assert manager.post(f"{session}/resume")["name"] == "renamed"
    assert asked + play(session, 8) == play(start(), 14)


@on_sqlite
def test_a_paused_session_fills_no_worksheet_and_passes_its_arrivals(manager):
    search, stream = manager.start_search(), manager.start_rule(stream={"arrivals": 20})
    for session in search, stream:
        manager.post(f"{session}/pause")
    assert "Resume it" in manager.refused(409, f"{search}/worksheet", count=2)
    assert manager.post(f"{stream}/arrivals", values={"type": "Y"})["why"] == "The session is paused."
    assert manager.get(search)["reserved"] == manager.get(stream)["reserved"] == 0


@on_sqlite
@pytest.mark.parametrize(("holdout", "phase"), [(False, "search"), (True, "check")])
def test_a_finished_search_goes_on_with_more_answers(manager, holdout, phase):
    session = manager.start_search(max_requests=8, check=2, holdout=holdout)
    manager.play_search(session)
    assert "cannot go below" in manager.refused(409, session, "PATCH", max_requests=7)
    manager.call("PATCH", session, json={"max_requests": 11})
    assert [query["phase"] for query in manager.play_search(session)] == [phase] * 3


def test_reassigning_moves_the_work_and_loses_no_answer(manager, specialist, colleague):
    session = manager.start_search(specialists=["specialist"], strategy="random")
    query = specialist.next(session)
    assert "no user" in manager.refused(422, session, "PATCH", specialists=["nobody"])
    manager.call("PATCH", session, json={"specialists": ["colleague"]})
    specialist.refused(404, f"{session}/next")
    assert [one["user"] for one in manager.items(f"{session}/queries")] == [None]
    assert colleague.next(session)
    assert specialist.answer(query, values=cost_of(query["values"]))["late"]
    manager.call("PATCH", session, json={"specialists": []})
    assert specialist.next(session)


@on_sqlite
def test_a_clone_has_the_settings_and_the_free_answers_once_and_spends_nothing_until_resumed(manager):
    pool = manager.pool([row | (cost_of(row) if place < 3 else {"cost": None}) for place, row in enumerate(GRID)])
    rows, truth = plants()
    for session, known in [
        (manager.start_search(pool_id=pool, max_requests=5), 3),
        (manager.start_rule(max_requests=5), 0),
        (manager.start_fitted(rows, sorted(set(truth)), max_requests=5), 0),
        (manager.start_audit(audited_rows(99)[0], strategy="fixed", sample_size=5, max_requests=5), 0),
    ]:
        copy = manager.post(f"{session}/clone")
        assert (copy["status"], copy["reserved"], copy["max_requests"]) == ("paused", 0, 5)
        assert len(manager.items(f"/sessions/{copy['id']}/answers")) == known
        assert manager.post(f"/sessions/{copy['id']}/resume")["reserved"] == manager.get(session)["reserved"]


def test_an_archived_session_leaves_the_lists_and_no_top_up_wakes_it(manager, specialist, backend):
    session = manager.start_rule(budget_id=(budget := manager.budget(3)), error_loss=3)
    specialist.play_rule(session, X="0")
    assert manager.post(f"{session}/archive")["archived"]
    manager.call("PATCH", f"/budgets/{budget}", json={"limit": 99})
    tidy(backend)
    assert (manager.items("/sessions"), specialist.items("/desk"), manager.money(budget)) == ([], [], (2, 0))
    assert len(manager.get("/sessions", state="archived")["items"]) == 1
    assert manager.post(f"{session}/resume")["status"] == "running"


def test_deleting_removes_the_answers_and_keeps_the_ledger(manager, specialist, backend):
    kept, session = (manager.start_rule(budget_id=manager.budget(9)) for _ in range(2))
    specialist.play_rule(kept, Y="0")
    first = specialist.answer(specialist.next(session), label="0", note="private")
    specialist.post(f"/answers/{first['id']}/correction", label="1")
    held, rule = specialist.next(session), manager.post(f"{session}/rules", name="first")["id"]
    manager.post(f"/rules/{rule}/predict", rows=[{"type": "X"}])
    audit = manager.post("/sessions", name="its audit", purpose="audit", pool_id=2, rule_id=rule)["id"]
    assert '"its audit"' in manager.refused(409, session, "DELETE")
    for path in f"/sessions/{audit}", session:
        manager.call("DELETE", path)

    for path in session, f"{session}/answers", f"{session}/premises", f"{session}/policy", f"/rules/{rule}":
        manager.refused(404, path, "GET")
    for path in f"{session}/resume", f"{session}/clone", f"{session}/next", f"{session}/stop":
        manager.refused(404, path)
    manager.refused(404, f"/rules/{rule}/predict", rows=[{"type": "X"}])
    specialist.refused(404, f"/queries/{held['id']}/answer", label="0")
    assert (manager.money(2), len(manager.items("/sessions"))) == ((3, 0), 1)
    assert [one["kind"] for one in manager.items("/budgets/2/ledger")].count("charge") == 1
    assert "Deleted" in manager.http.get("/budgets/2").text
    with backend.database.read() as connection:
        assert connection.scalars(text("SELECT session_id FROM answers")).all() == [1]
        assert set(connection.scalars(select(decisions.c.why).where(decisions.c.session_id == 2))) == {""}
    with pytest.raises(DBAPIError, match="append-only"), backend.database.write() as connection:
        connection.execute(text("DELETE FROM answers"))


def test_only_a_pool_that_nothing_has_used_can_be_deleted(manager):
    spare, receiving = (manager.pool([{"type": "X"}]) for _ in range(2))
    manager.start_rule(receiving={"pool_id": receiving})
    manager.items(f"/pools/{spare}/cases")
    for used in receiving, receiving + 1:
        assert "so it stays" in manager.refused(409, f"/pools/{used}", "DELETE")
    manager.call("DELETE", f"/pools/{spare}")
    manager.refused(404, f"/pools/{spare}/cases", "GET")
    assert "no pool" in manager.refused(422, "/sessions", **manager.rule_settings(pool_id=spare))
    assert "no pool" in manager.refused(422, "/sessions", **manager.rule_settings(receiving={"pool_id": spare}))


@on_sqlite
def test_a_specialist_steers_nothing(manager, specialist):
    session = manager.start_rule()
    for step in "pause", "resume", "archive", "clone":
        specialist.refused(403, f"{session}/{step}")
    for path in session, "/pools/1", "/rehearsals/1":
        specialist.refused(403, path, "DELETE")
    specialist.refused(403, "/sessions/estimate", **manager.rule_settings())
    steps = ("top-up", "assignment", "shelve?step=pause", "clone", "delete", "what-if")
    for path in *(f"{session}/{step}" for step in steps), "/pools/1/delete", "/pools/1/media", "/rehearsals/1/delete":
        assert specialist.http.post(path, data={"confirmation": "delete"}).status_code == 403, path
    assert manager.get(session)["status"] == "running"


@on_sqlite
def test_an_estimate_foresees_the_session_and_saves_nothing(manager):
    def estimate(settings):
        found = manager.post("/sessions/estimate", **settings)
        return [found[name] for name in ("spend", "at_most", "loss", "final_loss")], found["stop"]

    assert estimate(manager.rule_settings())[0] == pytest.approx([4.1, False, 11.75, 0])
    assert estimate(manager.rule_settings(budget_id=manager.budget(2)))[0] == pytest.approx([2, False, 11.75, 2.25])
    assert estimate(manager.rule_settings(price={"default": 99}))[1]["reason"] == "not_worth_cost"
    assert estimate(manager.search_settings(price={"default": 2}))[0] == [100, True, None, None]
    assert (manager.items("/sessions"), manager.money(1)) == ([], (0, 0))
