"""Auditing a rule from its session's page, and an audit's report."""

from collections import Counter

from fastapi import Response

from app.downloads import table_download
from app.services import audits, frozen, pools
from app.services.fields import Id
from app.tables.writing import Format, Output
from app.web.routing import Visiting, signed_in_router

MOST_PRINTED = 2000

router = signed_in_router()


@router.post("/sessions/{session_id}/audit")
def audit_as_it_stands(visit: Visiting, session_id: Id) -> Response:
    return audit_version(visit, frozen.ensure_frozen(visit.backend, visit.actor, session_id))


@router.post("/rules/{rule_id}/audit")
def audit_version(visit: Visiting, rule_id: Id) -> Response:
    """Open the rule's audit if it has one, and otherwise the form that shows what one would cost."""
    if audit_id := audits.find_rule_audit(visit.backend, visit.actor, rule_id):
        return visit.redirect(f"/sessions/{audit_id}")
    return choose_settings(visit, rule_id)


@router.get("/rules/{rule_id}/audit")
def choose_settings(visit: Visiting, rule_id: Id) -> Response:
    pool_id = audits.get_receiving_pool_id(visit.backend, visit.actor, rule_id)
    return visit.redirect(f"/new/settings?purpose=audit&pool_id={pool_id}&rule_id={rule_id}")


@router.get("/sessions/{session_id}/report")
def report(visit: Visiting, session_id: Id) -> Response:
    backend, actor = visit.backend, visit.actor
    session, cases = audits.get_report(backend, actor, session_id)
    rule_id = session.result["audited"]["rule_id"]
    rule = frozen.get_frozen(backend, actor, rule_id) if rule_id else None
    return visit.render(
        "sessions/report.html",
        session=session,
        pool=pools.get_pool(backend, actor, session.pool_id),
        rule=rule,
        cases=cases,
        most_printed=MOST_PRINTED,
        people=Counter(case.user for case in cases if case.label is not None).most_common(),
        now=backend.now(),
    )


@router.get("/sessions/{session_id}/draws.{format}")
def download_draws(visit: Visiting, format: Format, session_id: Id) -> Response:
    return table_download(
        f"draws-{session_id}", audits.tabulate_cases(visit.backend, visit.actor, session_id), Output(format=format)
    )
