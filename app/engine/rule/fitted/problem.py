"""The premises of a rule session on a fitted family."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from app.engine.arrays import Floats, Ints
from app.engine.recalling import ByAnswers
from app.engine.rule.fitted.cases import Cases
from app.engine.rule.fitted.survey import Survey
from app.engine.rule.premises import Premises, even_noise
from app.engine.seam import Plain

LEAST_CHANCE = 1e-60  # so that answers which the premises call impossible together still leave a belief


@dataclass(frozen=True, eq=False, kw_only=True)
class FittedProblem(Premises):
    survey: Survey
    read_arrivals: Callable[[Sequence[Plain]], Cases]
    overlap: float = 0.0  # the share of queries that go to a second person
    label_error: float | None = None  # of the free labels; None is that of the session's own answerer
    added_label_count: int = 0  # the number of trailing `labels` that were added after the start
    fits: ByAnswers[Any] = field(default_factory=lambda: ByAnswers(3), init=False, repr=False)
    choices: ByAnswers[Ints] = field(default_factory=lambda: ByAnswers(40), init=False, repr=False)

    @cached_property
    def free_likelihood(self) -> Floats:
        """[true label, free label] -> its probability."""
        if self.label_error is None:
            return self.answerers[0].likelihood
        return even_noise(len(self.labels), self.label_error)

    @cached_property
    def free_labels_may_err(self) -> bool:
        return len(self.survey.free) > 0 and bool((self.free_likelihood.diagonal() < 1).any())

    @property
    def original_label_count(self) -> int:
        return len(self.labels) - self.added_label_count

    def is_added_label(self, label: int) -> bool:
        return label >= self.original_label_count

    def get_free_likelihoods(self, free_labels: Ints) -> Floats:
        """Return the [case, true label] likelihood of each of `free_labels`, or 1 where that is -1."""
        likelihoods = np.vstack([np.maximum(self.free_likelihood.T, LEAST_CHANCE), np.ones(len(self.labels))])
        return np.asarray(likelihoods[free_labels])
