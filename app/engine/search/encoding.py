"""Cases as points in a space where every feature has about the same reach."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
from cachetools import cached
from scipy.special import ndtri

from app.engine.arrays import Floats, Ints
from app.engine.search.features import Features

MOST_KNOTS = 128
ROWS_AT_ONCE = 4096
WIDEST_CATEGORY = 16  # columns
MOST_CELLS = 64_000_000  # above this, categories get fewer columns


@dataclass(frozen=True)
class Scores:
    """A rising map that gives a sample mean 0 and sd 1."""

    knots: Floats
    scores: Floats

    @classmethod
    def of(cls, sample: Floats, *, by_rank: bool | None = None) -> Scores:
        """By rank it gives normal scores, which no outlier sways. By default it does so if their tails are lighter."""
        knots, counts = np.unique(sample, return_counts=True)
        if len(knots) < 3:
            return cls(knots, np.array([-1.0, 1.0]) if len(knots) == 2 else np.zeros(len(knots)))
        normal = _standardised(ndtri((counts.cumsum() - counts / 2) / len(sample)), counts)
        plain = _standardised(knots / np.abs(knots).max(), counts)
        if by_rank is None:
            by_rank = bool(counts @ (normal**2) ** 2 < counts @ (plain**2) ** 2)
        scores = normal if by_rank else plain
        if len(knots) > MOST_KNOTS:
            kept = np.unique(np.searchsorted(normal, np.linspace(normal[0], normal[-1], MOST_KNOTS)))
            knots, scores = knots[kept], scores[kept]
        return cls(knots, scores)

    @property
    def low_end_step(self) -> float:
        """By how much values change for a unit of score, through the lower half. It carries the map on downwards."""
        middle = len(self.knots) // 2
        return float((self.knots[middle] - self.knots[0]) / (self.scores[middle] - self.scores[0])) if middle else 0

    def __call__(self, values: Floats) -> Floats:
        return np.asarray(np.interp(values, self.knots, self.scores))


def _standardised(values: Floats, counts: Ints) -> Floats:
    centred = values - np.average(values, weights=counts)
    return np.asarray(centred / np.sqrt(np.average(centred**2, weights=counts)))


class Encoding:
    """Learnt from one pool's features. It places the cases of any pool that has the same ones."""

    def __init__(self, features: Features) -> None:
        count = len(features.numbers) + len(features.categories)
        widest = int(np.clip(MOST_CELLS // max(1, features.size * count), 3, WIDEST_CATEGORY))
        self._numbers: list[tuple[int, Scores, bool]] = []
        for feature, values in enumerate(features.numbers):
            scores, has_gaps = Scores.of(values[~np.isnan(values)]), bool(np.isnan(values).any())
            if len(scores.knots) + has_gaps > 1:
                self._numbers.append((feature, scores, has_gaps))
        corners = ((f, _corners(codes, widest)) for f, codes in enumerate(features.categories))
        self._categories = [(feature, table) for feature, table in corners if table.shape[1]]
        widths = [1 + has_gaps for *_, has_gaps in self._numbers] + [table.shape[1] for _, table in self._categories]
        self.groups: Ints = np.repeat(np.arange(len(widths)), widths)  # [column] -> the feature that it is part of
        self.count = len(widths)
        self.points = self.place(features)

    def place(self, features: Features) -> Floats:
        """[row, column]"""
        points = np.empty((features.size, len(self.groups)), dtype=np.float32)
        for first in range(0, features.size if len(self.groups) else 0, ROWS_AT_ONCE):
            some = slice(first, first + ROWS_AT_ONCE)
            columns = self._columns(features.numbers[:, some], features.categories[:, some])
            points[some] = np.vstack(list(columns), dtype=np.float32).T
        return points

    def _columns(self, numbers: Floats, categories: Ints) -> Iterator[Floats]:
        for feature, scores, has_gaps in self._numbers:
            missing = np.isnan(numbers[feature])
            yield np.where(missing, 0, scores(numbers[feature]))
            if has_gaps:
                yield 1.5 * missing
        for feature, table in self._categories:
            yield table.T.take(categories[feature] + 1, axis=1)


def _corners(codes: Ints, widest: int) -> Floats:
    """[code + 1, column]: any two levels are about 2 apart. A level with one case says nothing about another case."""
    counts = np.append(np.bincount(codes + 1), 0)  # the last is for levels that only another pool has
    shared = np.flatnonzero(counts > (1 if np.count_nonzero(counts) > 2 else 0))
    if len(shared) < 2 and counts[shared].sum() in (0, len(codes)):
        return np.zeros((len(counts), 0), dtype=np.float32)
    table = np.zeros((len(counts), min(len(shared), widest)))
    if np.count_nonzero(counts) == 2:
        table = 2 * np.eye(len(counts))[:, shared[:1]]
    elif len(shared) <= widest:
        table[shared, np.arange(len(shared))] = np.sqrt(2)
    else:
        directions = np.random.default_rng(len(shared)).normal(size=(len(shared), widest))
        table[shared] = np.sqrt(2) * directions / np.linalg.norm(directions, axis=1, keepdims=True)
    return np.where(counts[:, None], table - np.average(table, axis=0, weights=counts), 0).astype(np.float32)


@cached(WeakKeyDictionary(), key=lambda features: features, condition=threading.Condition())
def encoding_of(features: Features) -> Encoding:
    return Encoding(features)
