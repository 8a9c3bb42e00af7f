"""Webhooks: addresses that an admin has chosen to be told of events."""

import base64
import secrets
from datetime import datetime
from typing import Annotated, Literal, get_args

from pydantic import Field, HttpUrl, computed_field
from sqlalchemy import Connection, delete, func, insert, select, update

from app.errors import Conflict, about
from app.services.access import Actor, fetch
from app.services.backend import Backend
from app.services.changes import note_change
from app.services.destinations import find_addresses
from app.services.events import Event
from app.services.fields import Spec, View
from app.services.idempotency import remember
from app.services.paging import Page, Paging, fetch_page
from app.store.schema import deliveries, webhooks

MOST_WEBHOOKS = 20
EVENTS: list[Event] = list(get_args(Event.__value__))


class WebhookSpec(Spec):
    url: HttpUrl
    events: Annotated[list[Event], Field(min_length=1, max_length=len(EVENTS))] = EVENTS


class Webhook(View):
    id: int
    url: str
    events: list[Event]
    created_at: datetime


class NewWebhook(Webhook):
    secret: str


class Delivery(View):
    id: int
    event: Event
    attempts: int
    created_at: datetime
    due_at: datetime | None
    """Of the next attempt."""
    error: str | None
    """Of the last one."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def status(self) -> Literal["pending", "delivered", "failed"]:
        return "pending" if self.due_at else "failed" if self.error else "delivered"


def create_webhook(backend: Backend, actor: Actor, spec: WebhookSpec) -> NewWebhook:
    actor.require_admin()
    with about("url"):
        find_addresses(str(spec.url), backend.webhook_networks)
    secret = f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}"
    origin = {"created_by": actor.id, "created_at": backend.now()}
    statement = insert(webhooks).values(url=str(spec.url), events=spec.events, secret=secret, **origin)
    with backend.database.write() as connection:
        if connection.execute(select(func.count(webhooks.c.id))).scalar_one() >= MOST_WEBHOOKS:
            raise Conflict(f"There are {MOST_WEBHOOKS} webhooks already, which is the limit.")
        webhook = NewWebhook.model_validate(connection.execute(statement.returning(webhooks)).one())
        remember(connection, actor, webhook.id, backend.now())
        _note(connection, actor, backend.now(), webhook, "created it")
    return webhook


def get_with_secret(backend: Backend, actor: Actor, webhook_id: int) -> NewWebhook:
    actor.require_admin()
    with backend.database.read() as connection:
        return NewWebhook.model_validate(fetch(connection, select(webhooks), "webhook", webhook_id))


def list_webhooks(backend: Backend, actor: Actor, paging: Paging) -> Page[Webhook]:
    actor.require_admin()
    with backend.database.read() as connection:
        return fetch_page(connection, select(webhooks), Webhook, paging)


def delete_webhook(backend: Backend, actor: Actor, webhook_id: int) -> None:
    """What it has not been sent yet goes with it."""
    webhook = get_with_secret(backend, actor, webhook_id)
    with backend.database.write() as connection:
        _note(connection, actor, backend.now(), webhook, "deleted it")
        connection.execute(delete(deliveries).where(deliveries.c.webhook_id == webhook_id))
        connection.execute(delete(webhooks).where(webhooks.c.id == webhook_id))


def list_deliveries(backend: Backend, actor: Actor, webhook_id: int, paging: Paging) -> Page[Delivery]:
    get_with_secret(backend, actor, webhook_id)
    with backend.database.read() as connection:
        return fetch_page(connection, select(deliveries).where(deliveries.c.webhook_id == webhook_id), Delivery, paging)


def retry_deliveries(backend: Backend, actor: Actor, webhook_id: int) -> None:
    """All that have failed are due now, whether or not they had been given up."""
    webhook = get_with_secret(backend, actor, webhook_id)
    failed = update(deliveries).where(deliveries.c.webhook_id == webhook_id, deliveries.c.error.is_not(None))
    with backend.database.write() as connection:
        connection.execute(failed.values(due_at=backend.now()))
        connection.execute(update(webhooks).where(webhooks.c.id == webhook_id).values(held_until=None))
        _note(connection, actor, backend.now(), webhook, "had failed deliveries sent again")


def _note(connection: Connection, actor: Actor, now: datetime, webhook: Webhook, action: str) -> None:
    """By its host, since the rest of an address often holds a secret."""
    note_change(connection, actor, now, "webhook", webhook.id, action, name=str(HttpUrl(webhook.url).host))
