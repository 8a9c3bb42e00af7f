"""The form that starts a session or a rehearsal."""

from typing import Literal

from fastapi import Response

from app.errors import Invalid, TooLarge
from app.services import audits, budgets, embeddings, estimates, families, frozen, people, pools, sessions
from app.services.access import Actor
from app.services.fields import Id, parse
from app.services.paging import RECENT
from app.services.premises import SESSION_SPEC
from app.services.purposes.audit_settings import AuditSessionSpec
from app.services.purposes.rule_settings import DEFAULTS
from app.services.rehearsals.settings import USUAL_STRATEGIES, SweepSpec
from app.web.audit_form import read_labels
from app.web.importing import unfinished_page
from app.web.routing import Sent, Visiting, signed_in_router
from app.web.session_form import read_draft

router = signed_in_router()


@router.get("/new")
def choose_pool(visit: Visiting, rehearsed: bool = False) -> Response:
    found = pools.list_pools(visit.backend, visit.actor, pools.READY).items
    return visit.render("sessions/new_pool.html", pools=found, rehearsed=rehearsed)


@router.get("/new/purpose")
def choose_purpose(visit: Visiting, pool_id: Id, rehearsed: bool = False) -> Response:
    if (pool := pools.get_pool(visit.backend, visit.actor, pool_id)).status != "ready":
        return unfinished_page(visit, pool, rehearsed=rehearsed)
    return visit.render("sessions/new_purpose.html", pool=pool, rehearsed=rehearsed)


@router.get("/new/settings")
def settings_page(
    visit: Visiting,
    pool_id: Id,
    purpose: Literal["rule", "candidates", "learned", "search", "audit"],
    rule_id: Id | None = None,
    family_id: Id | None = None,
    rehearsed: bool = False,
) -> Response:
    backend, actor = visit.backend, visit.actor
    pool, kind = pools.get_pool(backend, actor, pool_id), "table" if purpose == "rule" else purpose
    return visit.render(
        f"sessions/new_{purpose}.html",
        purpose=purpose,
        kind=kind,
        rehearsed=rehearsed,
        usual_strategies=USUAL_STRATEGIES[kind],
        sweep=SweepSpec(),
        pool=pool,
        settings=DEFAULTS,
        pools=[other for other in pools.list_pools(backend, actor, pools.READY).items if other.id != pool_id],
        goals=[(column.name, column.role) for column in pool.columns if column.role in ("min", "max")],
        families=families.list_families(backend, actor, families.FamilyFilter(**dict(RECENT), kind="table")).items,
        embedded=[
            one.column
            for one in embeddings.list_embeddings(backend, actor, pool_id, RECENT).items
            if one.status == "ready"
        ],
        rules=frozen.list_all_frozen(backend, actor, RECENT).items,
        rule_id=rule_id,
        inherited=audits.get_inherited_settings(backend, actor, rule_id, pool_id) if rule_id else None,
        family_id=family_id,
        budgets=budgets.list_budgets(backend, actor, RECENT).items,
        people=people.list_people(backend, actor),
    )


@router.get("/new/prices")
def prices_and_losses(visit: Visiting, family_id: Id) -> Response:
    rules = families.get_definition(visit.backend, visit.actor, family_id)
    return visit.render("sessions/family_fields.html", rules=rules, kind="table", settings=DEFAULTS)


@router.get("/new/losses")
def losses(visit: Visiting, labels: str = "") -> Response:
    visit.actor.require_manager()
    typed = {"types": (), "labels": list(dict.fromkeys(filter(None, map(str.strip, labels.splitlines()))))}
    return visit.render("sessions/family_fields.html", rules=typed, kind="learned", settings=DEFAULTS)


@router.post("/new/audit-losses")
def audit_losses(visit: Visiting, form: Sent) -> Response:
    typed = {"types": (), "labels": read_labels(visit, form)}
    return visit.render("sessions/family_fields.html", rules=typed, kind="audit", settings=DEFAULTS)


@router.post("/new/estimate")
def estimate(visit: Visiting, form: Sent) -> Response:
    """Sent at every change to the form, so settings that are not whole yet are no error."""
    backend, actor = visit.backend, visit.actor
    try:
        draft = read_draft(visit, form)
        spec = parse(SESSION_SPEC, draft.settings)
        found = estimates.estimate_session(backend, actor, spec, new_budget=draft.budget, new_family=draft.family)
        audit = audits.estimate_cost(backend, actor, spec) if isinstance(spec, AuditSessionSpec) else None
    except (Invalid, TooLarge) as cause:
        return visit.render("sessions/estimate.html", estimate=None, cause=str(cause))
    pool = pools.get_pool(backend, actor, spec.pool_id)
    return visit.render(
        "sessions/estimate.html", estimate=found, audit=audit, spec=spec, pool=pool, is_rough=bool(draft.family)
    )


@router.post("/new")
def start(visit: Visiting, form: Sent) -> Response:
    draft = read_draft(visit, form)
    spec = parse(SESSION_SPEC, draft.settings)

    def create_session(actor: Actor) -> int:
        return sessions.create_session(visit.backend, actor, spec, new_budget=draft.budget, new_family=draft.family).id

    return visit.redirect(f"/sessions/{visit.create_once(form, create_session, int)}")
