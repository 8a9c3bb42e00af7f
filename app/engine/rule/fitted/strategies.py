"""Strategies for a fitted family. They differ in how far they look and in how they pick cases."""

from dataclasses import replace
from functools import partial

import numpy as np

from app.engine.arrays import Floats
from app.engine.recalling import round_down
from app.engine.rule import endings
from app.engine.rule.fitted.caveats import get_reported_loss, list_caveats
from app.engine.rule.fitted.choosing import at_random, by_loss_saved, by_uncertainty
from app.engine.rule.fitted.pool import in_pool
from app.engine.rule.fitted.problem import FittedProblem
from app.engine.rule.fitted.schedule import Horizon
from app.engine.rule.fitted.standing import RECALLED_DIGITS, look_ahead, take_stock
from app.engine.rule.fitted.stream import in_stream
from app.engine.rule.fitted.turn import Turn, Way
from app.engine.seam import Decision, Prospect, Situation, Stop, Strategy

MOST_LAG = 32
SAVES_MOST = "expected to save the most loss for the price"
WAYS = {
    "conditional": Way(by_loss_saved, Horizon(), SAVES_MOST),
    "one_step": Way(by_loss_saved, Horizon(most_answers=1), SAVES_MOST),
    "batch": Way(by_loss_saved, Horizon(most_rounds=1), SAVES_MOST),
    "uncertainty": Way(by_uncertainty, Horizon(), "where the model is least certain"),
    "random": Way(at_random, Horizon(), "drawn at random", uses_fit=False),
}


def _decide(way: Way, situation: Situation[FittedProblem]) -> Decision:
    """A fit that lacks the last few of many answers will do to go on with, but not to stop on."""
    problem, free = situation.problem, len(situation.problem.survey.free)
    size = free + len(situation.answers)
    turn = Turn(way, situation, recent := max(free, _size_to_fit(way, size, len(situation.pending))))
    decision = _take(turn)
    if recent < size and turn.is_done:
        decision = _take(turn := Turn(way, situation, size))
    if isinstance(decision, Stop):
        loss = get_reported_loss(problem, turn.standing)
        stop = replace(decision, why=" ".join([decision.why, *list_caveats(problem, turn.standing)]))
        stop = endings.conclude(stop, problem, situation.answers, loss)
        return replace(stop, prospect=Prospect(loss, baseline_loss=turn.prospect.baseline_loss))
    return replace(decision, holds_for=turn.prices.holds_for(situation.left), prospect=turn.prospect)


def _take(turn: Turn) -> Decision:
    return in_stream(turn, stream) if (stream := turn.problem.stream) else in_pool(turn)


def _size_to_fit(way: Way, size: int, pending: int) -> int:
    """After every answer at first. Later, and while many are out anyway, one more answer changes little.

    A fit that lags never has the latest answer, so it can be made while that is awaited.
    """
    if not way.uses_fit:
        return round_down(size, RECALLED_DIGITS)
    earlier = size - 1
    lag = round_down(min(MOST_LAG, max(1, earlier // 64, min(pending, earlier // 8))), 1)
    return size if lag == 1 else earlier - earlier % lag


def fit_ahead(way: Way, situation: Situation[FittedProblem]) -> Floats:
    """Does what the next decision needs whatever the answer, and returns the label chances of the first case out."""
    problem, pending, survey = situation.problem, situation.pending, situation.problem.survey
    size = len(survey.free) + len(situation.answers)
    wanted = min(size, max(len(survey.free), _size_to_fit(way, size + 1, len(pending) - 1)))
    look_ahead(problem, standing := take_stock(problem, situation.answers, wanted))
    standing.fit.chances(survey.view(len({one.row for one in situation.answers} | {one.row for one in pending})))
    return np.asarray(standing.fit.chances(survey.look_up(np.array([pending[0].row])))[0])


STRATEGIES: dict[str, Strategy[FittedProblem]] = {name: partial(_decide, way) for name, way in WAYS.items()}
