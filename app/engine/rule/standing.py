"""A situation as the planners see it."""

from dataclasses import dataclass

from app.engine.rule.belief import Belief, learn
from app.engine.rule.lookahead import Lookahead
from app.engine.rule.misfit import Misfit
from app.engine.rule.problem import RuleProblem
from app.engine.rule.terms import State, Terms
from app.engine.seam import Situation, total_price


@dataclass(frozen=True)
class Standing:
    belief: Belief
    look: Lookahead  # with the whole planning time
    state: State  # with the pending requests not yet paid for


def take_stock(situation: Situation[RuleProblem]) -> Standing | Misfit:
    problem, pending = situation.problem, situation.pending
    if isinstance(belief := learn(problem, situation.answers), Misfit):
        return belief
    look = Lookahead(Terms(problem), problem.planning_seconds, situation.seed)
    return Standing(belief, look, look.start(belief, situation.left.after(-len(pending), -total_price(pending))))
