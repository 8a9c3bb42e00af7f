"""A policy written out: ask this; on each answer, do that; stop here, for this reason."""

import heapq
import itertools
from dataclasses import dataclass, field

from app.engine.rule.conditional import Planned
from app.engine.rule.lookahead import Lookahead
from app.engine.rule.options import Options, Policy, Round
from app.engine.rule.stops import find_reason
from app.engine.rule.terms import State
from app.engine.rule.ways import Way
from app.engine.seam import Reason

MOST_DEPTH = 60
MOST_SECONDS = 5.0
SECONDS_FOR_A_REASON = 0.01


@dataclass
class Node:
    """With neither `ask` nor `stop`, it was not written out, or the planner will decide there afresh."""

    outcomes: tuple[tuple[int, int], ...]  # the answers that lead here from its parent
    chance: float  # of those
    loss: float
    ask: Round = ()
    price: float = 0.0
    stop: Reason | None = None
    branches: list[Node] = field(default_factory=list)


def expect_spend(node: Node) -> tuple[float, float] | None:
    """The expected prices and final loss from here on. None if some branch was not written out."""
    if not node.ask:
        return (0.0, node.loss) if node.stop else None
    spend, loss = node.price, 0.0
    for branch in node.branches:
        if (later := expect_spend(branch)) is None:
            return None
        spend, loss = spend + branch.chance * later[0], loss + branch.chance * later[1]
    return spend, loss


def unfold(look: Lookahead, state: State, way: Way, first: Options, most_nodes: int) -> Node:
    """The likeliest branches are written first."""
    policy: Policy = first.write_policy() if isinstance(first, Planned) else []
    root, order, count, spent = Node((), 1.0, state.loss), itertools.count(), 1, 0.0
    waiting: list[tuple[float, int, Node, State, int | None, int]] = [(-1.0, next(order), root, state, 0, 0)]
    while waiting and spent < MOST_SECONDS:
        unlikeliness, _, node, here, place, depth = heapq.heappop(waiting)
        step = policy[place] if policy and place is not None else None
        deciding = look.afresh(look.problem.planning_seconds)
        if look.is_adequate(here):
            ask: Round = ()
        elif node is root:
            ask = first.best.ask
        else:
            ask = step.ask if step else () if way.plans_ahead else way.ask(deciding, here)
        if ask and depth < MOST_DEPTH and count < most_nodes:
            node.ask, node.price = ask, look.terms.price(here.left, ask)
            for branch in deciding.answered(here, ask):
                node.branches.append(Node(branch.outcomes, branch.chance, branch.state.loss))
                later = step.after.get(branch.name) if step else None
                entry = (node.branches[-1], branch.state, later, depth + 1)
                heapq.heappush(waiting, (unlikeliness * branch.chance, next(order), *entry))
            count += len(node.branches)
        elif not ask and (node is root or first.exact or not way.plans_ahead or look.floor(here) >= here.loss):
            node.stop = find_reason(look.afresh(SECONDS_FOR_A_REASON), here, way)[0]
            spent += 0 if node.stop == Reason.ADEQUATE else SECONDS_FOR_A_REASON / 10
        spent += look.problem.planning_seconds - deciding.seconds_left
    return root
