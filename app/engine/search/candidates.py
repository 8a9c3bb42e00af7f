"""Narrowing a pool to the rows that a model has time to weigh."""

import numpy as np

from app.engine.arrays import Floats, Ints
from app.engine.search.features import CELLS_AT_ONCE
from app.engine.search.process import Process

WORK = 120_000_000  # multiplications in one model's pass over the shortlist
FEWEST_WEIGHED = 1500
TWIN_GAP = 0.02  # in mean squared difference per feature, where two unrelated rows have about 2


def shortlist(points: Floats, rows: Ints, model: Process, leaders: Floats, rng: np.random.Generator) -> Ints:
    """Of a large pool: the rows nearest the leaders, those that the model's trend favours, and a random draw."""
    known, columns = model.points.shape
    most = max(FEWEST_WEIGHED, WORK // (known * (known + columns + 80) + 30 * columns))
    if len(rows) <= most:
        return rows
    weights = model.kernel.weights.astype(points.dtype)
    directions = np.vstack([-2 * leaders * weights, model.slopes]).astype(points.dtype)
    orders = np.empty((len(directions), len(points)), dtype=points.dtype)
    step = max(1, CELLS_AT_ONCE // max(1, columns))
    for first in range(0, len(points), step):
        some, part = points[first : first + step], orders[:, first : first + step]
        part[:] = directions @ some.T
        part[:-1] += (some * some) @ weights
    each = most // 2 // len(orders)
    favoured = [np.argpartition(order[rows], each)[:each] for order in orders]
    return rows.take(np.unique(np.concatenate([*favoured, rng.integers(len(rows), size=most // 2)])))


def without_twins(points: Floats, rows: Ints, others: Ints, features: int) -> Ints:
    """Leaves out the rows that are nearly the same as any of the others, unless that leaves none."""
    if not len(others):
        return rows
    some, them = points[rows], points[others]
    nearest = (some**2).sum(axis=1) + ((them**2).sum(axis=1)[:, None] - 2 * them @ some.T).min(axis=0)
    apart = rows[nearest > min(TWIN_GAP * features, 1)]
    return apart if len(apart) else rows
