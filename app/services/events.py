"""News for webhooks. It is stored in the transaction that causes it, so it is neither lost nor false."""

from datetime import datetime
from decimal import Decimal
from typing import Literal

from sqlalchemy import Connection, insert, select

from app.services.fields import Amount, View
from app.store.schema import deliveries, webhooks

type Event = Literal["query.ready", "session.stopped", "budget.low"]

LOW_SHARE = Decimal("0.1")  # of a budget's limit

_LISTENERS = select(webhooks.c.id, webhooks.c.events)


class News(View):
    type: Event
    timestamp: datetime
    data: dict[str, int | str | Amount]
    """`session_id`, with a `reason` after a stop; or `budget_id`, `limit` and `spent`."""


def announce(connection: Connection, event: Event, now: datetime, **facts: int | str | Decimal) -> None:
    """The facts are ids and figures, never a case or an answer."""
    if listening := [hook.id for hook in connection.execute(_LISTENERS) if event in hook.events]:
        body = News(type=event, timestamp=now, data=facts).model_dump_json()
        queued = {"event": event, "body": body, "attempts": 0, "created_at": now, "due_at": now}
        connection.execute(insert(deliveries), [{"webhook_id": hook_id, **queued} for hook_id in listening])


def is_low(limit: Decimal, spent: Decimal) -> bool:
    return limit - spent <= LOW_SHARE * limit
