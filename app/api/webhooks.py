from app.api.routing import Caller, CallKey, Paged, Served, token_router
from app.services import webhooks
from app.services.access import Actor
from app.services.fields import Id
from app.services.idempotency import once
from app.services.paging import Page

router = token_router("webhooks", Actor.require_admin)


@router.post("/webhooks", status_code=201)
def create_webhook(
    backend: Served, actor: Caller, spec: webhooks.WebhookSpec, key: CallKey = None
) -> webhooks.NewWebhook:
    """Only this reply has the `secret` that its deliveries are signed with."""
    return once(backend, actor, key, webhooks.create_webhook, webhooks.get_with_secret, spec)


@router.get("/webhooks")
def list_webhooks(backend: Served, actor: Caller, paging: Paged) -> Page[webhooks.Webhook]:
    """Without their secrets."""
    return webhooks.list_webhooks(backend, actor, paging)


@router.delete("/webhooks/{webhook_id}", status_code=204)
def delete_webhook(backend: Served, actor: Caller, webhook_id: Id) -> None:
    """What it has not been sent yet is dropped."""
    webhooks.delete_webhook(backend, actor, webhook_id)


@router.get("/webhooks/{webhook_id}/deliveries")
def list_deliveries(backend: Served, actor: Caller, webhook_id: Id, paging: Paged) -> Page[webhooks.Delivery]:
    """Those of the last 30 days, each with its last error."""
    return webhooks.list_deliveries(backend, actor, webhook_id, paging)


@router.post("/webhooks/{webhook_id}/retry", status_code=204)
def retry_deliveries(backend: Served, actor: Caller, webhook_id: Id) -> None:
    """Sends those that have failed again now, also if they had been given up."""
    webhooks.retry_deliveries(backend, actor, webhook_id)
