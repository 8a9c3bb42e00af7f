from typing import Annotated

from fastapi import Query

from app.api.routing import Caller, CallKey, Paged, Served, token_router
from app.api.sessions import MOST_BODY_BYTES
from app.services import reviews, revisions, rule_views, rules, streams
from app.services.access import Actor
from app.services.fields import Id
from app.services.paging import Page
from app.services.session_views import Session

router = token_router("rule sessions", Actor.require_submitter)


@router.post("/sessions/{session_id}/observed-delays")
def adopt_observed_delays(backend: Served, actor: Caller, session_id: Id) -> Session:
    """Plans from now on with the delays that the answers have had."""
    return revisions.adopt_observed_delays(backend, actor, session_id)


@router.post("/sessions/{session_id}/what-if", max_body_size=MOST_BODY_BYTES)
def try_changes(backend: Served, actor: Caller, session_id: Id, spec: rules.WhatIfSpec) -> rules.WhatIf:
    """What the session would do under other premises. Nothing changes."""
    return rules.try_changes(backend, actor, session_id, spec)


@router.get("/sessions/{session_id}/comparison")
def get_comparison(backend: Served, actor: Caller, session_id: Id, strategies: bool = True) -> rule_views.Comparison:
    """For a table of rules: stopping, one step, a conditional plan and a batch, each with its expected total."""
    return rules.get_comparison(backend, actor, session_id, with_strategies=strategies)


@router.get("/sessions/{session_id}/policy")
def get_policy(
    backend: Served, actor: Caller, session_id: Id, spec: Annotated[rules.PolicySpec, Query()]
) -> rule_views.Node:
    """For a table of rules: what would be asked after each answer, as a tree."""
    return rules.get_policy(backend, actor, session_id, spec)


@router.post("/sessions/{session_id}/labels")
def add_label(backend: Served, actor: Caller, session_id: Id, new: revisions.NewLabel) -> Session:
    """For a learned or candidates family. Earlier answers stay as they are."""
    return revisions.add_label(backend, actor, session_id, new)


@router.get("/sessions/{session_id}/review")
def get_review(backend: Served, actor: Caller, session_id: Id) -> reviews.Review:
    """For a learned or candidates family: each specialist's reliability, and the doubtful answers."""
    return reviews.get_review(backend, actor, session_id)


@router.post("/sessions/{session_id}/arrivals")
def send_arrival(
    backend: Served, actor: Caller, session_id: Id, case: streams.ArrivalSpec, key: CallKey = None
) -> streams.Arrival:
    """A case of a stream, to be asked about or passed at once. Sent twice with one key, it counts once."""
    return streams.receive(backend, actor, session_id, case.model_copy(update={"key": case.key or key}))


@router.get("/sessions/{session_id}/arrivals")
def list_arrivals(backend: Served, actor: Caller, session_id: Id, paging: Paged) -> Page[streams.Arrival]:
    """With the verdict on each."""
    return streams.list_arrivals(backend, actor, session_id, paging)
