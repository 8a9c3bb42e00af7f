"""How many answers an audit should take in all."""

import math
from typing import NamedTuple

import numpy as np

from app.engine.arrays import Floats
from app.engine.audit.betting import Side, Wager, pace_for_width
from app.engine.audit.fixed import count_planned
from app.engine.audit.record import OUT, Record
from app.engine.audit.sequence import measure_sequence

WORLDS = 21
# Against the draws that the mean growth would take. A width gains from keeping the best of each end so far, while
# a verdict has to learn its gap first.
FOR_WIDTH, FOR_VERDICT = 0.85, 1.3


class Forecast(NamedTuple):
    fewest: int
    answers: int
    most: int  # `fewest` to `most` covers eight in ten of the accuracies that are plausible


def forecast(record: Record) -> Forecast:
    if record.problem.sample_size:
        return Forecast(*[count_planned(record)] * 3)
    if not record.untouched.any():
        return Forecast(*[record.draws] * 3)
    right, tried = record.tally(record.hits[0]), record.tally(record.labels != OUT)
    wager, worlds = Wager(record), record.problem.calibration.imagine(right, tried, WORLDS)
    counts = np.quantile([_count_draws(record, wager, chances) for chances in worlds], [0.1, 0.5, 0.9])
    if wager.width and record.problem.required is None:
        counts = np.maximum(counts, _extrapolate(record, wager.width, float(counts[1])))
    return Forecast(*(max(math.ceil(count), record.heard + 1) for count in counts))


def _extrapolate(record: Record, width: float, expected: float) -> Floats:
    """From the width as it is, for a run that has been unlucky. At first it falls as the draws, later as their root."""
    interval, untouched = measure_sequence(record), int(record.untouched.sum())
    sampling = interval.high - interval.low - (2 * (record.problem.half_width or 0) - width)
    powers = 1 + np.array([-0.3, 0.3, 1.5]) * min(1, record.heard / max(expected, 1))
    growth = max(1, sampling / width) ** powers
    return np.asarray(record.heard * growth * (untouched + record.heard) / (untouched + record.heard * growth))


def _count_draws(record: Record, wager: Wager, chances: Floats) -> float:
    problem, untouched = record.problem, int(record.untouched.sum())
    shares, drawable, size = record.untouched / untouched, untouched + record.draws, problem.population.size
    right, wrong = Side(chances, shares, wager.weights), Side(1 - chances, shares, wager.weights)
    growths = []
    if wager.width is not None:
        growths.append(pace_for_width(right, wrong, wager.width * size / drawable) ** 2 / FOR_WIDTH)
    if problem.required is not None:
        gap = (record.hits[0].sum() + untouched * right.share - problem.required * size) / drawable
        growths.append((right if gap > 0 else wrong).pace_at(abs(gap)) ** 2 / FOR_VERDICT)
    return float(1 / (max(growths) / -np.log(problem.tail) + 1 / drawable))
