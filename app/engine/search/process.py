"""Gaussian process regression: a Matérn 3/2 kernel plus a linear one, which share a learnt weight for each feature."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from app.engine.arrays import Floats, Ints
from app.engine.search.features import CELLS_AT_ONCE

LEAST_NOISE = 1e-4  # keeps the covariance invertible when rows are twins
STEPS, FIRST_STRIDE = 20, 0.3
# The mean and sd of each parameter's logarithm before any data, for targets with unit spread.
WEIGHT_PRIOR, SIGNAL_PRIOR, TREND_PRIOR, NOISE_PRIOR = (0.5, 2), (0, 1), (0, 1.5), (-4, 1.5)


@dataclass(frozen=True)
class Kernel:
    weights: Floats  # [column]: the inverse square of its length scale
    signal: float
    trend: float
    noise: float

    def between(self, points: Floats, others: Floats) -> Floats:
        return self.parts(points, others)[0]

    def parts(self, points: Floats, others: Floats) -> tuple[Floats, Floats, Floats]:
        """[point, other]: the covariance, its weighted inner product, and the decay of its Matérn term."""
        weights = self.weights.astype(points.dtype)
        inner = points @ (others * weights).T
        reach = (3 * (points**2 @ weights))[:, None] + 3 * (others**2 @ weights)
        reach -= 6 * inner
        reach = np.sqrt(np.abs(reach, out=reach), out=reach)
        decay = np.exp(-reach)
        decay *= self.signal
        covariance = reach * decay
        covariance += decay
        covariance += self.trend * inner
        covariance += 1  # the unknown mean
        return covariance, inner, decay

    def variances(self, points: Floats) -> Floats:
        return np.asarray(self.signal + 1 + self.trend * (points**2 @ self.weights.astype(points.dtype)))


def learn_kernel(points: Floats, targets: Floats, groups: Ints) -> Kernel:
    """Climbs the posterior from the prior's centre. A fixed number of steps keeps the time and the result steady."""
    count = int(groups.max(initial=0)) + 1
    centres, spreads = np.array([*[WEIGHT_PRIOR] * count, SIGNAL_PRIOR, TREND_PRIOR, NOISE_PRIOR]).T
    # The more features there are, the less each is expected to matter.
    centres[:count] -= np.log(count)
    points = points.astype(float)
    logs, strides, before = centres.copy(), np.full(len(centres), FIRST_STRIDE), np.zeros(len(centres))
    for _ in range(STEPS):
        slope = np.sign(likelihood_slopes(logs, points, targets, groups) - (logs - centres) / spreads**2)
        # Rprop: each stride grows while its slope keeps its sign, and halves when it has overshot.
        agreement = slope * before
        strides = np.minimum(strides * np.where(agreement < 0, 0.5, 1 + 0.2 * agreement), 1)
        before = np.where(agreement < 0, 0, slope)
        logs += before * strides
    return kernel_at(logs, groups)


def kernel_at(logs: Floats, groups: Ints) -> Kernel:
    """From the logarithms of each feature's weight, the signal, the trend and the noise."""
    signal, trend, noise = np.exp(logs[-3:]).tolist()
    return Kernel(np.exp(logs[groups]), signal, trend, noise + LEAST_NOISE)


def likelihood_slopes(logs: Floats, points: Floats, targets: Floats, groups: Ints) -> Floats:
    """The gradient of the log marginal likelihood."""
    kernel = kernel_at(logs, groups)
    covariance, inner, decay = kernel.parts(points, points)
    whitener = _whitener(covariance, kernel.noise)
    inverse = whitener.T @ whitener
    coefficients = inverse @ targets
    pull = np.outer(coefficients, coefficients) - inverse  # twice the slope in each entry of the covariance
    by_gap = pull * decay
    by_column = np.einsum("ij,ij->j", points, (3 * by_gap + kernel.trend * pull) @ points)
    by_column -= 3 * by_gap.sum(axis=1) @ points**2
    by_trend = kernel.trend * np.vdot(pull, inner)
    by_signal = np.vdot(pull, covariance) - by_trend - pull.sum()
    by_feature = np.bincount(groups, by_column * kernel.weights, len(logs) - 3)
    slopes: Floats = np.append(by_feature, [by_signal, by_trend, (kernel.noise - LEAST_NOISE) * pull.trace()])
    return slopes / 2


@dataclass(frozen=True)
class Process:
    kernel: Kernel
    points: Floats
    targets: Floats

    @cached_property
    def _whitener(self) -> Floats:
        points = self.points.astype(float)
        return _whitener(self.kernel.between(points, points), self.kernel.noise)

    @cached_property
    def _whitened(self) -> Floats:
        return self._whitener @ self.targets

    @property
    def slopes(self) -> Floats:
        """[column] of the linear part of the prediction."""
        return np.asarray(self._whitened @ self._whitener @ self.points * self.kernel.weights * self.kernel.trend)

    def predict(self, points: Floats) -> tuple[Floats, Floats]:
        """The mean and the variance at each point, without the noise of measuring it."""
        means, variances = np.empty((2, len(points)))
        whitener, whitened = self._whitener.astype(points.dtype), self._whitened.astype(points.dtype)
        step = max(256, CELLS_AT_ONCE // 4 // max(self.points.shape))
        for first in range(0, len(points), step):
            some = points[first : first + step]
            explained = whitener @ self.kernel.between(self.points.astype(points.dtype), some)
            means[first : first + step] = whitened @ explained
            variances[first : first + step] = self.kernel.variances(some) - np.einsum("ij,ij->j", explained, explained)
        return means, variances.clip(LEAST_NOISE / 10)

    def believing(self, points: Floats) -> Process:
        """As if these points had been measured and had come out as predicted."""
        if not len(points):
            return self
        believed = self.predict(points)[0]
        return Process(self.kernel, np.vstack([self.points, points]), np.append(self.targets, believed))


def _whitener(covariance: Floats, noise: float) -> Floats:
    """The inverse of the Cholesky factor of the noisy covariance."""
    factor, failed = lapack.dpotrf(covariance + noise * np.eye(len(covariance)), lower=True, overwrite_a=True)
    if failed:
        raise np.linalg.LinAlgError("The covariance is not positive definite.")
    return np.asarray(lapack.dtrtri(factor, lower=True, overwrite_c=True)[0])
