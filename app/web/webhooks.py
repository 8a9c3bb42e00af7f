from fastapi import Response

from app.services import webhooks
from app.services.access import Actor
from app.services.fields import Id, parse
from app.services.paging import RECENT, Paging
from app.web.routing import Sent, Visit, Visiting, signed_in_router

LATEST = Paging(limit=8, newest_first=True)

router = signed_in_router(Actor.require_admin)


@router.get("/webhooks")
def webhooks_page(visit: Visiting) -> Response:
    return _page(visit)


@router.post("/webhooks")
def create(visit: Visiting, form: Sent) -> Response:
    spec = parse(webhooks.WebhookSpec, {"url": form.text("url").strip(), "events": form.texts("events")})
    webhook = visit.create_once(
        form,
        create=lambda actor: webhooks.create_webhook(visit.backend, actor, spec),
        replay=lambda webhook_id: webhooks.get_with_secret(visit.backend, visit.actor, webhook_id),
    )
    return _page(visit, webhook)


@router.post("/webhooks/{webhook_id}/retry")
def retry(visit: Visiting, webhook_id: Id) -> Response:
    webhooks.retry_deliveries(visit.backend, visit.actor, webhook_id)
    return visit.redirect("/webhooks")


@router.post("/webhooks/{webhook_id}/delete")
def delete(visit: Visiting, webhook_id: Id) -> Response:
    webhooks.delete_webhook(visit.backend, visit.actor, webhook_id)
    return visit.redirect("/webhooks")


def _page(visit: Visit, new: webhooks.NewWebhook | None = None) -> Response:
    hooks = webhooks.list_webhooks(visit.backend, visit.actor, RECENT).items
    sent = {hook.id: webhooks.list_deliveries(visit.backend, visit.actor, hook.id, LATEST).items for hook in hooks}
    return visit.render("webhooks.html", hooks=hooks, sent=sent, new=new)
