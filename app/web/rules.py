"""The parts of a rule session's page that take planning, and the page on which its premises are changed."""

from fastapi import Response

from app.services import families, people, pools, reviews, revisions, rules, sessions, streams
from app.services.fields import Id, parse
from app.services.paging import RECENT, Paging
from app.services.purposes.rule import RulePurpose
from app.services.snapshot import take_snapshot_of
from app.web.routing import Sent, Visiting, signed_in_router
from app.web.rule_form import read_rule_settings, read_what_if

NODES_SHOWN = 40

router = signed_in_router()


@router.get("/sessions/{session_id}/comparison")
def comparison(visit: Visiting, session_id: Id, strategies: bool = False) -> Response:
    """Following each strategy to its stop is slow, so a page that refreshes after every answer does it on request."""
    found = rules.get_comparison(visit.backend, visit.actor, session_id, with_strategies=strategies)
    return visit.render("sessions/comparison.html", comparison=found)


@router.get("/sessions/{session_id}/policy")
def policy(visit: Visiting, session_id: Id) -> Response:
    root = rules.get_path(visit.backend, visit.actor, session_id, rules.PolicySpec(nodes=NODES_SHOWN))
    return visit.render("sessions/policy.html", root=root)


@router.post("/sessions/{session_id}/what-if")
def what_if(visit: Visiting, session_id: Id, form: Sent) -> Response:
    asked = {"changes": read_what_if(form), "money_left": form.number("money_left", "The money left")}
    found = rules.try_changes(visit.backend, visit.actor, session_id, parse(rules.WhatIfSpec, asked))
    return visit.render("sessions/what_if.html", found=found)


@router.get("/sessions/{session_id}/arrivals")
def arrivals(visit: Visiting, session_id: Id) -> Response:
    latest = streams.list_arrivals(visit.backend, visit.actor, session_id, Paging(limit=20, newest_first=True))
    return visit.render("sessions/arrivals.html", arrivals=latest.items)


@router.get("/sessions/{session_id}/review")
def review(visit: Visiting, session_id: Id) -> Response:
    found = reviews.get_review(visit.backend, visit.actor, session_id)
    return visit.render("sessions/review.html", review=found, session_id=session_id)


@router.post("/sessions/{session_id}/labels")
def add_label(visit: Visiting, session_id: Id, form: Sent) -> Response:
    new = {"label": form.text("label"), "error_loss": form.number("error_loss", "The loss of an error")}
    revisions.add_label(visit.backend, visit.actor, session_id, parse(revisions.NewLabel, new))
    return visit.redirect(f"/sessions/{session_id}")


@router.get("/sessions/{session_id}/premises")
def premises_page(visit: Visiting, session_id: Id) -> Response:
    backend, actor = visit.backend, visit.actor
    history, session = (
        revisions.list_revisions(backend, actor, session_id),
        sessions.get_session(backend, actor, session_id),
    )
    purpose = take_snapshot_of(RulePurpose, backend, session_id)[1]
    return visit.render(
        "sessions/premises.html",
        session=session,
        kind=purpose.kind,
        history=history,
        settings=history[0].spec,
        rules=purpose.problem,
        families=families.list_families(backend, actor, families.FamilyFilter(**dict(RECENT), kind=purpose.kind)).items,
        pools=pools.list_pools(backend, actor, pools.READY).items,
        people=people.list_people(backend, actor),
    )


@router.post("/sessions/{session_id}/premises")
def change_premises(visit: Visiting, session_id: Id, form: Sent) -> Response:
    backend, actor, changes = visit.backend, visit.actor, read_rule_settings(form)
    if not form.text("save"):
        found = rules.try_changes(backend, actor, session_id, rules.WhatIfSpec(changes=changes))
        return visit.render("sessions/what_if.html", found=found)
    revisions.revise_session(backend, actor, session_id, changes, shown_version=parse(int, form.text("version")))
    return visit.redirect(f"/sessions/{session_id}")


@router.post("/sessions/{session_id}/observed-delays")
def adopt_observed_delays(visit: Visiting, session_id: Id) -> Response:
    revisions.adopt_observed_delays(visit.backend, visit.actor, session_id)
    return visit.redirect(f"/sessions/{session_id}")
