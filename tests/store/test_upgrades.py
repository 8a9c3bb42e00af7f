"""A database that an earlier schema wrote opens whole, and its sessions go on."""

import io
import json
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from sqlalchemy import JSON, column, insert, inspect, select, table, text
from sqlalchemy.exc import DBAPIError

from app.engine.audit.problem import AuditProblem
from app.engine.audit.record import read_record
from app.engine.audit.sequence import measure_sequence
from app.engine.seam import Answer, Situation
from app.roles import Role
from app.services.answer_log import list_answers
from app.services.answers import answer_query
from app.services.backend import Backend
from app.services.budgets import BudgetSpec
from app.services.desk import next_query
from app.services.families import TableSpec, create_family
from app.services.fields import parse
from app.services.importing import RowsSpec, import_rows
from app.services.paging import Paging
from app.services.people import ensure_user
from app.services.premises import SESSION_SPEC
from app.services.purposes.audit import Subject
from app.services.purposes.base import Given
from app.services.revisions import revise_session
from app.services.sessions import create_session, get_session
from app.services.spending import get_report
from app.store.copying import copy_tables
from app.store.database import Database
from app.store.migrate import upgrade
from app.store.schema import metadata
from tests.support.api import GOALS, GRID, WORKED_RULES, cost_of
from tests.support.filled import AUDIT, FOLDER, LEARNED, SEARCH, TABLE, unpack

SETTINGS_0001 = {
    **{"name": "s", "purpose": "search", "pool_id": 1, "budget_id": None, "seed": 1, "specialists": []},
    **{"hidden_columns": [], "strategy": "poles", "goals": GOALS, "price": {"default": "1"}, "max_requests": 12},
    **{"hold_seconds": 600.0, "holdout": True, "holdout_rows": None, "check": None},
    **{"more": 4, "keep": 0.66, "leaf": 3, "depth": 4},
}
RULE_SETTINGS_0001 = {
    **{"name": "s", "purpose": "rule", "pool_id": 1, "budget_id": None, "seed": 1, "specialists": []},
    **{"hidden_columns": [], "strategy": "conditional", "family_id": 1, "type_column": "type", "max_requests": None},
    **{"price": {"default": "1", "by_type": {"X": "2", "Y": "3"}}, "hold_seconds": 1800.0, "error_loss": 1.0},
    **{"answer_error": 0.0, "repeat_answers": "same", "adequate_loss": 0.0, "planning_seconds": 0.05},
}
FAMILY_0001 = {
    "rules": ["h1", "h2", "h3"],
    "types": ["X", "Y"],
    "priors": [0.45, 0.45, 0.1],
    "table": [[0, 0], [0, 1], [1, 1]],
}
PREMISES_0001 = table("premises", column("session_id"), column("settings", JSON))


def answer_some(backend, actor, count):
    for _ in range(count):
        query = next_query(backend, actor, 1).query
        answer_query(backend, actor, query.id, Given(values=cost_of(query.values)))
    return list_answers(backend, actor, 1, Paging()).items


def copy_as_0001(source, url, settings):
    with closing(Database(url)) as old, old.write() as writing, source.database.read() as reading:
        upgrade(writing, "0001")
        for kept in (one for one in metadata.sorted_tables if inspect(writing).has_table(one.name)):
            names = {one["name"] for one in inspect(writing).get_columns(kept.name)} - {"id"}
            for row in reading.execute(select(kept).order_by(*kept.primary_key)).mappings():
                stored = {**row, "definition": FAMILY_0001}
                writing.execute(insert(kept).values({name: stored[name] for name in names}))
        writing.execute(insert(PREMISES_0001).values(session_id=1, settings=settings))


def test_a_search_stored_with_schema_0001_goes_on(tmp_path, database_url, open_backend, clock):
    with closing(Backend(f"sqlite:///{tmp_path}/source.db", lambda: clock.now)) as source:
        manager = ensure_user(source, "manager", Role.MANAGER)
        import_rows(source, manager, parse(RowsSpec, {"name": "grid", "rows": GRID}))
        create_session(
            source, manager, parse(SESSION_SPEC, SETTINGS_0001), new_budget=BudgetSpec(name="b", unit="h", limit=20)
        )
        before = answer_some(source, manager, 6)
        copy_as_0001(source, database_url, SETTINGS_0001)
        upgraded = open_backend()
        assert answer_some(upgraded, manager, 0) == before
        filled_in, kept = (get_report(one, manager, 1) for one in (upgraded, source))
        assert (filled_in.curve, filled_in.people) == (kept.curve, kept.people)
        assert answer_some(upgraded, manager, 6) == answer_some(source, manager, 6)
        assert get_session(upgraded, manager, 1).result == get_session(source, manager, 1).result
    for statement in "DELETE FROM answers", "UPDATE ledger SET amount = 0":
        with pytest.raises(DBAPIError, match="append-only"), upgraded.database.write() as connection:
            connection.execute(text(statement))


