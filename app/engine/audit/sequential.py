"""The sequential design: it may be looked at, and stopped, after any answer."""

from dataclasses import replace

import numpy as np

from app.engine.audit import stops
from app.engine.audit.betting import Wager
from app.engine.audit.drawing import ask, draw, find_dropped
from app.engine.audit.problem import AuditProblem, Interval
from app.engine.audit.record import OUT, Record, read_record
from app.engine.audit.sequence import measure_sequence
from app.engine.seam import Decision, Situation, Wait


def decide_sequential(situation: Situation[AuditProblem]) -> Decision:
    problem, record = situation.problem, read_record(situation)
    if problem.is_settled(accuracy := measure_sequence(record)):
        return stops.adequate(record, accuracy)
    state, untouched = stops.describe(record, accuracy), int(record.untouched.sum())
    if dropped := find_dropped(situation, record):
        if situation.left.count_affordable(dropped[0].price, 1):
            return ask(record, dropped[0], state)
        stop = stops.exhausted(situation, record, accuracy)
    elif not untouched:
        stop = stops.all_asked(record, accuracy)
    # Any case must be affordable, or the limits would be choosing among the draws.
    elif not (affordable := situation.left.count_affordable(problem.highest_price, untouched)):
        stop = stops.exhausted(situation, record, accuracy)
    elif _is_stuck(problem, accuracy, wager := Wager(record)):
        stop = stops.too_many_declined(record, accuracy, wager.declined)
    elif situation.pending and problem.is_settled(measure_sequence(_hope(record, wager))):
        return Wait(f"{state} The answers that are out may be enough.")
    else:
        return ask(record, draw(record, situation.seed, wager.weights, lambda at: wager.bets(at, affordable)), state)
    return Wait(state) if situation.pending else stop


def _is_stuck(problem: AuditProblem, accuracy: Interval, wager: Wager) -> bool:
    """Whether it is the declined cases, and no longer the size of the sample, that stand in the way of every aim."""
    by_sampling, half, required = accuracy.high - accuracy.low - wager.declined, problem.half_width, problem.required
    is_too_wide = half is None or (wager.declined > half and by_sampling <= 2 * half)
    is_open = required is None or (wager.found[0] < required <= 1 - wager.found[1] and by_sampling <= wager.declined)
    return is_too_wide and is_open


def _hope(record: Record, wager: Wager) -> Record:
    """As it would be if each answer that is out came back as it most likely will."""
    likelier = (record.predicted + (wager.chances[record.strata] < 0.5)) % len(record.problem.labels)
    return replace(record, labels=np.where(record.labels == OUT, likelier, record.labels))
