"""Commands that copy the whole database."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from app.cli.opening import explaining_failures, read_settings
from app.errors import Invalid
from app.wording import counted, listed


def backup(file: Path) -> None:
    """Write the whole database to a new file, while it stays in use."""
    from app.store import copying, database

    with explaining_failures(), closing(database.Database(read_settings().database_url)) as source:
        copying.back_up(source, file)
    print(f"Wrote {file}, {file.stat().st_size / 2**20:,.1f} MB.")


def restore(file: Path) -> None:
    """Fill a new, empty database from a backup."""
    with explaining_failures():
        print(f"Restored {_fill(file, read_settings().database_url)}.")


def move(url: Annotated[str, typer.Argument(help="Of an empty database: postgresql://USER@HOST/NAME")]) -> None:
    """Copy an SQLite installation to PostgreSQL. Stop its server first."""
    from app.store import copying, database

    with explaining_failures(), closing(database.Database(read_settings().database_url)) as source:
        if source.file is None:
            raise Invalid("ASKWISE_DATABASE_URL must name the SQLite file that is to be moved.")
        copying.require_unused(source.file)
        print(f"Copied {_fill(source.file, url)}. Set ASKWISE_DATABASE_URL to the new database, and start the server.")


def _fill(file: Path, url: str) -> str:
    from app.store import copying, database

    with closing(database.Database(url)) as target:
        rows = copying.restore(file, target)
    return listed([counted(rows[f"{noun}s"], noun) for noun in ("user", "pool", "session", "answer")])