def test_a_rule_session_stored_with_schema_0001_goes_on_and_can_be_revised(tmp_path, database_url, open_backend, clock):
    with closing(Backend(f"sqlite:///{tmp_path}/source.db", lambda: clock.now)) as source:
        manager = ensure_user(source, "manager", Role.MANAGER)
        import_rows(source, manager, RowsSpec(name="documents", rows=[{"type": t} for t in "X" * 95 + "Y" * 5]))
        create_family(source, manager, TableSpec(name="f", kind="table", labels=["0", "1"], rules=WORKED_RULES))
        create_session(source, manager, parse(SESSION_SPEC, RULE_SETTINGS_0001))
        answer_query(source, manager, next_query(source, manager, 1).query.id, Given(label="1"))
        copy_as_0001(source, database_url, RULE_SETTINGS_0001)
        upgraded = open_backend()
        assert get_session(upgraded, manager, 1) == get_session(source, manager, 1)
    assert revise_session(upgraded, manager, 1, {"price": {"by_type": {"X": 4}}}).premises_version == 2
    assert next_query(upgraded, manager, 1).query.price == 4


def test_an_audit_stored_with_schema_0005_keeps_its_interval():
    zeros, stored = np.zeros(100, dtype=np.int8), io.BytesIO()
    np.savez(
        stored, type_names=["all"], predicted=zeros, strata=zeros, confidence=[0.9], types=zeros, loss=[1 - np.eye(2)]
    )
    problem = AuditProblem(Subject.read(stored.getvalue()).population, ("a", "b"))
    # It pays 0.001 + 1, at a price of 0.001 + count / 100, which is more than fortyfold for a count of 2.
    answer = Answer(7, "a", ticket=(0, 0, 0.01, 0.01, 0.001, 0.001, 0.01, 1, 1, 0.001))
    assert measure_sequence(read_record(Situation(problem, (answer,)))) == (1, 0.03, 1)


def test_schema_0010_repairs_what_0009_stored(tmp_path, database_url, open_backend):
    path = tmp_path / "old.db"
    unpack(path, FOLDER / "schema-0009.db.xz")
    with closing(sqlite3.connect(path)) as old, old:
        settings = json.loads(old.execute("SELECT settings FROM premise_versions WHERE id = 1").fetchone()[0])
        settings |= {"receiving": {"pool_id": 1}, "hidden_columns": ["a\0b"]}
        old.execute("UPDATE premise_versions SET settings = ? WHERE id = 1", [json.dumps(settings)])
        old.execute("UPDATE pools SET notes = ?", [json.dumps(["under \ud83d"])])
        old.execute("UPDATE arrivals SET why = 'The budget has only 3 minutes left, though'")
        stop = "UPDATE sessions SET stop_reason = ?, why = ?, shelved = ?, decided_revision = revision WHERE id = ?"
        old.execute(stop, ["adequate", "The required accuracy of 99% is not met. From 9 labels", None, AUDIT])
        old.execute(stop, ["stopped_by_manager", "Ended by A, after 1 answer costing 1 minute.", None, SEARCH])
        old.execute(stop, ["stopped_by_manager", "", "deleted", LEARNED])
    with closing(Database(f"sqlite:///{path}")) as source, closing(Database(database_url)) as target:
        copy_tables(source, target)

    backend = open_backend()
    manager = ensure_user(backend, "manager", None)
    assert get_session(backend, manager, AUDIT).stop.figures["verdict"] == "not_met"
    assert get_session(backend, manager, SEARCH).why == "Ended by A. It bought 2 answers for 2 minutes."
    with backend.database.read() as connection:

        def read_column(statement):
            return set(connection.scalars(text(statement)))

        assert connection.scalar(select(metadata.tables["pools"].c.notes).limit(1)) == ["under \\ud83d"]
        assert read_column("SELECT id FROM premise_versions WHERE receiving_pool_id = 1") == {1}
        assert read_column("SELECT why FROM arrivals") == {"The budget has too little left."}
        assert read_column("SELECT session_id FROM answers") == {TABLE, SEARCH, AUDIT}
        assert read_column("SELECT session_id FROM frozen_rules") == {TABLE}
