import io
import json
import zipfile

import polars as pl
import pytest

from tests.support.api import TWO_GOALS, WORKED_RULES


@pytest.fixture
def session(manager, specialist, clock):
    session = manager.start_rule(budget_id=manager.budget(9), price={"by_type": {"X": 2.5, "Y": 9}})
    query = specialist.next(session)
    clock.advance(seconds=90.25)
    first = specialist.answer(query, label="0", note="=HYPERLINK(1)", working_seconds=12)
    specialist.post(f"/answers/{first['id']}/correction", label="1")
    manager.post(f"{session}/observations", row=95, label="1")
    return session


def test_answers_have_their_person_times_delay_and_price(manager, session, monkeypatch):
    monkeypatch.setattr("app.services.tabulating.ROWS_AT_ONCE", 3)
    first, correction, known = manager.table(f"{session}/answers/export")
    wanted = {"label": "0", "user": "specialist", "price": "2.5", "delay_seconds": "90.25", "working_seconds": "12"}
    wanted |= {"issued_at": "2030-01-01T00:00:00+00:00", "answered_at": "2030-01-01T00:01:30.250+00:00"}
    assert first.items() >= (wanted | {"note": "'=HYPERLINK(1)", "counts": "false", "type": "X"}).items()
    assert [(line["row"], line["price"], line["counts"]) for line in (correction, known)] == [
        (first["row"], "", "true"),
        ("95", "", "true"),
    ]


def test_every_format_imports_again_to_the_same_cells(manager, session):
    for path in f"{session}/answers/export", "/ledger/export", f"{session}/predictions":
        replies = (
            manager.send("GET", path, params={"format": f, "raw": True}) for f in ("csv", "xlsx", "jsonl", "parquet")
        )
        first, *others = (manager.cells(manager.upload(reply.content)["id"]) for reply in replies)
        assert len(first) >= 3
        assert others == [first] * 3


def test_each_goal_has_a_column_and_hidden_columns_stay_out(manager):
    pool_id = manager.pool([{"x": x, "secret": x} for x in range(9)])
    session = manager.start_search(pool_id=pool_id, goals=TWO_GOALS, hidden_columns=["secret"])
    assert manager.table(f"{session}/answers/export") == []
    manager.answer(query := manager.next(session), values={"speed": -1e-20})
    table = pl.read_parquet(manager.send("GET", f"{session}/answers/export?format=parquet").content)
    assert table.select("cost", "speed", "x").rows() == [(None, -1e-20, query["row"])]
    assert "secret" not in table.columns


def test_a_whole_session_has_its_premises_and_decisions(manager, session):
    manager.call("PATCH", session, json={"error_loss": 2})
    with zipfile.ZipFile(io.BytesIO(manager.send("GET", f"{session}/export?format=jsonl").content)) as packed:
        tables = {n[:-6]: list(map(json.loads, packed.read(n).splitlines())) for n in packed.namelist() if "jsonl" in n}
        found = {name: json.loads(packed.read(f"{name}.json")) for name in ("session", "premises", "family")}
    assert found["session"] == manager.get(session)
    assert [one["settings"]["error_loss"] for one in found["premises"]] == [1, 2]
    assert found["family"]["rules"] == WORKED_RULES
    assert tables["decisions"][-1]["why"] == found["session"]["why"]
    assert [len(tables[name]) for name in ("pool", "answers", "queries", "ledger")] == [100, 3, 1, 2]
