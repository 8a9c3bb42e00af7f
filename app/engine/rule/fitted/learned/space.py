"""Where a case lies: by its own features, and among the clusters that the pool's unlabelled cases form.

The second part is a diffusion map on a graph of nearest neighbours. Cases that a chain of neighbours joins lie close
together in it, so one answer can speak for a whole cluster.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from app.engine.arrays import Floats, Ints
from app.engine.compiling import compiled
from app.engine.rule.fitted.cases import Cases
from app.engine.rule.fitted.learned.axes import principal_axes, unit
from app.engine.rule.fitted.learned.encoding import Encoding

NEIGHBOURS, DIMENSIONS, REACH = 10, 100, 0.02
CASES_AT_ONCE, STRETCHES = 128, 2 * NEIGHBOURS
FAR, ROUGHNESS = 1e30, 1e-4  # the latter is well above the relative error of single precision


@dataclass(frozen=True, eq=False)
class FeatureSpace:
    encoding: Encoding
    anchors: Floats  # [anchor, column]
    coordinates: Floats  # [anchor, dimension]

    @classmethod
    def of(cls, cases: Cases) -> FeatureSpace:
        encoding = Encoding.of(cases)
        anchors = np.unique(encoding.place(cases), axis=0)
        links = cls(encoding, anchors, np.zeros((len(anchors), 0)))._link(anchors)
        damping = 1 / np.sqrt(links.sum(axis=0) + 1e-9)
        values, axes = principal_axes(csr_array(links * damping), DIMENSIONS, rounds=20)
        smoothness = REACH / (REACH + (1 - values**2).clip(0)) / values
        return cls(encoding, anchors, (damping[:, None] * axes * smoothness).astype(np.float32))

    @property
    def width(self) -> int:
        """Of the first part of a point."""
        return int(self.anchors.shape[1])

    def place(self, cases: Cases) -> Floats:
        own = self.encoding.place(cases)
        return np.hstack([own, unit(self._link(own) @ self.coordinates)], dtype=np.float32)

    def _link(self, points: Floats) -> csr_array:
        """[case, anchor] -> the weights of its nearest, which add up to 1."""
        count, points = min(NEIGHBOURS, len(self.anchors)), np.ascontiguousarray(points, np.float32)
        nearest, distances = np.zeros((len(points), count), dtype=np.int64), np.full((len(points), count), FAR)
        order, anchors, toward = self._shuffled
        stretches = np.arange(0, len(anchors), max(1, len(anchors) // STRETCHES))
        for first in range(0, len(points), CASES_AT_ONCE):
            part = slice(first, first + CASES_AT_ONCE)
            rough = np.column_stack([points[part], np.ones(len(points[part]), np.float32)]) @ toward
            # Each stretch of anchors has one as near as its least, so the nearest are all within this bar.
            bars = np.sort(np.minimum.reduceat(rough, stretches, axis=1), axis=1)[:, count - 1].copy()
            find_nearest(points[part], anchors, rough, bars, nearest[part], distances[part])
        weights = np.exp(-2 * distances / (distances.max(axis=1, keepdims=True) + 1e-9))
        weights /= weights.sum(axis=1, keepdims=True)
        starts = np.arange(0, weights.size + 1, count)
        return csr_array((weights.ravel(), order[nearest].ravel(), starts), shape=(len(points), len(self.anchors)))

    @cached_property
    def _shuffled(self) -> tuple[Ints, Floats, Floats]:
        """An order that favours no region in a tie, the anchors in it, and what gives rough distances to them."""
        order = np.random.default_rng(0).permutation(len(self.anchors))
        anchors = np.ascontiguousarray(self.anchors[order], np.float32)
        return order, anchors, np.vstack([-2 * anchors.T, (anchors**2).sum(axis=1)])


@compiled
def find_nearest(
    points: Floats, anchors: Floats, rough: Floats, bars: Floats, nearest: Ints, distances: Floats
) -> None:
    """`rough` has the squared distances less each point's squared length, and only rules anchors out.

    The rest are measured again and rounded, so that ties fall the same way whatever the batch.
    """
    last = nearest.shape[1] - 1
    for case in range(len(points)):
        point, row, length = points[case], rough[case], 0.0
        for value in point:
            length += value * value
        bar = np.float32(bars[case] + 2 * ROUGHNESS * (1 + 2 * length + bars[case]))
        for anchor in range(len(row)):
            if row[anchor] > bar:
                continue
            apart, place = 0.0, last
            for column in range(len(point)):
                apart += np.float64(point[column] - anchors[anchor, column]) ** 2
            apart = np.rint(1e6 * apart) / 1e6
            if apart >= distances[case, last]:
                continue
            while place and distances[case, place - 1] > apart:
                distances[case, place], nearest[case, place] = distances[case, place - 1], nearest[case, place - 1]
                place -= 1
            distances[case, place], nearest[case, place] = apart, anchor
            bar = min(
                bar, np.float32(distances[case, last] - length + ROUGHNESS * (1 + length + distances[case, last]))
            )
