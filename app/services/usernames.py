"""Matches user names without regard to letter case or Unicode form."""

import unicodedata

from sqlalchemy import Connection, select

from app.store.database import Record
from app.store.schema import users


def normalize_username(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold()


def find_user(connection: Connection, name: str) -> Record | None:
    """Return the user called `name`. Stored names may differ only by case, so an exact match takes precedence.

    The comparison is made in Python, because SQLite folds only ASCII letters.
    """
    normalized_name = normalize_username(name)
    all_users = connection.execute(select(*users.c["id", "name"]).order_by(users.c.name != name, users.c.id)).all()
    user_id = next((user.id for user in all_users if normalize_username(user.name) == normalized_name), None)
    return None if user_id is None else connection.execute(select(users).where(users.c.id == user_id)).one()
