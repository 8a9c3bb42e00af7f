"""Carrying a policy in the memo, and finding the part of it that applies after some answers."""

import hashlib
from typing import Any

from app.engine.rule.conditional import Planned
from app.engine.rule.lookahead import Lookahead
from app.engine.rule.options import Option, Policy, Step
from app.engine.rule.terms import State
from app.engine.seam import Plain


def carry(look: Lookahead, state: State, planned: Planned) -> dict[str, Any]:
    """The policy holds in this state and in those that its first round leads to, with the resources as foreseen."""
    policy = planned.write_policy()
    places = {_digest(b.state): policy[0].after.get(b.name) for b in look.answered(state, policy[0].ask)}
    steps = [[list(step.ask), *step[1:]] for step in policy]
    return {"policy": steps, "places": {**places, _digest(state): 0}, "lower_bound": planned.lower_bound}


def resume(memo: Plain, state: State) -> Planned | None:
    """The decision that made the memo, if nothing has changed since."""
    if memo.get("places", {}).get(_digest(state)) != 0 or not (policy := recall(memo, state)):
        return None
    return Planned([Option(*policy[0][:3])], memo["lower_bound"], lambda: policy, is_promise=True)


def recall(memo: Plain, state: State) -> Policy | None:
    if (digest := _digest(state)) not in memo.get("places", ()):
        return None
    policy: Policy = []
    wanted = [] if (first := memo["places"][digest]) is None else [first]
    places = dict.fromkeys(wanted, 0)
    for old in wanted:  # which grows on the way
        ask, total, score, after = memo["policy"][old]
        for later in after.values():
            if later not in places:
                places[later] = len(wanted)
                wanted.append(later)
        policy.append(Step(tuple(ask), total, score, {name: places[later] for name, later in after.items()}))
    return policy


def _digest(state: State) -> str:
    return hashlib.blake2b(repr((state.evidence, state.used, state.left)).encode(), digest_size=12).hexdigest()
