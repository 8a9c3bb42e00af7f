"""Backends here share a database and no memory, as server processes do."""

import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import select

from app.errors import NotFound
from app.roles import Role
from app.services import answers, corrections, frozen, planning, sessions
from app.services.answers import answer_query
from app.services.desk import next_query
from app.services.line import Place
from app.services.people import ensure_user
from app.services.purposes.base import Given
from app.services.shelving import delete_session
from app.services.snapshot import take_snapshot
from app.services.upkeep import tidy
from app.store import schema
from app.store.schema import ledger
from tests.support.api import ROW_OF_Y, cost_of
from tests.support.programs import wait_until


@pytest.mark.parametrize("strategy", ["poles", "random"])
def test_a_crowd_on_two_servers_spends_a_shared_budget_exactly_once(manager, backend, open_backend, strategy):
    budget, servers = manager.budget(40), [backend, open_backend()]
    sessions = [manager.start_search(budget_id=budget, strategy=strategy, seed=seed) for seed in range(2)]

    def work(number):
        server, session_id = servers[number % 2], 1 + number // 4
        actor, acknowledged = ensure_user(server, f"specialist {number}", Role.SPECIALIST), []
        for _ in range(5000):
            reply = next_query(server, actor, session_id)
            if reply.stop:
                return acknowledged
            if query := reply.query:
                given = Given(values=cost_of(query.values))
                first, again = (answer_query(each, actor, query.id, given) for each in servers)
                assert first == again
                acknowledged.append((session_id, first.id, query.row))
            time.sleep(0.001)
        raise AssertionError("the session never stopped")

    with ThreadPoolExecutor(8) as threads:
        acknowledged = [answer for some in threads.map(work, range(8)) for answer in some]
    stored = [(a["session_id"], a["id"], a["row"]) for session in sessions for a in manager.items(f"{session}/answers")]
    assert sorted(acknowledged) == sorted(stored)
    assert len({(session_id, row) for session_id, _, row in stored}) == len(stored) == 40
    assert manager.money(budget) == (40, 0)
    moves = Counter(entry["kind"] for entry in manager.items(f"/budgets/{budget}/ledger"))
    assert moves["reserve"] - moves["release"] == moves["charge"] == 40


def test_one_answer_sent_many_times_at_once_counts_once(manager, backend, open_backend):
    budget, servers = manager.budget(9), [backend, open_backend()]
    query, actor = manager.next(manager.start_rule(budget_id=budget)), ensure_user(backend, "manager", None)
    with ThreadPoolExecutor(6) as threads:
        ids = set(
            threads.map(lambda n: answer_query(servers[n % 2], actor, query["id"], Given(label="1")).id, range(6))
        )
    assert (len(ids), manager.money(budget)) == (1, (3, 0))


def test_a_decision_overtaken_by_an_answer_is_not_stored(manager, backend):
    session = manager.start_rule()
    snapshot = take_snapshot(backend, 1)
    manager.post(f"{session}/observations", row=ROW_OF_Y, label="0")
    with pytest.raises(planning.Overtaken), backend.database.write() as connection:
        planning.store(connection, snapshot, planning.decide(backend, snapshot), backend.now())


def test_a_failure_in_planning_loses_no_answer(manager, backend, monkeypatch, caplog):
    session = manager.start_rule()
    query = manager.next(session)
    with monkeypatch.context() as broken:
        broken.setattr(planning, "decide", lambda *_: 1 / 0)
        manager.answer(query, label="0")
        tidy(backend)
    assert "could not be planned" in caplog.text
    tidy(backend)
    assert manager.items("/sessions")[0]["stop"]["reason"] == "adequate"


def test_a_search_that_restarts_between_all_answers_asks_the_same_rows(manager, open_backend):
    steady = manager.play_search(manager.start_search(max_requests=14))
    manager.start_search(max_requests=14)
    actor, rows = ensure_user(open_backend(), "manager", None), []
    while query := next_query(server := open_backend(), actor, 2).query:
        rows.append(query.row)
        answer_query(server, actor, query.id, Given(values=cost_of(query.values)))
        server.close()
    assert rows == [query["row"] for query in steady]


