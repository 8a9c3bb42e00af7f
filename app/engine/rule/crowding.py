"""How far each rule is from its nearest neighbour. Rules that share a leaf of a policy cannot all be served well."""

import numpy as np

from app.engine.arrays import Floats, Ints

MOST_PRODUCTS = 5e7


def find_crowding(table: Ints, cost: Floats) -> Floats:
    """[rule] -> a loss, beyond its own least, that no prediction keeps two rules both below.

    Wherever two rules differ, any prediction costs them at least that type's gap between them. So their two losses
    add up to at least their distance, and only one of them can lose less than half the distance to its nearest.
    """
    regret = cost - cost.min(axis=1, keepdims=True)
    gaps = np.partition(regret, 1, axis=0)[:2].sum(axis=0).min(axis=0)
    rules, labels = len(table), len(cost)
    if rules * table.size * labels > MOST_PRODUCTS:
        return _bound_nearest(table, gaps) / 2
    distances = np.full((rules, rules), gaps.sum())
    for label in range(labels):
        holds = (table == label).astype(float)
        distances -= (holds * gaps) @ holds.T
    np.fill_diagonal(distances, np.inf)
    return np.asarray(distances.min(axis=1).clip(0) / 2)


def _bound_nearest(table: Ints, gaps: Floats) -> Floats:
    """A rule whose labels on a block of types are its alone differs from every other rule somewhere in the block."""
    nearest, size = np.zeros(len(table)), 2 * len(table).bit_length()
    widest, weights = np.argsort(-gaps, kind="stable"), np.random.default_rng(0).integers(2**30, size=size)
    for first in range(0, len(widest), size):
        block = widest[first : first + size]
        digests = table[:, block].astype(float) @ weights[: len(block)]  # whole numbers, so equal labels sum alike
        _, kinds, counts = np.unique(digests, return_inverse=True, return_counts=True)
        nearest += (counts[kinds] == 1) * gaps[block].min()
    return nearest
