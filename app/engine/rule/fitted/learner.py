"""What a kind of fitted family provides. Everything else in a session is the same for all kinds."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, Self

import numpy as np

from app.engine.arrays import Flags, Floats, Ints
from app.engine.rule.fitted.calibration import Calibration
from app.engine.rule.fitted.cases import Cases, Cohort, Points, Sample
from app.engine.rule.fitted.leverage import Leverage
from app.engine.rule.fitted.losses import compute_posterior
from app.engine.rule.fitted.temperature import TemperaturePrior

type Outlook = Callable[[Floats], Floats]  # more answers, free of error -> the loss expected after them


def substitute_held_out(probabilities: Floats, held_out: Floats, training_indices: Ints) -> Floats:
    """Return `probabilities` with the `held_out` row wherever `training_indices` is not -1."""
    is_in_training_set = training_indices >= 0
    probabilities = probabilities.astype(float)
    probabilities[is_in_training_set] = held_out[training_indices[is_in_training_set]]
    return probabilities


@dataclass(frozen=True, eq=False)
class Lesson:
    """All that a fit goes by."""

    taught: Sample  # each case that has a label, once
    likelihood: Floats  # [taught case, label] -> of what was said about it
    cohort: Cohort
    among_taught: Ints  # [cohort case] -> its place among the taught, or -1
    settled: Floats  # [cohort case, label] -> as `likelihood`, and even where nothing was said
    is_askable: Flags  # [cohort case] -> whether it has no answer, and no free label that is assumed correct
    group_sizes: Ints  # [cohort case] -> the number of rows that one answer about it settles
    loss: Floats  # [type, true label, prediction]
    size: int  # answers and free labels
    random_answer_count: int  # those of the answers that were drawn at random

    @cached_property
    def is_labelled(self) -> Flags:
        """[cohort case] -> whether an answer or a free label bears on it directly."""
        return np.asarray(np.ptp(self.settled, axis=1) > 0)

    def substitute_held_out(self, probabilities: Floats, held_out: Floats) -> Floats:
        """Return the cohort's `probabilities` with the `held_out` ones for its training cases."""
        return substitute_held_out(probabilities, held_out, self.among_taught)

    def condition_on_labels(self, probabilities: Floats) -> Floats:
        """Return the cohort's `probabilities` updated on each case's own answers and free label."""
        return compute_posterior(probabilities, self.settled)


class Space(Protocol):
    def place(self, cases: Cases) -> Points: ...


class Model(Protocol):
    def predict(self, points: Points, types: Ints, loss: Floats) -> tuple[Ints, Floats]:
        """Each case's prediction, and the chance of each label."""


class CalibratableModel(Model, Protocol):
    def with_calibration(self, calibration: Calibration) -> Self:
        """Return a copy whose `predict` applies `calibration`."""


class Fit(Protocol):
    """A model fitted to a lesson. Its probabilities are raw: `LossEstimate` calibrates them."""

    @property
    def model(self) -> CalibratableModel: ...
    @property
    def loss_matrix(self) -> Floats:
        """[type, true label, choice]"""

    @property
    def choices(self) -> Ints:
        """The rule's predictions for the cohort."""

    @property
    def held_out(self) -> Floats:
        """[taught case, label] -> its chance, going by the other cases."""

    def choose_for_cohort(self, belief: Floats) -> Ints:
        """Return the rule's predictions for the cohort, given the [case, label] probabilities `belief`."""

    def chances(self, sample: Sample) -> Floats: ...
    def shortlist(self, sample: Sample, rng: np.random.Generator) -> Floats:
        """A cheap guide to what each case would teach."""

    def leverage(self, sample: Sample) -> tuple[list[Leverage], Floats]:
        """A case's worth is the sum of its gains, times its factor."""

    def outlook(self, case_losses: Floats, choices_at: Callable[[int], Ints], *, can_learn: bool) -> Outlook:
        """Forecast the loss from the cohort's calibrated `case_losses`.

        `choices_at` gives the choices as they were at an earlier size. `can_learn` is false once validation has shown
        the features to be uninformative.
        """


class Learner(Protocol):
    @property
    def space(self) -> Space: ...
    @property
    def most_in_cohort(self) -> int: ...
    @property
    def most_free_labels(self) -> int: ...
    @property
    def needs_examples(self) -> bool:
        """Whether it learns each label from examples, and so cannot predict a label that has none."""

    def get_temperature_prior(self, label_count: int) -> TemperaturePrior: ...
    def fit(self, lesson: Lesson) -> Fit: ...
