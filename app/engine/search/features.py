"""What is free to know about the cases, and the distance between two of them."""

import numpy as np

from app.engine.arrays import Floats, Ints

CELLS_AT_ONCE = 200_000  # keeps the intermediate arrays in the processor's cache
CLIP = 3  # standard deviations


def squash(values: Floats, sample: Floats, clip: float = CLIP) -> Floats:
    """Each value's place between 0 and 1 among the sample, on a logistic stand-in for the normal curve."""
    if len(sample) < 2 or (low := sample.min()) == (high := sample.max()):
        return np.where(np.isnan(values), np.nan, 0.5)
    scale = max(-low, high)  # squares of very large or very small numbers leave the range of a float
    sample = sample / scale
    z = (values / scale - sample.mean()) / sample.std(ddof=1)
    squashed: Floats = 1 / (1 + np.exp(-1.702 * np.clip(z, -clip, clip)))
    return squashed


class Features:
    def __init__(self, numbers: Floats, categories: Ints) -> None:
        self.numbers = numbers  # [feature, row], NaN where missing
        self.categories = categories  # [feature, row] -> a code from 0 up, or -1 where missing
        self.size = int(numbers.shape[1])
        self._with_gaps = np.flatnonzero(np.isnan(numbers).any(axis=1))
        self._squashed = np.empty(numbers.shape, dtype=np.float32)
        for feature, values in enumerate(numbers):
            self._squashed[feature] = squash(values, values[~np.isnan(values)])

    def squared_distances(self, rows: Ints, others: Ints) -> Floats:
        """[other, row] -> the mean over the features of the squared gap."""
        count = max(1, len(self.numbers) + len(self.categories))
        sums = np.empty((len(others), len(rows)))
        step = max(1, CELLS_AT_ONCE // count)
        for first in range(0, len(rows), step):
            some = rows[first : first + step]
            numbers, categories = self._squashed.take(some, axis=1), self.categories.take(some, axis=1)
            for i, other in enumerate(others):
                # A missing category differs from everything, itself included.
                levels = np.where(self.categories[:, other] < 0, -2, self.categories[:, other])
                differing = (categories != levels[:, None]).sum(axis=0, dtype=np.int32)
                sums[i, first : first + step] = self._number_gaps(numbers, self._squashed[:, other]) + differing
        return sums / count

    def _number_gaps(self, numbers: Floats, other: Floats) -> Floats:
        gaps = numbers - other[:, None]
        gaps *= gaps
        # A missing number takes the end farther from the one it is compared with; two are a whole unit apart.
        for feature in self._with_gaps:
            known = numbers[feature] if np.isnan(other[feature]) else other[feature]
            gaps[feature] = np.fmin(gaps[feature], np.fmin(np.maximum(known, 1 - known), 1) ** 2)
        summed: Floats = gaps.sum(axis=0)
        return summed
