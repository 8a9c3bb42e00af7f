"""How often each person is right, from the cases that several have labelled.

Expectation–maximisation on the one-coin form of Dawid and Skene's model (1979).
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import softmax

from app.engine.arrays import Floats, Ints

STATED_WEIGHT = 4  # the stated chance of error counts as much as this many overlaps
ROUNDS = 25


@dataclass(frozen=True)
class Reliability:
    """Its arrays go by person."""

    overlaps: Ints
    right: Floats  # expected, of the overlaps
    estimate: Floats


def estimate_reliability(cases: Ints, people: Ints, said: Ints, stated: Floats, labels: int) -> Reliability:
    """The first three go by answer. `stated` is [person] -> the chance of being right that the premises give."""
    _, first = np.unique(cases * len(stated) + people, return_index=True)
    shared = first[np.bincount(cases[first])[cases[first]] > 1]
    cases, people, said = np.unique(cases[shared], return_inverse=True)[1], people[shared], said[shared]
    overlaps = np.bincount(people, minlength=len(stated))
    right: Any = np.zeros(len(stated))
    estimate, base_rates = np.where(overlaps, np.minimum(stated, 0.85), stated), np.zeros(labels)
    for _ in range(ROUNDS if len(shared) else 0):
        sure = estimate.clip(1e-9, 1 - 1e-12)
        votes = np.log(sure * (labels - 1) / (1 - sure))[people]
        scores = np.bincount(cases * labels + said, votes, (cases.max() + 1) * labels).reshape(-1, labels)
        truth = softmax(scores + base_rates, axis=1)
        right, base_rates = np.bincount(people, truth[cases, said], len(stated)), np.log(truth.sum(axis=0) + 5)
        estimate = (right + STATED_WEIGHT * stated) / (overlaps + STATED_WEIGHT)
    return Reliability(overlaps, right, estimate)
