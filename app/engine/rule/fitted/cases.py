"""Cases as a fitted family is handed them, and the samples that it works on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.engine.arrays import Flags, Floats, Ints

type Points = NDArray[Any]  # [case, column], in a learner's own terms


@dataclass(frozen=True, eq=False)
class Cases:
    numbers: Floats  # [feature, case], NaN where missing
    codes: Ints  # [feature, case] -> a category's level or a candidate's label, -1 where missing
    texts: tuple[Sequence[str], ...] = ()  # [feature][case], empty where missing
    embeddings: tuple[Floats, ...] = ()  # [feature][case, dimension]

    def __len__(self) -> int:
        return int(self.numbers.shape[1])


@dataclass(frozen=True, eq=False)
class Source:
    """A pool, from which only the rows that are needed are ever read."""

    types: Ints  # [row]
    take: Callable[[Ints], Cases]


@dataclass(frozen=True, eq=False)
class Sample:
    rows: Ints  # NO_ROW where a case is not in the session's pool
    types: Ints
    points: Points

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, some: Ints | Flags) -> Sample:
        return Sample(self.rows[some], self.types[some], self.points[some])

    def __add__(self, other: Sample) -> Sample:
        return Sample(*map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True)))


@dataclass(frozen=True, eq=False)
class Cohort:
    """The receiving cases, or a sample that stands for them."""

    sample: Sample
    weights: Floats  # how many receiving cases each stands for
    is_pool: bool  # so an answer also settles the label of a receiving case
    is_whole: bool


def draw_rows(size: int, most: int) -> Ints:
    """The same rows for every session on a pool, so that they can share what is learnt from its features."""
    return np.sort(np.random.default_rng(size).choice(size, min(size, most), replace=False))
