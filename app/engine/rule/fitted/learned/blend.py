"""The learned rule: two Gaussian processes and a forest, weighted by how well each predicts unseen cases."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import softmax

from app.engine.arrays import Floats, Ints
from app.engine.compiling import compiled
from app.engine.rule.fitted.calibration import IDENTITY, Calibration
from app.engine.rule.fitted.learned.forest import Forest
from app.engine.rule.fitted.losses import choose, expect, normalise

CELLS_AT_ONCE = 30_000
SERIES = tuple(np.float32(1 / term) for term in range(7, 0, -1))
CLUSTER_SHARE, PLAIN_LENGTH, WEIGHTED_LENGTH = 0.6, 1.0, 2.0
# The prior on the weights' sum: for two labels and one case, and its growth with the cases and with the labels.
SHARPNESS, GROWTH, LABEL_GROWTH = 1.15, 0.3, 0.8
# The sd of their logs: upwards together, downwards together, and apart. A lucky run of answers must not make the blend
# sure of itself, but a run of surprises should soon make it unsure.
UPWARD_SPREAD, DOWNWARD_SPREAD, OWN_SPREAD = 0.17, 0.6, 0.42


@dataclass(frozen=True, eq=False)
class Kernels:
    """One goes by clusters and by all features alike, the other by the features that the forest found useful."""

    stretch: Floats  # [column]

    def __call__(self, points: Floats, others: Floats) -> Floats:
        """[kernel, case, other]"""
        near = np.empty((2, len(points), len(others)), dtype=np.float32)
        for part, some in self.in_parts(points, others):
            near[:, part] = some
        return near

    def in_parts(self, points: Floats, others: Floats) -> Iterator[tuple[slice, Floats]]:
        """Each part fits in the processor's cache, which about halves the time."""
        width, step = len(self.stretch), max(64, CELLS_AT_ONCE // max(1, len(others), len(self.stretch) // 4))
        # A Matérn kernel of order 3/2, on points whose typical distance apart is the root of 2.
        weights = 1.5 * np.stack([np.full(width, 1 / PLAIN_LENGTH), self.stretch / WEIGHTED_LENGTH]) ** 2
        weights, theirs = weights.astype(np.float32), np.ascontiguousarray(others[:, :width].T)
        toward, lengths = -2 * weights[:, :, None] * theirs, weights @ theirs**2
        clusters = CLUSTER_SHARE * others[:, width:].T
        for first in range(0, len(points), step):
            some = points[first : first + step]
            near = some[:, :width] @ toward
            apply_matern(near, weights @ np.square(some[:, :width]).T, lengths)
            near[0] *= 1 - CLUSTER_SHARE
            near[0] += some[:, width:] @ clusters
            yield slice(first, first + step), near


@compiled
def apply_matern(near: Floats, own: Floats, theirs: Floats) -> None:
    """Turns -2 times the inner products into the kernel, given the squared lengths on each side.

    The exponential is a short series, squared four times. That is good to single precision, and it vectorises.
    """
    one = np.float32(1)
    for kernel in range(near.shape[0]):
        for case in range(near.shape[1]):
            row, lengths, length = near[kernel, case], theirs[kernel], own[kernel, case]
            for other in range(len(row)):
                apart = np.sqrt(min(max(row[other] + length + lengths[other], np.float32(0)), np.float32(1600)))
                step, series = apart / np.float32(16), one
                for inverse in SERIES:
                    series = one + series * step * inverse
                for _ in range(4):
                    series *= series
                row[other] = (one + apart) / series


@dataclass(frozen=True, eq=False)
class Blend:
    kernels: Kernels
    support: Floats  # [case, column]
    pulls: Floats  # [kernel, case, label]
    forest: Forest
    weights: Floats  # the kernels', then the forest's
    calibration: Calibration = IDENTITY

    def with_calibration(self, calibration: Calibration) -> Self:
        return replace(self, calibration=calibration)

    def score(self, points: Floats) -> Floats:
        """[case, label, member]"""
        scores = np.empty((len(points), self.pulls.shape[2], 3), dtype=np.float32)
        scores[:, :, 2] = self.forest.vote(points, self.pulls.shape[2])
        for part, near in self.kernels.in_parts(points, self.support):
            scores[part, :, :2] = (near @ self.pulls).transpose(1, 2, 0)
        return scores

    def chances(self, points: Floats) -> Floats:
        return pool(self.score(points), self.weights)

    def predict(self, points: Floats, types: Ints, loss: Floats) -> tuple[Ints, Floats]:
        chances = self.calibration.transform_probabilities(self.chances(points))
        return choose(expect(chances, types, loss)), chances


def pool(scores: Floats, weights: Floats) -> Floats:
    return np.asarray(softmax(scores @ weights, axis=1))


def fit_weights(scores: Floats, likelihood: Floats) -> Floats:
    """Fisher scoring on the logs of the weights, from scores that were made without each case's own answer."""
    cases, labels, members = scores.shape
    expected = np.full(
        members, np.log(SHARPNESS * max(1, cases) ** GROWTH * (1 + LABEL_GROWTH * np.log(labels / 2)) / members)
    )
    # The only case of its label cannot be predicted from the others, and says nothing of how good a member is.
    said = likelihood.argmax(axis=1)
    scores, likelihood = (part[np.bincount(said)[said] > 1] for part in (scores, likelihood))
    logs, flat = expected.copy(), scores.reshape(-1, members)
    for _ in range(8):
        weights, together = np.exp(logs), UPWARD_SPREAD if (logs - expected).sum() > 0 else DOWNWARD_SPREAD
        precision = np.linalg.inv(OWN_SPREAD**2 * (np.eye(members) - 1 / members) + together**2)
        chances = pool(scores, weights)
        means = np.einsum("cl,clm->cm", chances, scores)
        slope = (normalise(chances * likelihood + 1e-300) - chances).ravel() @ flat
        curvature = (flat * chances.reshape(-1, 1)).T @ flat - means.T @ means
        step = np.linalg.solve(
            curvature * np.outer(weights, weights) + precision,
            slope * weights - precision @ (logs - expected),
        )
        logs += step.clip(-0.7, 0.7)
    return np.asarray(np.exp(logs))
