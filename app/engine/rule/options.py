"""What planners return."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

# Sums of floats that ought to be equal differ in their last digits. Costs within this ratio are a tie.
TIE = 1 + 1e-11
# A loss above the required level counts this many times over, so no saving on prices makes up for it.
SHORTFALL_WEIGHT = 1e6

type Round = tuple[int, ...]  # queries that go out together, sorted


def joined(ask: Round, query: int) -> Round:
    return tuple(sorted((*ask, query)))


@dataclass(frozen=True, slots=True)
class Option:
    """A way to go on. Asking nothing is stopping."""

    ask: Round
    total: float  # expected prices plus final loss
    score: float  # what planners minimise: the total, with a loss above the required level weighing far more


@dataclass(frozen=True)
class Options:
    ranked: list[Option]  # best first
    lower_bound: float  # proved, on the best score of this way of asking

    @property
    def best(self) -> Option:
        return self.ranked[0]

    @property
    def exact(self) -> bool:
        return self.best.score <= self.lower_bound * TIE


def rank(options: Sequence[Option]) -> list[Option]:
    """Best first. Of those that tie for best, the one listed first leads."""
    least = min(option.score for option in options) * TIE
    return sorted(options, key=lambda option: max(option.score, least))


@dataclass(frozen=True)
class Plan:
    total: float
    lower_bound: float
    exact: bool


class Step(NamedTuple):
    """One round of a policy. A policy is a list of these, the first round first."""

    ask: Round
    total: float
    score: float
    after: dict[str, int]  # a branch's name -> the place of the next step. The branches that stop are left out.


type Policy = list[Step]
