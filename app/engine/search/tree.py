"""A small regression tree on distance to heaven, grown from the measured rows alone."""

from dataclasses import dataclass, field

import numpy as np

from app.engine.arrays import Flags, Floats, Ints
from app.engine.search.features import Features


@dataclass(frozen=True)
class Cut:
    """Sends a row to `yes` if its number is at most `at`, or its category is `at`."""

    is_number: bool
    feature: int
    at: float
    missing_goes_yes: bool = False

    def holds(self, features: Features, rows: Ints) -> Flags:
        if not self.is_number:
            return np.asarray(features.categories[self.feature].take(rows) == self.at)
        values = features.numbers[self.feature].take(rows)
        return np.asarray(~(values > self.at) if self.missing_goes_yes else values <= self.at)


@dataclass(frozen=True)
class Tree:
    mean: float
    rows: Ints = field(compare=False)  # those that it was grown from
    split: tuple[Cut, Tree, Tree] | None = None

    def score(self, features: Features, rows: Ints) -> Floats:
        """The mean of each row's leaf."""
        scores = np.full(len(rows), self.mean)
        if self.split:
            cut, yes, no = self.split
            holds = cut.holds(features, rows)
            for branch, side in ((yes, np.flatnonzero(holds)), (no, np.flatnonzero(~holds))):
                scores[side] = branch.score(features, rows[side])
        return scores

    def leaf_means(self) -> list[float]:
        """Each once, in ascending order."""
        return sorted({*self.split[1].leaf_means(), *self.split[2].leaf_means()}) if self.split else [self.mean]


def grow(features: Features, rows: Ints, distances: Floats, leaf: int, depth: int) -> Tree:
    mean = float(distances.mean()) if len(rows) else 0.0
    if not depth or len(rows) < 2 * leaf or distances.min() == distances.max():
        return Tree(mean, rows)
    if (cut := best_cut(features, rows, distances - mean, leaf)) is None:
        return Tree(mean, rows)
    holds = cut.holds(features, rows)
    yes, no = (grow(features, rows[side], distances[side], leaf, depth - 1) for side in (holds, ~holds))
    return Tree(mean, rows, (cut, yes, no))


def best_cut(features: Features, rows: Ints, targets: Floats, leaf: int) -> Cut | None:
    """The cut with the least size-weighted sd that leaves at least `leaf` rows on each side."""
    moments = np.stack([np.ones(len(rows)), targets, targets**2])
    found = [
        *_number_cut(features.numbers[:, rows], moments, leaf),
        *_category_cut(features.categories[:, rows], moments, leaf),
    ]
    spread, cut = min(found, key=lambda pair: pair[0], default=(np.inf, None))
    return cut if spread < np.inf else None


def _number_cut(values: Floats, moments: Floats, leaf: int) -> list[tuple[float, Cut]]:
    if not len(values):
        return []
    order = np.argsort(values, axis=1, kind="stable")  # missing values sort last
    ordered = np.take_along_axis(values, order, axis=1)
    below = moments[:, order].cumsum(axis=2)[..., :-1]
    missing = (moments @ np.isnan(values).T)[..., None]
    with_missing = 2 * below[0] >= values.shape[1] - missing[0]  # missing values follow the larger side
    spreads = _spreads(below + missing * with_missing, moments, leaf)
    spreads[~(ordered[:, :-1] < ordered[:, 1:])] = np.inf
    feature, i = np.unravel_index(spreads.argmin(), spreads.shape)
    return [(spreads[feature, i], Cut(True, int(feature), float(ordered[feature, i]), bool(with_missing[feature, i])))]


def _category_cut(codes: Ints, moments: Floats, leaf: int) -> list[tuple[float, Cut]]:
    if not len(codes):
        return []
    width = int(codes.max()) + 2
    keys, groups = np.unique(codes + 1 + width * np.arange(len(codes))[:, None], return_inverse=True)
    sums = np.stack([np.bincount(groups.ravel(), np.tile(moment, len(codes))) for moment in moments], dtype=float)
    spreads = np.where(keys % width > 0, _spreads(sums, moments, leaf), np.inf)
    feature, level = divmod(int(keys[spreads.argmin()]), width)
    return [(spreads.min(), Cut(False, feature, level - 1))]


def _spreads(yes: Floats, moments: Floats, leaf: int) -> Floats:
    """Size times sd, summed over both sides, from the count, sum and sum of squares on the `yes` side."""
    no = moments.sum(axis=1).reshape(3, *[1] * (yes.ndim - 1)) - yes
    spreads = np.zeros(yes.shape[1:])
    for count, total, squares in (yes, no):
        variance = (squares - total**2 / np.maximum(count, 1)).clip(0) / np.maximum(count - 1, 1)
        spreads += np.where(count >= leaf, count * np.sqrt(variance), np.inf)
    return spreads
