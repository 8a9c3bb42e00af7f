"""Numbers, categories and text as columns on one scale. It is learnt from a sample of the pool, with no labels."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from app.engine.arrays import Floats, Ints
from app.engine.rule.fitted.cases import Cases
from app.engine.rule.fitted.learned.axes import principal_axes, unit
from app.engine.rule.fitted.learned.words import Words

MOST_KNOTS, MOST_LEVELS, MOST_COLUMNS = 200, 60, 1500
RANK_SHARE, CATEGORY_STEP, MISSING_STEP = 0.4, 0.7, 0.35  # where a number runs from 0 to 1
EMBEDDING_DIMENSIONS, EMBEDDING_WEIGHT = 64, 2.0


@dataclass(frozen=True, eq=False)
class Scale:
    """Partly a number's rank, which no outlier sways, and partly its value, which keeps the gaps between clusters."""

    knots: Floats
    places: Floats
    middle: float
    has_gaps: bool

    @classmethod
    def of(cls, values: Floats) -> Scale:
        known = np.sort(values[~np.isnan(values)])
        if not len(known) or known[0] == known[-1]:
            return cls(np.zeros(1), np.zeros(1), 0.0, 0 < len(known) < len(values))
        knots = np.unique(known[np.linspace(0, len(known) - 1, MOST_KNOTS).astype(int)])
        ranks = (np.searchsorted(known, knots) + np.searchsorted(known, knots, side="right")) / (2 * len(known))
        halves = known / 2  # the range of the values themselves may be too large for a float
        low, high = halves[len(known) // 100], halves[-1 - len(known) // 100]
        low, high = (low, high) if low < high else (halves[0], halves[-1])
        with np.errstate(over="ignore"):
            spread = ((knots / 2 - low) / max(high - low, 1e-300)).clip(-0.1, 1.1)
        places = RANK_SHARE * ranks + (1 - RANK_SHARE) * spread
        return cls(knots, places, float(np.interp(known[len(known) // 2], knots, places)), len(known) < len(values))

    def __call__(self, values: Floats) -> Floats:
        missing = np.isnan(values)
        places = np.where(missing, self.middle, np.interp(values, self.knots, self.places))
        return np.column_stack([places, MISSING_STEP * missing]) if self.has_gaps else places[:, None]


@dataclass(frozen=True, eq=False)
class Levels:
    """The commonest levels. One with a single case, such as an id, says nothing about another case."""

    codes: Ints
    step: float

    @classmethod
    def of(cls, values: Ints, most: int) -> Levels:
        codes, counts = np.unique(values, return_counts=True)
        if len(codes) <= 2:
            return cls(codes[-1:], CATEGORY_STEP * (len(codes) - 1))
        order = np.argsort(-counts, kind="stable")[: np.clip(np.count_nonzero(counts > 1), 1, most)]
        return cls(codes[order], CATEGORY_STEP / 2**0.5)

    def __call__(self, values: Ints) -> Floats:
        return np.asarray(self.step * (values[:, None] == self.codes))


@dataclass(frozen=True, eq=False)
class Encoding:
    numbers: tuple[Scale, ...]
    categories: tuple[Levels, ...]
    texts: tuple[Words, ...]
    embeddings: tuple[Floats, ...]  # [feature][dimension, axis]
    centre: Floats  # [column]
    stretch: Floats  # [column]; the columns' variances then add up to 1
    groups: Ints  # [column] -> its feature, counting numbers, categories, texts and embeddings in turn

    @classmethod
    def of(cls, cases: Cases) -> Encoding:
        most = int(np.clip(MOST_COLUMNS // max(1, len(cases.codes)), 3, MOST_LEVELS))
        bare = cls(
            tuple(map(Scale.of, cases.numbers)),
            tuple(Levels.of(codes, most) for codes in cases.codes),
            tuple(map(Words.of, cases.texts)),
            tuple(principal_axes(some - some.mean(axis=0), EMBEDDING_DIMENSIONS)[1] for some in cases.embeddings),
            np.zeros(0),
            np.zeros(0),
            np.zeros(0, dtype=int),
        )
        blocks = list(bare._blocks(cases))
        groups = np.repeat(np.arange(len(blocks)), [block.shape[1] for block in blocks])
        spreads, plain = np.array([block.var(axis=0).sum() for block in blocks]), bare.plain_features
        # Until answers say otherwise, the text counts for as much as all the other columns together.
        shares = np.array([1.0] * len(cases.texts) + [EMBEDDING_WEIGHT] * len(cases.embeddings))
        shares *= (spreads[:plain].sum() or 1) / max(1, shares.sum())
        weights = np.concatenate([np.ones(plain), shares / (spreads[plain:] + 1e-3)])
        stretch = np.sqrt(weights / (weights @ spreads or 1))[groups]
        return replace(bare, centre=np.hstack(blocks).mean(axis=0), stretch=stretch, groups=groups)

    @property
    def plain_features(self) -> int:
        return len(self.numbers) + len(self.categories)

    def place(self, cases: Cases) -> Floats:
        return np.asarray((np.hstack(list(self._blocks(cases))) - self.centre) * self.stretch, dtype=np.float32)

    def _blocks(self, cases: Cases) -> Iterator[Floats]:
        yield from (scale(values) for scale, values in zip(self.numbers, cases.numbers, strict=True))
        yield from (levels(codes) for levels, codes in zip(self.categories, cases.codes, strict=True))
        yield from (words(texts) for words, texts in zip(self.texts, cases.texts, strict=True))
        yield from (
            unit(some.astype(float) @ axes) for axes, some in zip(self.embeddings, cases.embeddings, strict=True)
        )
