"""The posterior of a model's inverse temperature, from random cases that were predicted before they were answered.

Actively selected answers are not used. They lie on the decision boundary, where a well-calibrated model and an
overconfident one predict alike.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from app.engine.arrays import Floats
from app.engine.rule.fitted.calibration import MIN_PROBABILITY, scale_temperature
from app.engine.rule.fitted.losses import normalise

LOG_EXPONENTS = np.linspace(-3.5, 1, 76)
DEGREES_OF_FREEDOM = 3  # of the prior, whose heavy tail admits a model that is confident about noise
INTERVAL_QUANTILES = (0.05, 0.95)


@dataclass(frozen=True)
class TemperaturePrior:
    """A split Student t prior on the log of the inverse temperature."""

    mode: float
    lower_scale: float
    upper_scale: float

    def compute_log_density(self) -> Floats:
        """Return the unnormalised log density at `LOG_EXPONENTS`."""
        offsets = LOG_EXPONENTS - self.mode
        deviations = offsets / np.where(offsets < 0, self.lower_scale, self.upper_scale)
        return np.asarray(-(DEGREES_OF_FREEDOM + 1) / 2 * np.log1p(deviations**2 / DEGREES_OF_FREEDOM))


@dataclass(frozen=True, eq=False)
class ValidationSample:
    """The answered validation queries. All arrays are indexed by query first."""

    predictions: Floats  # [query, label]: as made at the time of the query; 0 for labels with no example
    prior_likelihoods: Floats  # [query, label]: of the case's free label, or 1
    answer_likelihoods: Floats  # [query, true label]: that the answer is the predicted label
    is_correct: Floats  # 1 if the answer was the predicted label, else 0
    weights: Floats  # below 1 where the model has changed since the query


@dataclass(frozen=True)
class TemperaturePosterior:
    """The geometric mean of the inverse temperature, and its 90% interval."""

    exponent: float
    low: float
    high: float


def estimate_temperature(log_prior: Floats, sample: ValidationSample) -> TemperaturePosterior:
    """Update `log_prior`, given at `LOG_EXPONENTS`, on whether each prediction in `sample` was correct.

    The likelihood ignores which wrong label was answered, so the result matches error counts and not log loss.
    """
    scaled = scale_temperature(sample.predictions, np.exp(LOG_EXPONENTS)[:, None, None])
    beliefs = normalise(scaled * sample.prior_likelihoods + MIN_PROBABILITY)
    correct_probability = (beliefs * sample.answer_likelihoods).sum(axis=2)
    likelihoods = np.where(sample.is_correct, correct_probability, 1 - correct_probability).clip(1e-6)
    posterior = softmax(log_prior + np.log(likelihoods) @ sample.weights)
    low, high = np.exp(_interpolate_quantiles(posterior, INTERVAL_QUANTILES))
    return TemperaturePosterior(float(np.exp(posterior @ LOG_EXPONENTS)), float(low), float(high))


def _interpolate_quantiles(posterior: Floats, quantiles: Sequence[float]) -> Floats:
    return np.asarray(np.interp(quantiles, posterior.cumsum() - posterior / 2, LOG_EXPONENTS))
