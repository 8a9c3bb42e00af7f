"""PostgreSQL crashes, or its disk fills, under a server that goes on running."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import text

from app.store import database
from tests.support.api import cost_of
from tests.support.programs import wait_until

pytestmark = pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)


@pytest.fixture(autouse=True)
def fresh_connections_afterwards(migrated_postgresql):
    """The next test would otherwise empty the database through a connection that a crash has ended."""
    yield
    migrated_postgresql.database.engine.dispose()


def test_a_crash_of_the_database_among_answers_loses_and_doubles_none(manager, client_for, stranger, postgresql):
    session = manager.start_search(strategy="random", budget_id=manager.budget(60), max_requests=100, check=0)
    acknowledged, refusals = [], []

    def insist(api, path, **body):
        while (reply := api.send("POST", path, json=body)).status_code == 503:
            refusals.append(reply.headers["retry-after"])
            time.sleep(0.05)
        return reply.raise_for_status().json()

    def work(api):
        while (reply := insist(api, f"{session}/next"))["status"] != "stopped":
            if query := reply.get("query"):
                acknowledged.append(insist(api, f"/queries/{query['id']}/answer", values=cost_of(query["values"])))

    with ThreadPoolExecutor(4) as threads:
        working = threads.map(work, [client_for(f"specialist {n}", "specialist") for n in range(4)])
        wait_until(lambda: len(acknowledged) > 10)
        postgresql.crash()
        try:
            assert [stranger.get(path).status_code for path in ("/healthz", "/readyz")] == [200, 503]
            wait_until(lambda: refusals)
        finally:
            postgresql.start()
        list(working)
    assert sorted(acknowledged, key=lambda one: one["id"]) == manager.items(f"{session}/answers")
    assert (len({one["row"] for one in acknowledged}), manager.money(1)) == (60, (60, 0))


def test_a_restart_while_nobody_calls_goes_unnoticed(manager, postgresql, monkeypatch):
    query = manager.next(manager.start_rule())
    monkeypatch.setattr(database, "TRUSTED_SECONDS", 0)
    postgresql.crash()
    postgresql.start()
    assert manager.answer(query, label="1")["label"] == "1"


def test_an_answer_whose_commit_finds_the_disk_full_is_refused_whole(manager, backend):
    query = manager.next(manager.start_rule(budget_id=manager.budget(9)))
    with backend.database.write() as connection:
        for statement in (
            "CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END'",
            "CREATE CONSTRAINT TRIGGER t AFTER INSERT ON answers INITIALLY DEFERRED "
            "FOR EACH ROW EXECUTE FUNCTION fail()",
        ):
            connection.execute(text(statement))
    try:
        manager.refused(503, f"/queries/{query['id']}/answer", label="1")
    finally:
        with backend.database.write() as connection:
            connection.execute(text("DROP FUNCTION fail CASCADE"))
    assert manager.money(1) == (0, 3)
    manager.answer(query, label="0")
    assert manager.money(1)[0] == 3
