"""Bringing a database up to this version's schema."""

from functools import cache

from sqlalchemy import Connection, inspect, text

from app.errors import Conflict
from app.resources import resource_folder
from app.store.database import Database, Lock, lock

_CURRENT = text("SELECT version_num FROM alembic_version")


@cache
def list_revisions() -> list[str]:
    """From the files' names, so that a start with nothing to migrate need not load Alembic."""
    return sorted(path.name[:4] for path in (resource_folder("migrations") / "versions").glob("[0-9]*.py"))


def read_revision(connection: Connection) -> str | None:
    """None for a database with no tables yet. Refuses one that a later version has written."""
    current: str | None = connection.scalar(_CURRENT) if inspect(connection).has_table("alembic_version") else None
    if current and current not in list_revisions():
        raise Conflict(f"The database has schema {current}, from a newer Askwise. Upgrade Askwise to open it.")
    return current


def migrate(database: Database) -> None:
    """In one transaction under a lock, so that servers starting together migrate once and a failure changes nothing."""
    with database.read() as connection:
        if read_revision(connection) == list_revisions()[-1]:
            return
    with database.write() as connection:
        upgrade(connection, list_revisions()[-1])


def upgrade(connection: Connection, revision: str) -> None:
    from alembic import command
    from alembic.config import Config

    lock(connection, Lock.SCHEMA)
    read_revision(connection)
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(resource_folder("migrations")).replace("%", "%%"))
    command.upgrade(config, revision)
