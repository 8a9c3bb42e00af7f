"""Corrections to a model's label probabilities: temperature scaling, and probability for labels with no example."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from app.engine.arrays import Floats
from app.engine.rule.fitted.losses import normalise

MIN_PROBABILITY = 1e-30
OFFSET_ITERATIONS = 12


@dataclass(frozen=True)
class Calibration:
    """A map from a model's raw probabilities to calibrated ones. It is stored in rule files, field by field.

    The defaults leave probabilities unchanged.
    """

    exponent: float = 1.0  # the inverse temperature, applied among the labels that have an example
    unseen_labels: tuple[int, ...] = ()
    unseen_shares: tuple[float, ...] = ()  # how `unseen_labels` divide their probability; sums to 1
    unseen_offset: float = 0.0  # added to the log odds that a case has one of `unseen_labels`

    def transform_probabilities(self, probabilities: Floats) -> Floats:
        """Return the calibrated [case, label] probabilities."""
        if self.exponent == 1 and not self.unseen_labels:
            return probabilities
        unseen_labels = list(self.unseen_labels)
        seen_probabilities = np.maximum(probabilities, MIN_PROBABILITY)
        seen_probabilities[:, unseen_labels] = 0
        calibrated = scale_temperature(seen_probabilities, self.exponent)
        if unseen_labels:
            unseen_probability = expit(compute_unseen_log_odds(probabilities, unseen_labels) + self.unseen_offset)
            calibrated *= 1 - unseen_probability[:, None]
            calibrated[:, unseen_labels] = np.outer(unseen_probability, self.unseen_shares)
        return calibrated


IDENTITY = Calibration()


def scale_temperature(probabilities: Floats, exponent: float | Floats) -> Floats:
    """Raise `probabilities` to `exponent` and normalise the last axis. Zeros stay zero."""
    return normalise((probabilities / probabilities.max(axis=-1, keepdims=True)) ** exponent)


def compute_unseen_log_odds(probabilities: Floats, unseen_labels: list[int]) -> Floats:
    """Return each case's log odds of having one of `unseen_labels`. They rise with distance from the examples."""
    is_unseen = np.zeros(probabilities.shape[1])
    is_unseen[unseen_labels] = 1
    unseen_mass = probabilities @ is_unseen + MIN_PROBABILITY
    seen_mass = probabilities @ (1 - is_unseen) + MIN_PROBABILITY
    return np.asarray(np.log(unseen_mass / seen_mass))


def solve_unseen_offset(log_odds: Floats, weights: Floats, target_share: float) -> float:
    """Return the offset to `log_odds` at which the weighted mean probability equals `target_share`."""
    target = logit(target_share)
    offset = target - np.average(log_odds, weights=weights)
    for _ in range(OFFSET_ITERATIONS):
        share = np.average(expit(log_odds + offset), weights=weights)
        offset += target - logit(np.clip(share, 1e-12, 1 - 1e-12))
    return float(offset)
