"""Running totals of each person's charged answers, kept in the transaction that charges them."""

from collections.abc import Iterable
from datetime import datetime

from sqlalchemy import Connection, bindparam, text

from app.services.answer_log import find_delay
from app.store.database import Record
from app.store.schema import efforts

# As text, since SQLAlchemy has no one way to say this for both databases.
_ADD = text(
    f"INSERT INTO efforts ({', '.join(efforts.c.keys())}) VALUES (:{', :'.join(efforts.c.keys())}) "
    "ON CONFLICT (session_id, user_id) DO UPDATE SET "
    + ", ".join(f"{one.name} = efforts.{one.name} + excluded.{one.name}" for one in efforts.c if not one.primary_key)
).bindparams(*(bindparam(one.name, type_=one.type) for one in efforts.c))


def add_efforts(connection: Connection, answered: Iterable[tuple[Record, float | None]], now: datetime) -> None:
    """Each query comes with its working time."""
    more = [
        {
            "session_id": query.session_id,
            "user_id": query.user_id,
            "answers": 1,
            "spent": query.price,
            "queue_seconds": find_delay(query.issued_at, query.shown_at),
            "delay_seconds": find_delay(query.issued_at, now),
            "timed": int(working_seconds is not None),
            "working_seconds": working_seconds or 0,
        }
        for query, working_seconds in answered
    ]
    connection.execute(_ADD, more)
