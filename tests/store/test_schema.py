import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy import inspect, text
from sqlalchemy.exc import DBAPIError

from app.errors import Conflict
from app.store.database import Database
from app.store.migrate import list_revisions, read_revision, upgrade
from app.store.schema import metadata


def test_the_migrations_build_the_schema_that_the_code_declares(backend):
    with backend.database.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_servers_that_start_together_both_open_the_database(open_backend):
    with ThreadPoolExecutor(2) as threads:
        backends = list(threads.map(lambda _: open_backend(), range(2)))
    with backends[0].database.read() as connection:
        assert connection.execute(text("SELECT count(*) FROM alembic_version")).scalar() == 1


def test_a_new_sqlite_file_opens_once_another_writer_lets_go(tmp_path):
    path = tmp_path / "new.db"
    with closing(sqlite3.connect(path, check_same_thread=False)) as other:
        other.execute("BEGIN IMMEDIATE")
        (letting_go := threading.Timer(0.2, other.rollback)).start()
        try:
            with closing(Database(f"sqlite:///{path}")) as database, database.read() as connection:
                assert connection.exec_driver_sql("PRAGMA journal_mode").scalar() == "wal"
        finally:
            letting_go.join()


def test_a_database_from_a_newer_version_is_refused(backend, open_backend):
    with backend.database.write() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(Conflict, match="newer Askwise"):
        open_backend()


def test_a_migration_that_fails_half_way_leaves_the_old_database_as_it_was(database_url, open_backend):
    def describe(database):
        with database.read() as connection:
            found = inspect(connection)
            columns = {name: [one["name"] for one in found.get_columns(name)] for name in found.get_table_names()}
            return read_revision(connection), columns

    with closing(Database(database_url)) as old:
        with old.write() as connection:
            upgrade(connection, "0006")
            connection.execute(text("CREATE TABLE changes (id integer)"))  # in the way of a later migration
        before = describe(old)
        with pytest.raises(DBAPIError, match="already exists"):
            open_backend()
        assert describe(old) == before
        with old.write() as connection:
            connection.execute(text("DROP TABLE changes"))
        assert describe(open_backend().database)[0] == list_revisions()[-1]


def test_the_database_itself_guards_money_and_answers(backend, manager):
    manager.play_rule(manager.start_rule(budget_id=manager.budget(10), max_requests=2), Y="0")
    for statement, cause in [
        ("UPDATE ledger SET amount = 0", "append-only"),
        ("DELETE FROM ledger", "append-only"),
        ("UPDATE answers SET label = '1'", "append-only"),
        ("DELETE FROM answers", "append-only"),
        ("UPDATE changes SET user_id = NULL", "append-only"),
        ("DELETE FROM changes", "append-only"),
        ('UPDATE budgets SET reserved = "limit"', "never_overspent"),
        ("UPDATE sessions SET requests_open = 2", "within_requests"),
        ("DELETE FROM pools", "(?i)foreign key"),
    ]:
        with pytest.raises(DBAPIError, match=cause), backend.database.write() as connection:
            connection.execute(text(statement))
