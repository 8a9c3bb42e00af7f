"""The answers that count in a session: corrections applied, unpaid ones left out."""

import threading
from dataclasses import dataclass, replace
from decimal import Decimal

from cachetools import LRUCache
from sqlalchemy import Connection, bindparam, func, select

from app.engine.seam import Answer
from app.services.answer_log import find_delay
from app.services.backend import Backend
from app.store.database import Record
from app.store.schema import answers, arrivals, queries

MOST_ANSWERS_KEPT = 300_000

_ASKED = ("row", "phase", "answerer", "type", "arrival", "ticket", "case")
_SINCE = (
    select(answers, *queries.c["phase", "price", "answerer", "type", "arrival", "ticket", "issued_at"])
    .add_columns(arrivals.c["values"].label("case"))
    .select_from(answers)
    .outerjoin(queries, queries.c.id == func.coalesce(answers.c.query_id, answers.c.completes_query_id))
    .outerjoin(arrivals, (arrivals.c.session_id == queries.c.session_id) & (arrivals.c.number == queries.c.arrival))
    .where(answers.c.session_id == bindparam("session"), answers.c.revision > bindparam("since"), ~answers.c.unpaid)
    .order_by(answers.c.revision)
)


@dataclass(frozen=True)
class _History:
    revision: int = 0
    answers: tuple[Answer, ...] = ()


_recent: LRUCache[tuple[Backend, int], _History] = LRUCache(
    MOST_ANSWERS_KEPT, getsizeof=lambda history: min(MOST_ANSWERS_KEPT, 10 + len(history.answers))
)
_guard = threading.Lock()


def load_answers(backend: Backend, connection: Connection, session: Record) -> tuple[Answer, ...]:
    """Answers are only ever appended, so a process reads each one once."""
    with _guard:
        known = _recent.get((backend, session.id))
    if known is None or known.revision > session.revision:
        known = _History()
    if known.revision == session.revision:
        return known.answers
    counting = list(known.answers)
    for new in connection.execute(_SINCE, {"session": session.id, "since": known.revision}):
        said = {"label": new.label, "values": new.values or {}, "failure": new.failure, "id": new.id}
        is_paid_later = new.resolution == "paid"  # the answer that it supersedes was unpaid, and so is not in the list
        if new.corrects_id is None or is_paid_later:
            bought = new.query_id is not None or is_paid_later
            asked = {name: getattr(new, name) for name in _ASKED}
            delay = find_delay(new.issued_at, new.answered_at)
            price = new.price or Decimal(0)
            counting.append(Answer(**asked, **said, bought=bought, price=price, by=new.user_id, delay=delay))
        else:
            place = [answer.id for answer in counting].index(new.corrects_id)
            counting[place] = replace(counting[place], **said)
    with _guard:
        _recent[backend, session.id] = history = _History(session.revision, tuple(counting))
    return history.answers
