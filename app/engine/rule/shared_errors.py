"""What one more answer about a type is likely to be, given the earlier ones.

On a share of the types (`shared_error`), every answer comes from the same two uniform draws. The first is how hard
the type is: an answerer errs if that exceeds their accuracy. The second picks the wrong label. So a repeat gives the
same answer, and a better answerer errs only where a worse one does. On the other types, answers are independent.
Either way each answerer keeps their stated confusion matrix.
"""

from collections.abc import Mapping

import numpy as np

from app.engine.arrays import Floats
from app.engine.rule.problem import RuleProblem

type Tally = Mapping[tuple[int, int], int]  # (query, label) -> how often, all about one type


def likelihood_after(problem: RuleProblem, earlier: Tally, query: int) -> Floats:
    """[true label, answer]. A true label that the earlier answers rule out keeps the answerer's own row."""
    own = problem.answerer_of(query).likelihood
    if not earlier or not problem.shares_errors:
        return own
    labels = len(problem.labels)
    low, high, log_apart = np.zeros((2, labels)), np.ones((2, labels)), np.zeros(labels)
    with np.errstate(divide="ignore", invalid="ignore"):
        for (asked, label), times in earlier.items():
            likelihood = problem.answerer_of(asked).likelihood
            starts, ends = _draws_behind(likelihood)
            low, high = np.maximum(low, starts[:, :, label]), np.minimum(high, ends[:, :, label])
            log_apart += times * np.log(likelihood[:, label])
        together = (high - low).clip(0).prod(axis=0)
        starts, ends = _draws_behind(own)
        overlap = (np.minimum(high[:, :, None], ends) - np.maximum(low[:, :, None], starts)).clip(0).prod(axis=0)
        log_together = np.log(problem.shared_error * together)
        weight = np.exp(log_together - np.logaddexp(log_together, np.log(1 - problem.shared_error) + log_apart))
        mixed = (weight / together)[:, None] * overlap + (1 - weight)[:, None] * own
    return np.where(together[:, None] > 0, mixed, own)


def _draws_behind(likelihood: Floats) -> tuple[Floats, Floats]:
    """[draw, true label, answer] -> where the range of the draw that gives that answer starts, and where it ends."""
    right = np.eye(len(likelihood), dtype=bool)
    accuracy, wrong = likelihood.diagonal()[:, None], np.where(right, 0, likelihood)
    shares = wrong / np.maximum(wrong.sum(axis=1, keepdims=True), 1e-300)
    reached = shares.cumsum(axis=1)
    starts = [np.where(right, 0, accuracy), np.where(right, 0, reached - shares)]
    ends = [np.where(right, accuracy, 1), np.where(right, 1, reached)]
    # Edges that ought to meet must, or an impossible answer would keep a sliver of a chance.
    return np.round(starts, 13), np.round(ends, 13)
