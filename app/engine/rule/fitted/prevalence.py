"""The share of cases that belongs to labels with few examples or none.

Label shares have a symmetric Dirichlet prior. Its concentration comes from how evenly the cases divide among the
labels that have examples. An unseen label's share is then about gamma distributed, and falls with every miss.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from app.engine.arrays import Floats, Ints
from app.engine.rule.fitted.calibration import MIN_PROBABILITY, scale_temperature
from app.engine.rule.fitted.problem import FittedProblem
from app.engine.rule.fitted.temperature import LOG_EXPONENTS
from app.engine.seam import Answer

JEFFREYS_CONCENTRATION = 0.5
MAX_ADDED_CONCENTRATION = 2  # a label that was added later may be rare, however even the others are
# Among three or more labels, selected cases reveal a new label this many times as often as random ones.
DISCOVERY_LIFT = 1.5
# Free labels and observations are not a random sample: users often supply examples of one label only.
MAX_UNBOUGHT_MISSES = 10
MAX_RARE_EXAMPLES, MIN_WAITING_TIME, RARITY_SAMPLE_SIZE, RARITY_WEIGHT = 10, 8, 500, 2


@dataclass(frozen=True, eq=False)
class UnseenPrevalence:
    """The gamma posterior of each unseen label's share."""

    labels: Ints
    concentration: float  # the shape
    rates: Floats  # [unseen label]
    lift: float

    @property
    def shares(self) -> Floats:
        return self.concentration / self.rates


def estimate_prevalence(
    problem: FittedProblem, answers: Sequence[Answer], unseen_labels: Ints, probabilities: Floats
) -> UnseenPrevalence:
    """Estimate the shares of `unseen_labels`. `probabilities` are the model's raw ones for the receiving cases."""
    seen_probabilities = np.delete(probabilities, unseen_labels, axis=1)
    seen_count = seen_probabilities.shape[1]
    concentration, lift = JEFFREYS_CONCENTRATION, 1.0
    if seen_count > 1:
        sizes = np.bincount(seen_probabilities.argmax(axis=1), minlength=seen_count) + 1
        squared_variation = float(sizes.var() / sizes.mean() ** 2)
        concentration, lift = seen_count / (1 + seen_count * squared_variation / 2), DISCOVERY_LIFT
    if problem.is_added_label(int(unseen_labels.max())):
        concentration = min(concentration, MAX_ADDED_CONCENTRATION)
    misses = _count_misses(problem, answers, unseen_labels)
    return UnseenPrevalence(unseen_labels, concentration, len(problem.labels) * concentration + lift * misses, lift)


def compute_rarity_log_likelihood(
    problem: FittedProblem, answers: Sequence[Answer], example_counts: Ints, probabilities: Floats
) -> Floats:
    """Return, at `LOG_EXPONENTS`, the log likelihood of how long it took to find a case of a minority label.

    With few minority examples a model cannot tell how many it misses, and the waiting time is the best evidence.
    """
    majority_label = problem.labels[example_counts.argmax()]
    labels = [answer.label for answer in answers if answer.bought and answer.label is not None]
    waiting_time = next((index for index, label in enumerate(labels) if label != majority_label), len(labels))
    found_count = len(labels) - labels.count(majority_label)
    # Selected cases have a minority label at least as often as random ones, so a longer mean wait is evidence too.
    waiting_time = max(waiting_time, len(labels) // max(found_count, 1))
    if not 0 < example_counts.sum() - example_counts.max() <= MAX_RARE_EXAMPLES or waiting_time < MIN_WAITING_TIME:
        return np.zeros(len(LOG_EXPONENTS))
    is_seen = example_counts > 0
    sample = np.maximum(probabilities[:: 1 + len(probabilities) // RARITY_SAMPLE_SIZE, is_seen], MIN_PROBABILITY)
    scaled = scale_temperature(sample, np.exp(LOG_EXPONENTS)[:, None, None])
    minority_shares = (1 - scaled[:, :, example_counts[is_seen].argmax()].mean(axis=1)).clip(1e-9)
    return np.asarray(
        RARITY_WEIGHT * ((min(found_count, 1) + 0.5) * np.log(minority_shares) - waiting_time * minority_shares)
    )


def _count_misses(problem: FittedProblem, answers: Sequence[Answer], unseen_labels: Ints) -> Floats:
    """Count the answers that could have had each label. For an added label, a ticket proves that it was offered."""
    labelled = [answer for answer in answers if answer.label is not None]
    bought_count = sum(answer.bought for answer in labelled)
    unbought_count = len(problem.survey.free) + len(labelled) - bought_count
    offered_label_counts = np.array([len(answer.ticket) for answer in labelled if answer.ticket], dtype=int)
    return np.where(
        unseen_labels < problem.original_label_count,
        bought_count + min(unbought_count, MAX_UNBOUGHT_MISSES),
        (offered_label_counts > unseen_labels[:, None]).sum(axis=1),
    ).astype(float)
