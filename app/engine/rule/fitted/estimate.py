"""The calibrated expected loss of a fitted model, with its range. It uses only the `Fit` protocol."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from functools import cached_property

import numpy as np

from app.engine.arrays import Floats, Ints
from app.engine.rule.fitted.calibration import Calibration, compute_unseen_log_odds, solve_unseen_offset
from app.engine.rule.fitted.learner import Fit, Lesson
from app.engine.rule.fitted.losses import expect
from app.engine.rule.fitted.prevalence import UnseenPrevalence, compute_rarity_log_likelihood, estimate_prevalence
from app.engine.rule.fitted.problem import FittedProblem
from app.engine.rule.fitted.temperature import TemperaturePrior, estimate_temperature
from app.engine.rule.fitted.tickets import read_validation_sample
from app.engine.seam import Answer

INTERVAL_Z = 1.645  # of a 90% interval
RESIDUAL_LOG_SD = 0.3  # the miscalibration that no temperature corrects
# The priors where all examples are free labels. A model learns their systematic errors, if they have any.
FREE_LABELS_PRIOR = TemperaturePrior(mode=0.1, lower_scale=0.25, upper_scale=0.1)
FALLIBLE_LABELS_PRIOR = TemperaturePrior(mode=-0.1, lower_scale=0.45, upper_scale=0.1)
UNINFORMATIVE_LOSS_RATIO = 0.8  # above this share of a constant prediction's loss, the features are uninformative
MIN_MINORITY_EXAMPLES, MIN_VALIDATION_ANSWERS = 15, 20  # before that conclusion


@dataclass(frozen=True, eq=False)
class CohortRisk:
    """The predictions and losses that follow from one calibration. Arrays are indexed by cohort case first."""

    belief: Floats  # [case, label], given the model and the case's own labels
    choices: Ints
    case_losses: Floats
    loss: float


def _choose_prior(problem: FittedProblem, training_size: int) -> TemperaturePrior:
    """Return the learner's prior, which describes actively selected examples, adjusted for the share of free labels."""
    prior = problem.survey.learner.get_temperature_prior(len(problem.labels))
    free_prior = FALLIBLE_LABELS_PRIOR if problem.free_labels_may_err else FREE_LABELS_PRIOR
    free_share = len(problem.survey.free) / max(training_size, 1)
    values = (1 - free_share) * np.array(astuple(prior)) + free_share * np.array(astuple(free_prior))
    return TemperaturePrior(*values.tolist())


