"""Asking about a case again: to settle an answer that is in doubt, or to see how far two people agree."""

from collections.abc import Collection, Sequence

import numpy as np

from app.engine.arrays import Floats, Ints
from app.engine.rule.fitted.losses import compute_posterior, expect
from app.engine.rule.fitted.problem import FittedProblem
from app.engine.rule.fitted.standing import Standing
from app.engine.seam import NO_ROW, Answer, Request

OVERLAP = "overlap"  # the phase of a query that only someone new to its case may take
IN_DOUBT = 0.3  # the chance that the likeliest label is wrong, which is about that of a case worth asking about
MOST_OPINIONS = 5


def find_in_doubt(problem: FittedProblem, standing: Standing, busy: Collection[int], prices: Floats) -> Ints:
    """Return the labelled rows that are worth another answer, most doubtful first.

    These are repeats, if answers err independently, and free labels that may be wrong. `prices` is by type.
    """
    has_repeats = not (problem.shared_error or problem.error_free)
    if problem.stream or not (has_repeats or problem.free_labels_may_err):
        return np.zeros(0, dtype=int)
    evidence, taught = standing.evidence, standing.evidence.taught
    priors = standing.estimate.calibration.transform_probabilities(standing.fit.held_out)
    belief = compute_posterior(priors, evidence.likelihood)
    doubt = 1 - belief.max(axis=1)
    is_selected = has_repeats & (doubt > IN_DOUBT) & (np.bincount(evidence.cases) < MOST_OPINIONS)
    if problem.free_labels_may_err:
        is_unanswered = np.bincount(evidence.cases[len(evidence.free_rows) :], minlength=len(doubt)) == 0
        losses = expect(belief, taught.types, problem.loss).min(axis=1) * evidence.grouping.sizes[taught.rows]
        repays_price = standing.lesson.cohort.is_pool & (losses > prices[taught.types])
        is_selected |= is_unanswered & (repays_price | (doubt > IN_DOUBT))
        doubt = losses
    is_selected &= ~np.isin(taught.rows, evidence.grouping.representatives[list(busy)])
    return np.asarray(taught.rows[is_selected][np.argsort(-doubt[is_selected], kind="stable")])


def find_overlaps(
    problem: FittedProblem, answers: Sequence[Answer], pending: Sequence[Request], new: int, rng: np.random.Generator
) -> Ints:
    """Random rows that have one answer, to go out with so many new ones, as far as the overlap share allows."""
    if not problem.overlap:
        return np.zeros(0, dtype=int)
    bought = [answer for answer in answers if answer.bought and answer.row != NO_ROW]
    rows, times = np.unique([*(one.row for one in bought), *(one.row for one in pending)], return_counts=True)
    due = int((len(rows) + new - 1) * problem.overlap / (1 - problem.overlap) + 1e-9) - (times.sum() - len(rows))
    once = np.intersect1d(rows[times == 1], [answer.row for answer in bought if answer.label is not None])
    return rng.permutation(once.astype(int))[: max(0, min(new, due))]
