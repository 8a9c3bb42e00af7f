"""What only a rule session offers: what-ifs and, on a table family, the comparison and the policy."""

from dataclasses import replace
from typing import Annotated, Any

from pydantic import Field

from app.engine.rule import tree
from app.engine.rule.comparison import compare
from app.engine.rule.flips import find_flips
from app.engine.rule.options import Option, Options
from app.engine.rule.problem import RuleProblem
from app.engine.rule.standing import Standing, take_stock
from app.engine.rule.strategies import choose_round
from app.engine.rule.ways import WAYS
from app.engine.seam import Ask, Situation, Stop
from app.errors import Conflict, Invalid
from app.services.access import Actor
from app.services.backend import Backend
from app.services.fields import Key, Limit, Spec
from app.services.purposes.rule import RulePurpose
from app.services.purposes.table import CONTRADICTED, TablePurpose
from app.services.revisions import apply_changes
from app.services.rule_views import (
    Asking,
    Comparison,
    Flip,
    Node,
    mark_path,
    name_round,
    show_answer,
    show_comparison,
    show_flip,
    show_node,
)
from app.services.session_views import Plan, Stopped
from app.services.snapshot import Snapshot, take_snapshot_of


class PolicySpec(Spec):
    nodes: Annotated[int, Field(ge=2, le=50_000)] = 1000


class WhatIfSpec(Spec):
    changes: dict[Key, Any] = {}
    money_left: Limit | None = None


class WhatIf(Asking):
    rows: list[int] | None = None  # in place of `ask`, where the family has no table
    why: str
    stop: Stopped | None
    plan: Plan | None
    expected_loss: float | None
    comparison: Comparison | None = None
    flips: list[Flip] = []


def get_comparison(backend: Backend, actor: Actor, session_id: int, *, with_strategies: bool) -> Comparison:
    """From the answers so far. A query that is out counts as not yet asked, so it is among the options."""
    standing = _stand(_table_session(backend, actor, session_id)[0].situation(as_if_none_held=True))
    return show_comparison(standing, compare(standing.look, standing.state, with_strategies=with_strategies))


def get_policy(backend: Backend, actor: Actor, session_id: int, spec: PolicySpec) -> Node:
    snapshot, purpose = _table_session(backend, actor, session_id)
    return _show_policy(purpose, snapshot.situation(as_if_none_held=True), spec)


def get_path(backend: Backend, actor: Actor, session_id: int, spec: PolicySpec) -> Node:
    """The policy from the start, with the answers' path marked, and from its end the policy as it stands."""
    snapshot, purpose = _table_session(backend, actor, session_id)
    problem, now = purpose.problem, snapshot.situation(as_if_none_held=True)
    here = _show_policy(purpose, now, spec)
    if not (bought := [answer for answer in now.answers if answer.bought]):
        return here
    known = tuple(answer for answer in now.answers if not answer.bought)
    start = replace(now, answers=known, memo={}, left=now.left.after(-len(bought), -snapshot.session.spent))
    root = _show_policy(purpose, start, spec)
    return mark_path(root, [show_answer(problem, answer) for answer in bought], here)


def unfold_policy(
    purpose: TablePurpose, situation: Situation[RuleProblem], standing: Standing, nodes: int
) -> tree.Node:
    look, state, way = standing.look, standing.state, WAYS[purpose.spec.strategy]
    first = Options([Option((), state.loss, state.loss)], state.loss)
    if not look.is_adequate(state):
        state, first = choose_round(way, situation, standing)
    return tree.unfold(look, state, way, first, nodes)


def try_changes(backend: Backend, actor: Actor, session_id: int, spec: WhatIfSpec) -> WhatIf:
    """Saves nothing."""
    actor.require_manager()
    snapshot, before = take_snapshot_of(RulePurpose, backend, session_id)
    purpose = apply_changes(backend, snapshot, before, spec.changes)
    most = purpose.spec.max_requests
    situation = replace(snapshot, purpose=purpose).situation(as_if_none_held=True)
    left = replace(situation.left, requests=None if most is None else max(0, most - snapshot.session.requests_used))
    situation = replace(
        situation, memo={}, left=left if spec.money_left is None else replace(left, money=spec.money_left)
    )
    decision = purpose.strategy(situation)
    found = WhatIf(
        ask=[],
        why=decision.why,
        stop=Stopped(reason=decision.reason, detail=decision.why) if isinstance(decision, Stop) else None,
        plan=decision.figures.get("plan"),
        expected_loss=purpose.conclude(situation).expected_loss,
    )
    requests = decision.requests if isinstance(decision, Ask) else ()
    if not isinstance(purpose, TablePurpose):
        return found.model_copy(update={"rows": [request.row for request in requests if request.arrival is None]})
    problem, way, standing = purpose.problem, WAYS[purpose.spec.strategy], take_stock(situation)
    found = found.model_copy(update=name_round(problem, tuple(map(problem.query_of, requests))))
    if not isinstance(standing, Standing) or problem.stream:
        return found
    look, state, compared = standing.look, standing.state, compare(standing.look, standing.state)
    flips = []
    if not look.is_adequate(state):
        state, first = choose_round(way, situation, standing)
        rivals = [
            q for option in compared.organisations["conditional"].ranked for q in option.ask if q not in first.best.ask
        ]
        flips = [show_flip(problem, flip) for flip in find_flips(look, state, way, first.best.ask, rivals[:1])]
    return found.model_copy(update={"comparison": show_comparison(standing, compared), "flips": flips})


def _show_policy(purpose: TablePurpose, situation: Situation[RuleProblem], spec: PolicySpec) -> Node:
    return show_node(purpose.problem, unfold_policy(purpose, situation, _stand(situation), spec.nodes))


def _stand(situation: Situation[RuleProblem]) -> Standing:
    if situation.problem.stream:
        raise Invalid("A stream cannot choose its cases, so it has no comparison or policy tree. See its arrivals.")
    if not isinstance(standing := take_stock(situation), Standing):
        raise Conflict(CONTRADICTED)
    return standing


def _table_session(backend: Backend, actor: Actor, session_id: int) -> tuple[Snapshot, TablePurpose]:
    actor.require_manager()
    return take_snapshot_of(TablePurpose, backend, session_id)
