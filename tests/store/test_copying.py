"""Stored databases open whole; and backups, restores and moves keep all of them."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from sqlalchemy import MetaData, select
from typer.testing import CliRunner

from app.cli.main import cli
from app.services.backend import Backend
from app.services.importing import import_some
from app.store.copying import back_up, copy_tables
from app.store.database import Database
from app.store.migrate import list_revisions
from tests.support import filled
from tests.support.programs import create_database, shared_app, signed_in_client
from tests.support.rehearsals import work


def read_all(url):
    """By the tables as they stand, whatever their schema."""
    with closing(Database(url)) as database, database.read() as connection:
        (found := MetaData()).reflect(connection)
        return {
            table.name: [row._asdict() for row in connection.execute(select(table).order_by(*table.primary_key))]
            for table in found.sorted_tables
            if table.name != "alembic_version"
        }


def run(url, *arguments):
    done = CliRunner().invoke(cli, list(map(str, arguments)), env={"ASKWISE_DATABASE_URL": url}, catch_exceptions=False)
    return done.output


def test_there_is_a_stored_database_of_the_current_schema():
    assert filled.FILES[-1].name == f"schema-{list_revisions()[-1]}.db.xz"


@pytest.mark.parametrize("file", filled.FILES, ids=lambda file: file.name)
def test_a_stored_database_opens_whole_and_all_in_it_goes_on(file, database_url, open_backend, tmp_path):
    stored = read_all(old := filled.unpack(tmp_path / "old.db", file))
    assert all(stored.values()), [name for name, rows in stored.items() if not rows]
    with closing(Database(old)) as source, closing(Database(database_url)) as target:
        copy_tables(source, target)
    backend = open_backend()
    for name, rows in read_all(database_url).items():
        for was, became in zip(stored.get(name, rows), rows, strict=True):
            assert was.items() <= became.items(), name

    specialist, manager = (signed_in_client(shared_app(backend), backend, r, r) for r in ("specialist", "manager"))
    assert specialist.http.post("/sign-in", data={"name": "specialist", "password": filled.PASSWORD}).status_code == 303
    for session in filled.TABLE, filled.LEARNED, filled.SEARCH, filled.STREAM, filled.AUDIT:
        specialist.answer(query := specialist.next(f"/sessions/{session}"), **filled.reply_to(query))
        assert manager.http.get(f"/sessions/{session}").status_code == 200
    assert all(manager.post(f"/rules/{rule}/predict", rows=filled.ROWS[:1])["labels"][0] in "01" for rule in (1, 2))
    import_some(backend)
    work(backend)
    assert (manager.get("/pools/2")["size"], manager.get("/rehearsals/1")["status"]) == (3, "done")
    assert manager.pool(filled.ROWS) == 4  # the third was deleted


def test_an_installation_moves_to_postgresql_and_its_backup_restores_anywhere(postgresql, tmp_path):
    first, moved = filled.unpack(tmp_path / "first.db"), create_database(postgresql)
    with closing(Backend(first)):
        assert "Stop every server" in run(first, "move", moved)
    assert "Copied 6 users, 2 pools, 6 sessions and 8 answers" in run(first, "move", moved)
    assert "not empty" in run(first, "move", moved)
    assert "Wrote" in run(moved, "backup", tmp_path / "backup.db")
    assert "exists already" in run(moved, "backup", tmp_path / "backup.db")
    Backend(last := f"sqlite:///{tmp_path}/last.db").close()  # a server has started on it already
    assert "Restored" in run(last, "restore", tmp_path / "backup.db")
    assert filled.read_rows(tmp_path / "last.db") == filled.read_rows(tmp_path / "first.db")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["backup.db", "first.db", "last.db"]
    assert (tmp_path / "backup.db").stat().st_mode & 0o077 == 0


def test_a_backup_among_answers_holds_one_moment(backend, manager, tmp_path):
    session = manager.start_search(strategy="random", budget_id=manager.budget(100), max_requests=100, check=0)
    manager.play_search(session, 3)
    with ThreadPoolExecutor(1) as threads:
        answering = threads.submit(manager.play_search, session, 30)
        back_up(backend.database, tmp_path / "backup.db")
        answering.result()
    rows = read_all(f"sqlite:///{tmp_path}/backup.db")
    charges = sum(entry["kind"] == "charge" for entry in rows["ledger"])
    assert rows["budgets"][0]["spent"] / 10**6 == charges == len(rows["answers"]) >= 3


def test_what_is_no_sound_backup_restores_nothing(tmp_path):
    filled.unpack(tmp_path / "whole.db")
    (tmp_path / "cut.db").write_bytes((tmp_path / "whole.db").read_bytes()[:-9000])
    (tmp_path / "text.db").write_text("name,size\n" * 20)
    (tmp_path / "empty.db").touch()
    for name, cause in {"cut": "malformed", "text": "not a database", "empty": "of Askwise's", "no": "no file"}.items():
        assert cause in run(url := f"sqlite:///{tmp_path}/new.db", "restore", tmp_path / f"{name}.db")
        assert read_all(url) == {}