class LossEstimate:
    """The calibration of `fit` from `answers`, and the loss that it implies on the receiving cases."""

    def __init__(self, problem: FittedProblem, lesson: Lesson, fit: Fit, answers: Sequence[Answer]) -> None:
        self._problem, self._lesson, self._fit = problem, lesson, fit
        learner = problem.survey.learner
        self._raw_probabilities = lesson.substitute_held_out(fit.chances(lesson.cohort.sample), fit.held_out)
        self.example_counts = np.bincount(lesson.likelihood.argmax(axis=1), minlength=len(problem.labels))
        self.validation = read_validation_sample(problem, answers)
        log_prior = _choose_prior(problem, lesson.size).compute_log_density()
        if learner.needs_examples:
            log_prior += compute_rarity_log_likelihood(problem, answers, self.example_counts, self._raw_probabilities)
        self._temperature = estimate_temperature(log_prior, self.validation)
        # Only validation answers can justify more confidence than the model itself has.
        max_exponent = np.inf if len(self.validation.weights) else 1.0
        self.calibration = Calibration(min(self._temperature.exponent, max_exponent))
        self.prevalence: UnseenPrevalence | None = None
        if learner.needs_examples and self.example_counts.any() and not self.example_counts.all():
            unseen_labels = np.flatnonzero(self.example_counts == 0)
            self.prevalence = estimate_prevalence(problem, answers, unseen_labels, self._raw_probabilities)
            self.calibration = self._add_unseen_labels(self.prevalence)
        self.risk = self._compute_risk(self.calibration)
        self.loss = self.risk.loss if self.risk.loss > problem.level(0) else 0.0

    @property
    def can_be_validated(self) -> bool:
        """Whether the loss depends on the temperature, which it does not until two labels have examples."""
        has_decisions = np.count_nonzero(self.example_counts) > 1 or not self._problem.survey.learner.needs_examples
        return bool(self.loss and has_decisions)

    @cached_property
    def interval(self) -> tuple[float, float]:
        """A 90% range for the realised loss, given the temperature, the unseen labels' shares and chance."""
        if not self.loss:
            return 0.0, 0.0
        weights, risk = self._lesson.cohort.weights, self.risk
        outcome_losses = self._get_outcome_losses(risk.choices)
        variance = float(weights @ ((risk.belief * outcome_losses**2).sum(axis=1) - risk.case_losses**2))
        if prevalence := self.prevalence:
            unseen_losses = weights @ (risk.belief * outcome_losses)[:, prevalence.labels]
            variance += float(unseen_losses @ unseen_losses) / prevalence.concentration
        other_variance = INTERVAL_Z**2 * (np.log1p(max(variance, 0) / self.loss**2) + RESIDUAL_LOG_SD**2)
        below, above = np.sqrt(np.log(np.array(self._temperature_losses) / self.loss) ** 2 + other_variance)
        return float(self.loss * np.exp(-below)), max(self.loss, min(self.worst_loss, float(self.loss * np.exp(above))))

    @cached_property
    def worst_loss(self) -> float:
        """The loss if every prediction that can be wrong is wrong."""
        possible_losses = np.where(self._lesson.settled > 1e-20, self._get_outcome_losses(self.risk.choices), 0)
        return float(self._lesson.cohort.weights @ possible_losses.max(axis=1))

    @cached_property
    def error_share(self) -> float:
        """The expected share of receiving cases with a wrong label. A referral to a person is not an error."""
        predicted = np.append(self._problem.label_of_prediction, -2)[self.risk.choices]  # -2: a candidate's empty cell
        is_correct = self.risk.belief[np.arange(len(predicted)), predicted.clip(0)] * (predicted >= 0)
        errors = np.where(predicted == -1, 0, 1 - is_correct)
        return float(np.average(errors, weights=self._lesson.cohort.weights + 1e-300)) if self.loss else 0.0

    @cached_property
    def constant_losses(self) -> Floats:
        """[prediction] -> the loss of giving it to every case that has no label of its own."""
        cohort = self._lesson.cohort
        losses = expect(self.risk.belief, cohort.sample.types, self._lesson.loss)
        return np.asarray(
            cohort.weights @ np.where(self._lesson.is_labelled[:, None], self.risk.case_losses[:, None], losses)
        )

    @cached_property
    def may_be_uninformative(self) -> bool:
        """Whether the loss may be near a constant prediction's, though there are enough examples to learn from."""
        if self.example_counts.sum() - self.example_counts.max() < MIN_MINORITY_EXAMPLES:
            return False
        if not (self._problem.survey.learner.needs_examples and self.loss) or self._lesson.is_labelled.mean() > 0.5:
            return False
        return bool(self._temperature_losses[1] > UNINFORMATIVE_LOSS_RATIO * self.constant_losses.min())

    @cached_property
    def is_uninformative(self) -> bool:
        """Whether validation has shown that the features predict the label little better than a constant does."""
        if not self.may_be_uninformative or self.validation.weights.sum() < MIN_VALIDATION_ANSWERS:
            return False
        # Costly misses make even a good ranking look like a constant, so the optimistic loss must be high too.
        is_near_constant = self.loss > UNINFORMATIVE_LOSS_RATIO * self.constant_losses.min()
        return bool(is_near_constant and self._temperature_losses[0] > self.constant_losses.min() / 2)

    def compute_loss(self, choices: Ints) -> float:
        """Return the expected loss of predicting `choices` for the cohort."""
        return float(self._lesson.cohort.weights @ self._compute_case_losses(self.risk.belief, choices))

    def compute_held_out_loss(self) -> float:
        """Return the loss of the rule alone on the labelled cohort, predicting each training case without its label."""
        return self.compute_loss(
            self._fit.choose_for_cohort(self.calibration.transform_probabilities(self._raw_probabilities))
        )

    @cached_property
    def _temperature_losses(self) -> tuple[float, float]:
        """The least and the greatest loss over the temperature's interval."""
        exponents = self._temperature.low, self._temperature.high
        losses = [self._compute_risk(replace(self.calibration, exponent=exponent)).loss for exponent in exponents]
        return max(min(*losses, self.loss), 1e-3 * self.loss), max(*losses, self.loss)

    def _add_unseen_labels(self, prevalence: UnseenPrevalence) -> Calibration:
        labels, shares = prevalence.labels.tolist(), prevalence.shares
        log_odds = compute_unseen_log_odds(self._raw_probabilities, labels)
        offset = solve_unseen_offset(log_odds, self._lesson.cohort.weights + 1e-300, float(shares.sum()))
        return Calibration(self.calibration.exponent, tuple(labels), tuple((shares / shares.sum()).tolist()), offset)

    def _compute_risk(self, calibration: Calibration) -> CohortRisk:
        cohort = self._lesson.cohort
        belief = self._lesson.condition_on_labels(calibration.transform_probabilities(self._raw_probabilities))
        choices = self._fit.choose_for_cohort(belief)
        case_losses = self._compute_case_losses(belief, choices)
        return CohortRisk(belief, choices, case_losses, float(cohort.weights @ case_losses))

    def _compute_case_losses(self, belief: Floats, choices: Ints) -> Floats:
        return np.asarray(np.einsum("cl,cl->c", belief, self._get_outcome_losses(choices)))

    def _get_outcome_losses(self, choices: Ints) -> Floats:
        """Return the [case, true label] losses of `choices`."""
        return self._fit.loss_matrix[self._lesson.cohort.sample.types, :, choices]
