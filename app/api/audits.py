from fastapi import Response

from app.api.routing import SENDS_TABLE, Caller, Paged, Served, Written, token_router
from app.api.sessions import MOST_BODY_BYTES
from app.downloads import table_download
from app.services import audits, frozen, sessions
from app.services.access import Actor
from app.services.fields import Id
from app.services.paging import Page
from app.services.purposes.audit_settings import AuditSessionSpec
from app.services.session_views import Session

router = token_router("audits", Actor.require_submitter)


@router.post("/audits/estimate", max_body_size=MOST_BODY_BYTES)
def estimate_audit(backend: Served, actor: Caller, spec: AuditSessionSpec) -> audits.Estimate:
    """How many answers the wanted width would take. Nothing is started."""
    return audits.estimate_cost(backend, actor, spec)


@router.post("/sessions/{session_id}/audit")
def audit_rule(backend: Served, actor: Caller, session_id: Id) -> Session:
    """Freezes a rule session's rule, and starts an audit of it on the same budget unless it has one."""
    rule_id = frozen.ensure_frozen(backend, actor, session_id)
    return sessions.get_session(backend, actor, audits.audit_rule(backend, actor, rule_id))


@router.get("/sessions/{session_id}/draws", **SENDS_TABLE)
def export_draws(backend: Served, actor: Caller, session_id: Id, output: Written) -> Response:
    """Every case that an audit has drawn, with its chance and its outcome."""
    return table_download(f"draws-{session_id}", audits.tabulate_cases(backend, actor, session_id), output)


@router.get("/rules/{rule_id}/audits")
def list_rule_audits(backend: Served, actor: Caller, rule_id: Id, paging: Paged) -> Page[audits.RuleAudit]:
    """The sessions that audit this frozen rule."""
    return audits.list_rule_audits(backend, actor, rule_id, paging)
