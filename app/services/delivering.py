"""Sending webhooks their news, signed as Standard Webhooks describes. Each is sent at least once."""

import asyncio
import base64
import hashlib
import hmac
from datetime import datetime, timedelta
from functools import cache
from ssl import SSLContext

import httpx2
from sqlalchemy import Connection, delete, or_, select, update

from app.errors import Invalid
from app.services.backend import Backend
from app.services.destinations import find_addresses
from app.store.database import Record
from app.store.schema import IS_DUE, deliveries, webhooks

PATIENCE_SECONDS = 10
HOLD = timedelta(minutes=1)  # after which another process takes the webhook over
RETRY_SECONDS = (5, 30, 120, 600, 1800, 3600, 3 * 3600, 6 * 3600, 12 * 3600, 86400, 86400)
REST = timedelta(seconds=30)  # for an address that did not answer in time, so that it cannot starve the others
KEPT = timedelta(days=30)


def deliver_some(backend: Backend) -> bool:
    """One delivery to each webhook that has one due and that no other process holds. False if there is none."""
    now = backend.now()
    due = select(deliveries).where(IS_DUE, deliveries.c.due_at <= now)
    is_free = or_(webhooks.c.held_until.is_(None), webhooks.c.held_until <= now)
    with backend.database.read() as connection:
        waiting = select(webhooks).where(is_free, due.where(deliveries.c.webhook_id == webhooks.c.id).exists())
        hooks = connection.execute(waiting).all()
    for hook in hooks:
        this = update(webhooks).where(webhooks.c.id == hook.id)
        with backend.database.write() as connection:
            if not connection.execute(this.where(is_free).values(held_until=backend.now() + HOLD)).rowcount:
                continue
            first = due.where(deliveries.c.webhook_id == hook.id).order_by(deliveries.c.due_at, deliveries.c.id)
            delivery = connection.execute(first.limit(1)).first()
        began = backend.now()
        error = delivery and _send(backend, hook, delivery)
        with backend.database.write() as connection:
            is_slow = error and (backend.now() - began).total_seconds() > PATIENCE_SECONDS / 2
            connection.execute(this.values(held_until=backend.now() + REST if is_slow else None))
            if delivery:
                _record(connection, delivery, error or None, backend.now())
    return bool(hooks)


def drop_old_deliveries(connection: Connection, now: datetime) -> None:
    connection.execute(delete(deliveries).where(deliveries.c.created_at < now - KEPT))


def _record(connection: Connection, delivery: Record, error: str | None, now: datetime) -> None:
    waits = RETRY_SECONDS[delivery.attempts :] if error else ()
    outcome = {"error": error, "due_at": now + timedelta(seconds=waits[0]) if waits else None}
    connection.execute(
        update(deliveries).where(deliveries.c.id == delivery.id).values(attempts=delivery.attempts + 1, **outcome)
    )


def _send(backend: Backend, hook: Record, delivery: Record) -> str | None:
    """What went wrong, if anything."""
    # The time makes the id differ from that of another installation, or of a database restored from a backup.
    name, sent = f"msg_{delivery.id}_{delivery.created_at.timestamp():.0f}", f"{backend.now().timestamp():.0f}"
    key = base64.b64decode(hook.secret.removeprefix("whsec_"))
    signature = base64.b64encode(hmac.digest(key, f"{name}.{sent}.{delivery.body}".encode(), hashlib.sha256)).decode()
    headers = {"webhook-id": name, "webhook-timestamp": sent, "webhook-signature": f"v1,{signature}"}
    try:
        addresses = [str(address) for address in find_addresses(hook.url, backend.webhook_networks)]
        status = asyncio.run(_post(httpx2.URL(hook.url), addresses, headers, delivery.body))
    except Invalid as cause:
        return str(cause)
    except TimeoutError, httpx2.TimeoutException:
        return f"It did not answer within {PATIENCE_SECONDS} seconds."
    except httpx2.HTTPError as error:
        return f"It could not be reached: {str(error)[:200] or type(error).__name__}"
    return None if httpx2.codes.is_success(status) else f"It answered with status {status}."


async def _post(url: httpx2.URL, addresses: list[str], headers: dict[str, str], body: str) -> int:
    """Asynchronous only for a deadline on the whole exchange. It follows no redirect, and reads no body."""
    headers = headers | {"Host": url.netloc.decode(), "Content-Type": "application/json", "User-Agent": "Askwise"}
    timeout, named = httpx2.Timeout(None, connect=PATIENCE_SECONDS / 2), {"sni_hostname": url.raw_host.decode()}
    async with (
        asyncio.timeout(PATIENCE_SECONDS),
        httpx2.AsyncClient(verify=_trust(), trust_env=False, timeout=timeout) as client,
    ):
        while True:
            pinned = url.copy_with(host=addresses.pop(0))
            try:
                async with client.stream("POST", pinned, content=body, headers=headers, extensions=named) as response:
                    return response.status_code
            except httpx2.ConnectError, httpx2.ConnectTimeout:
                if not addresses:
                    raise


@cache
def _trust() -> SSLContext:
    return httpx2.create_ssl_context()
