"""The cases that an audit speaks for, in strata of similar confidence."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import expit

from app.engine.arrays import Floats, Ints

NO_PREDICTION, SET_ASIDE = -1, -2
EDGES = expit(np.r_[np.arange(-3, 5, 0.5), 5:11])
WORTH_SPLITTING = 0.9  # of the standard error that one stratum gives


@dataclass(frozen=True, eq=False)
class Population:
    predicted: Ints  # [row] -> a label, or why the row is left out
    strata: Ints  # [row]; -1 where it is left out
    confidence: Floats  # [stratum] -> the mean, or NaN if there is none
    types: Ints  # [row]
    loss: Floats  # [type, true label, predicted label]

    @cached_property
    def sizes(self) -> Ints:
        return np.bincount(self.strata[self.strata >= 0])

    @cached_property
    def size(self) -> int:
        return int(self.sizes.sum())

    @cached_property
    def of_label(self) -> Ints:
        """[label] -> the cases that it is predicted for."""
        return np.bincount(self.predicted[self.predicted >= 0], minlength=self.loss.shape[1])

    def pick(self, stratum: int, rank: int, taken: Ints) -> int:
        """The row with that rank among those of the stratum that are not taken."""
        members = self._members[stratum]
        gone = np.searchsorted(members, np.sort(taken[self.strata[taken] == stratum]))
        return int(members[rank + np.searchsorted(gone - np.arange(len(gone)), rank, side="right")])

    def halved(self) -> Population:
        """With two strata, cut where the confidences promise the least variance, or with one if no cut helps."""
        said = np.nan_to_num(self.confidence, nan=0.5).clip(0.02, 0.98)

        def spread(upper: Ints) -> float:
            sizes, rights = np.bincount(upper, self.sizes), np.bincount(upper, self.sizes * said)
            return float(np.sqrt(rights * (sizes - rights)).sum())

        cuts = [(said >= edge).astype(int) for edge in np.unique(said)]
        best = min(cuts, key=spread)
        upper = best if spread(best) < WORTH_SPLITTING * spread(cuts[0]) else np.zeros_like(best)
        strata = np.where(self.strata < 0, -1, upper[self.strata]).astype(np.int8)
        confidence = np.bincount(upper, self.sizes * said) / np.bincount(upper, self.sizes)
        return self if len(said) == 1 else replace(self, strata=strata, confidence=confidence)

    @cached_property
    def _members(self) -> list[Ints]:
        by_stratum = np.argsort(self.strata, kind="stable")[-self.size :]
        return np.split(by_stratum, self.sizes.cumsum()[:-1])


def stratify(predicted: Ints, confidence: Floats | None, types: Ints, loss: Floats) -> Population:
    """`confidence` is [row] -> the chance claimed for its prediction, or NaN."""
    inside = predicted >= 0
    said = np.full(inside.sum(), np.nan) if confidence is None else confidence[inside]
    bins = np.where(np.isnan(said), 0, 1 + np.searchsorted(EDGES, said))
    within = (np.bincount(bins) > 0).cumsum()[bins] - 1
    strata = np.full(len(predicted), -1, dtype=np.int8)
    strata[inside] = within
    return Population(predicted, strata, np.bincount(within, said) / np.bincount(within), types, loss)
