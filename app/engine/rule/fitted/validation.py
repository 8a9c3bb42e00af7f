"""How many validation answers are worth buying, and which cases to draw for them."""

import numpy as np

from app.engine.arrays import Floats, Ints
from app.engine.rule.fitted.choosing import Choice
from app.engine.rule.fitted.losses import expect, normalise

# Users act on the reported loss, so a unit of error in it is priced as this many units of loss.
ESTIMATE_ERROR_PRICE = 2.6
# After k validation answers, the log of the estimate has a standard deviation of about 1.6 / sqrt(k + 14).
UNIT_LOG_SD, PRIOR_SAMPLE_SIZE = 1.6, 14
MAX_SAMPLE_SIZE = 55  # beyond this, the miscalibration that no temperature corrects dominates
GROSS_FAILURE_PRIOR, GROSS_ERROR_RATE, MAX_GUARD_SIZE = 0.1, 0.25, 15
TRAINING_VALUE = 0.7  # what a validation answer teaches, as a share of what an actively selected one does
UNIFORM_SHARE = 0.2  # of a learned rule's draws; the rest go in proportion to each case's expected loss


def compute_sample_size(loss: float, price: float, marginal_saving: float, *, trains_model: bool) -> float:
    """Return the sample size at which one more validation answer no longer repays its net price.

    The net price is `price`, or the `marginal_saving` of the actively selected answer that it displaces, less what
    the validation answer teaches.
    """
    net_price = max(price, marginal_saving) - trains_model * TRAINING_VALUE * marginal_saving
    size = (ESTIMATE_ERROR_PRICE * loss * UNIT_LOG_SD / (2 * max(net_price, 1e-12))) ** (2 / 3)
    return float(np.clip(size - PRIOR_SAMPLE_SIZE, 0, MAX_SAMPLE_SIZE))


def compute_minimum_size(worst_loss: float, price: float) -> float:
    """Return the sample size that guards against a model that is confident and grossly wrong.

    `worst_loss` is the loss if every case were wrong. The expected loss says nothing about this risk.
    """
    first_value = GROSS_FAILURE_PRIOR * GROSS_ERROR_RATE * ESTIMATE_ERROR_PRICE * GROSS_ERROR_RATE * worst_loss
    size = np.log(max(first_value, 1e-12) / max(price, 1e-12)) / -np.log(1 - GROSS_ERROR_RATE)
    return float(np.clip(size, 0, MAX_GUARD_SIZE))


def draw_validation_rows(choice: Choice, count: int) -> Ints:
    """Draw up to `count` rows with no answer. Rows whose free label may be wrong are eligible too.

    The draw depends only on the model's predictions, so it does not bias the temperature's likelihood.
    """
    problem = choice.problem
    rows, types, probabilities = choice.list_unanswered(count)
    # A type that is commoner among the receiving cases than in the pool is drawn more often.
    weights = (problem.receiving / np.maximum(problem.cases, 1))[types] * choice.bargain[types] + 1e-300
    # Errors that all candidates share, or that a free label taught the model, lie where the model expects none.
    if problem.free_labels_may_err or not problem.survey.learner.needs_examples:
        return draw_weighted(rows, weights, count, choice.rng)
    belief = choice.standing.estimate.calibration.transform_probabilities(probabilities)
    losses = expect(belief, types, problem.loss).min(axis=1)
    shares = UNIFORM_SHARE * normalise(weights) + (1 - UNIFORM_SHARE) * normalise(weights * losses + 1e-300)
    return draw_weighted(rows, shares, count, choice.rng)


def draw_weighted(rows: Ints, shares: Floats, count: int, rng: np.random.Generator) -> Ints:
    """Draw up to `count` of `rows` without replacement, in proportion to `shares`."""
    return rows[np.argsort(-np.log(shares + 1e-300) - rng.gumbel(size=len(rows)), kind="stable")[:count]]
