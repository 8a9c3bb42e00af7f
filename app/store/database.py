"""Connections and transactions."""

import math
import sqlite3
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from enum import IntEnum
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Row, Select, create_engine, event, make_url, text
from sqlalchemy.exc import InterfaceError, InvalidatePoolError, OperationalError, TimeoutError
from sqlalchemy.pool import ConnectionPoolEntry

type Record = Row[*tuple[Any, ...]]

OUTAGES = (OperationalError, InterfaceError, TimeoutError)  # the database is away, full or too busy

BUSY_SECONDS, TRUSTED_SECONDS = 60, 0.5
SQLITE_SETUP = (
    f"busy_timeout = {1000 * BUSY_SECONDS}",
    "journal_mode = WAL",
    "synchronous = FULL",
    "foreign_keys = ON",
)
# Each end learns within a minute that the other's machine has gone, and its locks are freed.
POSTGRESQL_CONNECTING = {"connect_timeout": 10, "keepalives_idle": 30, "keepalives_interval": 10, "keepalives_count": 3}
POSTGRESQL_SETUP = """
    SET tcp_keepalives_idle = 30; SET tcp_keepalives_interval = 10; SET tcp_keepalives_count = 3;
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'
"""
_LOCK = text("SELECT pg_advisory_xact_lock(:kind, :key)")


class Lock(IntEnum):
    SCHEMA = 0x61736B00  # any numbers that other users of the database are unlikely to choose
    PLANNING = 0x61736B01
    PEOPLE = 0x61736B02


class Database:
    def __init__(self, url: str | URL) -> None:
        url = make_url(url)
        self.is_sqlite = url.get_backend_name() == "sqlite"
        self.file = Path(url.database or "") if self.is_sqlite else None
        if not self.is_sqlite:
            url = url.set(query={name: str(value) for name, value in POSTGRESQL_CONNECTING.items()} | dict(url.query))
        # Parameters stay out of error messages, and so out of logs: they hold cases and answers.
        self.engine = create_engine(url, pool_size=20, max_overflow=20, pool_use_lifo=True, hide_parameters=True)
        # SQLite's own lock keeps writers apart, but a loser sleeps and polls. Queueing threads here is only faster.
        self._writer_queue: AbstractContextManager[Any] = threading.Lock() if self.is_sqlite else nullcontext()
        self._holders = threading.Semaphore(10)  # so that those who hold a lock leave connections to work with
        event.listen(self.engine, "connect", _set_up_sqlite if self.is_sqlite else _set_up_postgresql)
        if not self.is_sqlite:
            event.listen(self.engine, "checkin", _note_rest)
            event.listen(self.engine, "checkout", self._test_after_rest)

    def find(self, statement: Select[*tuple[Any, ...]], parameters: Mapping[str, object]) -> Record | None:
        """One statement needs no transaction, which saves two of three trips to PostgreSQL."""
        with self.engine.connect() as connection:
            if not self.is_sqlite:
                connection.execution_options(isolation_level="AUTOCOMMIT")
            return connection.execute(statement, parameters).first()

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """A transaction that sees one moment throughout."""
        with self.engine.connect() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN")
            else:
                connection.execution_options(isolation_level="REPEATABLE READ")
            yield connection
            connection.commit()  # after a rollback, psycopg forgets its prepared statements

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """A transaction that is durable once the block ends, and undone if it raises."""
        with self._writer_queue, self.engine.begin() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    @contextmanager
    def holding(self, kind: Lock, key: int) -> Iterator[None]:
        """Keeps out other processes that want the same lock, in order of arrival. SQLite has nothing of the kind."""
        if self.is_sqlite:
            yield
            return
        with self._holders, self.engine.begin() as connection:
            lock(connection, kind, key)
            yield

    def close(self) -> None:
        self.engine.dispose()

    def _test_after_rest(self, connection: Any, entry: ConnectionPoolEntry, _proxy: object) -> None:
        """PostgreSQL may have restarted meanwhile. Testing at every use would cost a busy server a trip each time."""
        if time.monotonic() > entry.info.get("rests_since", math.inf) + TRUSTED_SECONDS:
            try:
                self.engine.dialect.do_ping(connection)
            except self.engine.dialect.loaded_dbapi.Error as error:
                raise InvalidatePoolError from error


def is_sqlite(connection: Connection) -> bool:
    return connection.dialect.name == "sqlite"


def lock(connection: Connection, kind: Lock, key: int = 0) -> None:
    """Until the transaction ends. On SQLite a writer is alone anyway."""
    if not is_sqlite(connection):
        connection.execute(_LOCK, {"kind": int(kind), "key": key % 2**31})


def _note_rest(_connection: object, entry: ConnectionPoolEntry) -> None:
    entry.info["rests_since"] = time.monotonic()


def _set_up_postgresql(connection: Any, _record: object) -> None:
    connection.execute(POSTGRESQL_SETUP)
    connection.commit()


def _set_up_sqlite(connection: Any, _record: object) -> None:
    connection.isolation_level = None  # the driver must not begin transactions by itself
    for pragma in SQLITE_SETUP:
        _execute_when_free(connection, f"PRAGMA {pragma}")


def _execute_when_free(connection: sqlite3.Connection, statement: str) -> None:
    """Switching a new file to WAL does not wait for the busy timeout if another connection is writing."""
    deadline = time.monotonic() + BUSY_SECONDS
    while True:
        try:
            connection.execute(statement)
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
