"""Processes fitted to a search's measurements, within a fixed amount of work."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from app.engine.arrays import Floats, Ints
from app.engine.search.encoding import Encoding
from app.engine.search.process import Process, learn_kernel

MOST_TO_LEARN_FROM = 100  # rows; every step of learning costs their cube
MOST_TO_PREDICT_FROM = 600


def fit(
    encoding: Encoding, rows: Ints, targets: Floats, losses: Floats | None = None, *, like: Process | None = None
) -> Process:
    """Targets have about unit spread. Of too many rows, those with the lowest losses, or targets, are always kept.

    With `like`, its kernel is taken over and none is learnt.
    """
    order = np.argsort(targets if losses is None else losses, kind="stable")
    few, many = _thin(order, MOST_TO_LEARN_FROM), _thin(order, MOST_TO_PREDICT_FROM)
    kernel = like.kernel if like else learn_kernel(encoding.points[rows[few]], targets[few], encoding.groups)
    return Process(kernel, encoding.points[rows[many]], targets[many])


def _thin(order: Ints, most: int) -> Ints:
    """The first few, and an even spread of the rest."""
    if len(order) <= most:
        return order
    first = most // 4
    return np.append(order[:first], order[np.linspace(first, len(order) - 1, most - first).astype(int)])


@dataclass(frozen=True)
class Quantity:
    """A model of one measured number. An arcsinh about the median keeps a few extreme values from ruling it."""

    process: Process
    median: float
    spread: float
    mean: float
    sd: float

    @classmethod
    def of(cls, encoding: Encoding, rows: Ints, values: Floats, losses: Floats, like: Quantity | None) -> Quantity:
        median = float(np.median(values))
        gaps = np.abs(values - median)
        spread = 3 * float(np.median(gaps[gaps > 0])) if gaps.any() else abs(median) / 10 or 1
        bent = np.arcsinh(((values - median) / spread).clip(-1e9, 1e9))
        mean, sd = float(bent.mean()), float(bent.std()) or 1
        process = fit(encoding, rows, (bent - mean) / sd, losses, like=like.process if like else None)
        return cls(process, median, spread, mean, sd)

    def predict(self, points: Floats) -> tuple[Floats, Floats]:
        """The mean and sd of a measurement, on the bent scale."""
        means, variances = self.process.predict(points)
        return self.mean + self.sd * means, self.sd * np.sqrt(variances + self.process.kernel.noise)

    def chance_between(self, points: Floats, low: float, high: float) -> Floats:
        means, sds = self.predict(points)
        below, above = ((np.arcsinh((limit - self.median) / self.spread) - means) / sds for limit in (low, high))
        # Far out in the upper tail, only the mirrored difference keeps its digits.
        return np.asarray(np.where(below > 0, ndtr(-below) - ndtr(-above), ndtr(above) - ndtr(below)))

    def quantiles(self, points: Floats, deviations: Floats) -> Floats:
        """[point, deviation] -> the value so many standard deviations from the prediction."""
        means, sds = self.predict(points)
        with np.errstate(over="ignore"):
            values = self.median + self.spread * np.sinh(means[:, None] + sds[:, None] * deviations)
        return np.asarray(values.clip(-1e300, 1e300))


def expected_improvement(best: float, means: Floats, variances: Floats) -> Floats:
    """By how much a normal variable is expected to fall below `best`."""
    sds = np.sqrt(variances)
    z = (best - means) / sds
    return np.asarray(sds * (z * ndtr(z) + np.exp(-z * z / 2) / np.sqrt(2 * np.pi))).clip(0)
