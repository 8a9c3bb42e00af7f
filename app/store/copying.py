"""Copying a whole database: to a backup, which is an SQLite file, and from such a file to an empty database."""

import os
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path
from typing import Any

from sqlalchemy import (
    JSON,
    URL,
    Connection,
    LargeBinary,
    MetaData,
    Table,
    Text,
    bindparam,
    cast,
    func,
    insert,
    select,
    text,
)

from app.errors import Conflict, Invalid
from app.store.database import Database, is_sqlite
from app.store.migrate import migrate, read_revision, upgrade
from app.store.schema import metadata

ROWS_AT_ONCE = 2000

_LAST_ID = {
    "sqlite": text("SELECT seq FROM sqlite_sequence WHERE name = :table"),
    "postgresql": text("SELECT pg_sequence_last_value(pg_get_serial_sequence(:table, 'id'))"),
}
_SET_LAST_ID = {
    "sqlite": (
        text("DELETE FROM sqlite_sequence WHERE name = :table"),
        text("INSERT INTO sqlite_sequence VALUES (:table, :id)"),
    ),
    "postgresql": (text("SELECT setval(pg_get_serial_sequence(:table, 'id'), :id)"),),
}


def back_up(source: Database, file: Path) -> None:
    """One moment of the database, which stays in use and is not migrated. The file appears only once it is whole."""
    if file.exists():
        raise Conflict(f"{file} exists already. Give each backup a name of its own.")
    with tempfile.TemporaryDirectory(prefix=".askwise-", dir=file.parent) as folder:
        partial = Path(folder, "partial.db")
        if source.file:
            _copy_file(source.file, partial)
        else:
            with closing(_open(partial)) as target:
                copy_tables(source, target)
        with closing(sqlite3.connect(partial)) as connection:
            connection.execute("PRAGMA journal_mode = DELETE")  # so that it can be read from a read-only disk
        _flush(partial)
        partial.rename(file)
    _flush(file.parent)


def restore(file: Path, target: Database) -> dict[str, int]:
    """All or nothing, and the file is left as it is. Returns the rows of each table."""
    with tempfile.TemporaryDirectory() as folder:
        _copy_file(file, copy := Path(folder, "copy.db"))
        with closing(_open(copy)) as source:
            migrate(source)
            return copy_tables(source, target)


def require_unused(file: Path) -> None:
    """What a running server acknowledged after a move would be left behind."""
    with closing(_connect(file, "rw")) as connection:
        try:
            connection.executescript("PRAGMA busy_timeout = 0; PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise
            raise Conflict(f"Another process has {file} open. Stop every server and worker first.") from error


def copy_tables(source: Database, target: Database) -> dict[str, int]:
    """The tables are read as they stand, so a schema of any earlier version will do."""
    with source.read() as reading, target.write() as writing:
        if (revision := read_revision(reading)) is None:
            raise Invalid("The database has none of Askwise's tables.")
        upgrade(writing, revision)
        (ours := MetaData()).reflect(reading if is_sqlite(reading) else writing)
        tables = [table for table in ours.sorted_tables if table.name != "alembic_version"]
        if writing.scalar(select(func.count()).select_from(metadata.tables["users"])):
            raise Conflict("The database is not empty, so nothing was copied into it. Name a new one.")
        return {table.name: _copy_table(table, reading, writing) for table in tables}


def _open(file: Path) -> Database:
    return Database(URL.create("sqlite", database=str(file)))


def _connect(file: Path, mode: str) -> sqlite3.Connection:
    if not file.is_file():
        raise Invalid(f"There is no file {file}.")
    return sqlite3.connect(f"{file.resolve().as_uri()}?mode={mode}", uri=True)


def _copy_file(file: Path, copy: Path) -> None:
    """VACUUM reads every row, so it also finds a damaged file out."""
    with closing(_connect(file, "ro")) as connection:
        if not connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'ledger'").fetchone():
            raise Invalid(f"{file} is not a database of Askwise's.")
        connection.execute("VACUUM INTO ?", [str(copy)])


def _copy_table(table: Table, reading: Connection, writing: Connection) -> int:
    # JSON travels as text, which keeps every digit, the order of keys, and SQL's null apart from JSON's.
    as_json = {column.name for column in table.c if isinstance(column.type, JSON)}
    cells = (cast(column, Text).label(column.name) if column.name in as_json else column for column in table.c)
    texts: dict[str, Any] = {name: bindparam(name, type_=Text) for name in as_json}
    adding = insert(table).values({name: one if is_sqlite(writing) else cast(one, JSON) for name, one in texts.items()})
    is_bulky = any(isinstance(column.type, LargeBinary) for column in table.c)
    statement = select(*cells).order_by(*table.primary_key).execution_options(yield_per=1 if is_bulky else ROWS_AT_ONCE)
    count = 0
    for rows in reading.execute(statement).partitions():
        writing.execute(adding, [row._asdict() for row in rows])
        count += len(rows)
    # The ids of deleted objects stay used up, since the log of changes still names them.
    if "id" in table.c and (last := reading.scalar(_LAST_ID[reading.dialect.name], {"table": table.name})):
        for step in _SET_LAST_ID[writing.dialect.name]:
            writing.execute(step, {"table": table.name, "id": last})
    return count


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
