"""Mean loss, and precision and recall by label. The totals are the loss, then false alarms and misses by label."""

from dataclasses import dataclass

import numpy as np

from app.engine.arrays import Floats
from app.engine.audit.problem import Interval
from app.engine.audit.record import OUT, Record
from app.engine.audit.totals import Amounts, bound_totals


@dataclass(frozen=True)
class Breakdown:
    loss: Interval
    precision: list[Interval | None]  # None where the label is never predicted
    recall: list[Interval | None]  # None where it is certainly never true


def break_down(record: Record, accuracy: Interval) -> Breakdown:
    problem, population = record.problem, record.problem.population
    count, top = len(problem.labels), float(population.loss.max()) or 1.0
    untouched, unseen = record.untouched.sum(), population.of_label - np.bincount(record.predicted, minlength=count)
    room = np.r_[untouched, unseen, untouched - unseen].astype(float)
    # A recall rests on two totals, so each gets half of its tail.
    tails = problem.tail / np.array([len(room)] * 2 if problem.together else [1, 2])
    certain = _count_certain(record, top)
    least = bound_totals(record, certain, room, tails, is_upper=False)
    most = bound_totals(record, certain.joined(_count_doubtful(record, top)), room, tails, is_upper=True)

    alarms, misses = slice(1, 1 + count), slice(1 + count, None)
    fewest_found, most_found = population.of_label - most[:, alarms], population.of_label - least[:, alarms]
    weights = _weigh_cases(record, accuracy)
    found = np.bincount(record.predicted, weights * record.hits[0], count)
    said, true = np.bincount(record.predicted, weights, count), np.bincount(record.labels.clip(0), weights, count)
    precision = [
        _interval(found[k], said[k], fewest_found[0, k] / size, most_found[0, k] / size) if size else None
        for k, size in enumerate(population.of_label)
    ]
    lows = fewest_found[1] / (fewest_found[1] + most[1, misses]).clip(1e-300)
    highs = most_found[1] / (most_found[1] + least[1, misses]).clip(1e-300)
    may_be_true = most_found[1] + most[1, misses] > 0
    recall = [_interval(found[k], true[k], lows[k], highs[k]) if may_be_true[k] else None for k in range(count)]

    low, high = top * least[0, 0] / population.size, top * most[0, 0] / population.size
    if (population.loss == top * (1 - np.eye(count))).all():  # the accuracy says it all, and more sharply
        low, high = top * (1 - accuracy.high), top * (1 - accuracy.low)
    return Breakdown(
        _interval(float(weights @ _find_losses(record)), float(weights.sum()), low, high), precision, recall
    )


def _find_losses(record: Record) -> Floats:
    """[case]; meaningless where there is no label."""
    population = record.problem.population
    return np.asarray(population.loss[population.types[record.rows], record.labels.clip(0), record.predicted])


def _count_certain(record: Record, top: float) -> Amounts:
    labelled, wrong = np.flatnonzero(record.labels >= 0), np.flatnonzero(record.hits[1])
    return Amounts(
        np.r_[labelled, wrong, wrong],
        np.r_[0 * labelled, 1 + record.predicted[wrong], 1 + len(record.problem.labels) + record.labels[wrong]],
        np.r_[_find_losses(record)[labelled] / top, np.ones(2 * len(wrong))],
    )


def _count_doubtful(record: Record, top: float) -> Amounts:
    """The most that the cases with no label could add: each may be wrong, and of any other label."""
    population, count = record.problem.population, len(record.problem.labels)
    predicted = record.predicted[cases := np.flatnonzero(record.labels < 0)]
    which, other = np.nonzero(predicted[:, None] != np.arange(count))
    worst = population.loss[population.types[record.rows[cases]], :, predicted].max(axis=1)
    return Amounts(
        np.r_[cases, cases, cases[which]],
        np.r_[0 * cases, 1 + predicted, 1 + count + other],
        np.r_[worst / top, np.ones(len(cases) + len(which))],
    )


def _weigh_cases(record: Record, accuracy: Interval) -> Floats:
    """[case] -> how many it stands for. They add up to the accuracy's estimate, so that the figures agree."""
    weights = (record.labels >= 0).astype(float)
    if accuracy.estimate is not None:
        stands_for = (1e-9 + record.untouched / record.tally(record.labels != OUT).clip(1))[record.strata]
        stands_for[record.draws :] = 0
        for hits, share in zip(record.hits, (accuracy.estimate, 1 - accuracy.estimate), strict=True):
            rest = max(0, share * record.problem.population.size - hits.sum())
            weights += rest * hits * stands_for / max(hits @ stands_for, 1e-300)
    return weights


def _interval(part: float, whole: float, low: float, high: float) -> Interval:
    low, high = sorted([float(low), float(high)])
    return Interval(min(max(float(part / whole), low), high) if whole else None, low, high)