def test_those_who_wait_are_served_in_order_by_one_decision_if_the_session_is_open_to_them(manager, backend):
    names = ["first", "second", "outsider", "third"]
    people = [ensure_user(backend, name, Role.SPECIALIST) for name in names]
    rows, budget = [{"x": x} for x in range(50)], manager.budget(9)
    settings = {"budget_id": budget, "price": {"default": 1}, "error_loss": 1000, "specialists": names[:2] + names[3:]}
    manager.start_fitted(rows, ["a", "b"], **settings)
    manager.post("/sessions/1/observations", row=0, label="a")
    with ThreadPoolExecutor(5) as threads, backend.planning(1) as line:
        replies = []
        for person in *people, people[1]:
            replies.append(threads.submit(next_query, backend, person, 1))
            wait_until(lambda: len(line.list_wishes()) == len(replies))
    assert isinstance(replies.pop(2).exception(), NotFound)
    *asked, again = (reply.result().query for reply in replies)
    assert ([query.id for query in asked], again) == (sorted({query.id for query in asked}), asked[1])
    assert {query["why"][:19] for query in manager.items("/sessions/1/queries")} == {"Asking about 3 rows"}
    assert manager.money(budget) == (0, 3)


def test_upkeep_leaves_a_busy_session_to_its_specialists_and_retries_a_broken_one_ever_less(
    manager, backend, monkeypatch
):
    session, rounds, tries = manager.start_search(), Counter(), []
    monkeypatch.setattr(planning, "decide", lambda *_: tries.append(1) / 0)
    for row in range(3):
        manager.post(f"{session}/observations", row=row, values={"cost": 1})
        tidy(backend, rounds)
    assert not tries
    for _ in range(20):
        tidy(backend, rounds)
    assert len(tries) == 4


@pytest.mark.parametrize("is_one_doubled", [False, True])
def test_answers_that_wait_together_are_each_stored_once_and_told_to_their_own_senders(
    manager, backend, is_one_doubled
):
    session = manager.start_search(strategy="random", budget_id=manager.budget(3))
    people = [ensure_user(backend, f"specialist {n}", Role.SPECIALIST) for n in range(3)]
    held = [(person, next_query(backend, person, 1).query.id) for person in people]
    with ThreadPoolExecutor(4) as threads, backend.answering(1, Place()) as line:
        replies = []
        for person, query_id in held + held[1:2] * is_one_doubled:
            replies.append(threads.submit(answer_query, backend, person, query_id, Given(values={"cost": query_id})))
            wait_until(lambda: len(line.list_wishes()) == len(replies))
    told = [(one.user, one.query_id, one.values["cost"]) for one in (reply.result() for reply in replies)]
    assert told == [(person.name, id_, id_) for person, id_ in held + held[1:2] * is_one_doubled]
    assert (len(manager.items(f"{session}/answers")), manager.money(1)) == (3, (3, 0))
    with backend.database.read() as connection:
        spent = connection.scalars(select(ledger.c.budget_spent).where(ledger.c.kind == "charge").order_by(ledger.c.id))
        assert spent.all() == [1, 2, 3]


@pytest.mark.parametrize(
    ("module", "function_name", "path", "body"),
    [
        (corrections, "load_current_purpose", "/answers/1/correction", {"label": "0"}),
        (corrections, "load_current_purpose", "/sessions/1/observations", {"row": 0, "label": "0"}),
        (answers, "load_purpose", "/queries/2/answer", {"label": "0"}),
        (frozen, "take_snapshot_of", "/sessions/1/rules", {"name": "second"}),
    ],
)
def test_a_write_that_races_with_deletion_leaves_nothing(
    manager, open_backend, monkeypatch, module, function_name, path, body
):
    session = manager.start_rule()
    manager.answer(manager.next(session), label="1")
    manager.next(session)
    other_server = open_backend()
    read_session = getattr(module, function_name)

    def read_then_delete(*arguments):
        result = read_session(*arguments)
        delete_session(other_server, ensure_user(other_server, "manager", None), 1)
        return result

    monkeypatch.setattr(module, function_name, read_then_delete)
    assert manager.send("POST", path, json=body).status_code == 404
    with other_server.database.read() as connection:
        for table in schema.answers, schema.frozen_rules:
            assert connection.execute(select(table)).all() == []


def test_an_audit_that_races_with_the_deletion_of_its_rule_is_refused(manager, open_backend, monkeypatch):
    session = manager.start_rule()
    other_server = open_backend()
    resolve_settings = sessions.settle_session

    def resolve_then_delete(*arguments):
        result = resolve_settings(*arguments)
        delete_session(other_server, ensure_user(other_server, "manager", None), 1)
        return result

    monkeypatch.setattr(sessions, "settle_session", resolve_then_delete)
    assert manager.refused(422, f"{session}/audit") == "There is no rule 1."
    assert manager.items("/sessions") == []
