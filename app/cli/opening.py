import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

from pydantic import ValidationError

from app.errors import Refusal
from app.settings import Settings

if TYPE_CHECKING:
    from app.services.backend import Backend


def read_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        first = error.errors()[0]
        which = f"ASKWISE_{str(first['loc'][0]).upper()} cannot be used: " if first["loc"] else ""
        raise SystemExit(f"{which}{first['msg'].removeprefix('Value error, ')}.") from None


@contextmanager
def explaining_failures() -> Iterator[None]:
    """A refusal, or a database that cannot be used, ends the command with a message and no traceback."""
    from sqlalchemy.exc import ArgumentError, DBAPIError

    os.umask(0o077)  # a new SQLite file holds cases and password hashes, so only its owner may read it
    try:
        yield
    except Refusal as refusal:
        raise SystemExit(str(refusal)) from refusal
    except (ArgumentError, DBAPIError) as error:
        cause = error.orig if isinstance(error, DBAPIError) else error
        raise SystemExit(f"The database (ASKWISE_DATABASE_URL) cannot be used: {cause}") from error
    except (sqlite3.Error, OSError) as error:
        raise SystemExit(f"A file cannot be used: {error}") from error


@contextmanager
def open_backend(database_url: str | None = None) -> Iterator[Backend]:
    """The configured one, unless another is named. It migrates the database."""
    from app.services.backend import Backend

    with (
        explaining_failures(),
        closing(Backend(database_url) if database_url else Backend.configured(read_settings())) as backend,
    ):
        yield backend
