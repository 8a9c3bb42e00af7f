"""What makes one row better than another, and what the answers so far say about that."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from app.engine.arrays import Flags, Floats, Ints
from app.engine.seam import Answer
from app.engine.search.features import CLIP, squash


@dataclass(frozen=True)
class Goal:
    """With no direction, the nearer its target the better. With one, the target is the level that suffices."""

    name: str
    direction: Literal["min", "max"] | None = None
    target: float | None = None
    tolerance: float = 0
    weight: float = 1
    at_least: float | None = None
    at_most: float | None = None
    worth: float | None = None  # of an improvement by one unit, in the budget's unit

    def loss(self, values: Floats) -> Floats:
        """Smaller is better."""
        if self.direction is None:
            return np.asarray(np.abs(values - (self.target or 0)))
        return values if self.direction == "min" else -values

    @property
    def enough(self) -> float | None:
        """The loss at which the target is reached."""
        if self.target is None:
            return None
        # 7.1 is within 0.1 of 7, whatever their floats say.
        rounding = 4 * float(np.spacing(abs(self.target) + self.tolerance))
        return float(self.loss(np.array(self.target))) + self.tolerance + rounding

    @property
    def limits(self) -> tuple[float, float]:
        return -np.inf if self.at_least is None else self.at_least, np.inf if self.at_most is None else self.at_most


type Goals = tuple[Goal, ...]


def distances_to_heaven(goals: Goals, values: Floats, sample: Floats, clip: float = CLIP) -> Floats:
    """Of `values[..., goal]`, each goal scaled by `sample[row, goal]`. Heaven is every goal at its best or target."""
    squares = np.zeros(values.shape[:-1])
    for i, goal in enumerate(goals):
        losses = goal.loss(sample[:, i])
        gaps = squash(goal.loss(values[..., i]), losses, clip)
        if goal.enough is not None:
            gaps = np.maximum(gaps - squash(np.array(goal.enough), losses, clip), 0)
        squares += goal.weight * gaps**2
    return np.sqrt(squares / sum(goal.weight for goal in goals))


@dataclass(frozen=True)
class Measured:
    """The rows that have a value for every goal. Goals are scaled by these and nothing else."""

    goals: Goals
    rows: Ints
    values: Floats  # [measured row, goal]
    scale: Floats | None = None  # other rows' values to scale by, where `values` are summaries of those

    @cached_property
    def distances(self) -> Floats:
        return distances_to_heaven(self.goals, self.values, self.values if self.scale is None else self.scale)

    @cached_property
    def excess(self) -> Floats:
        """How far outside the limits each row is, from 0 up to 1."""
        low, high = np.array([goal.limits for goal in self.goals]).T
        outside = np.maximum(low - self.values, self.values - high).clip(0)
        shares: Floats = outside / np.maximum(outside.max(axis=0, initial=0), np.finfo(float).tiny)
        return np.asarray(shares.max(axis=1))

    @cached_property
    def within_limits(self) -> Flags:
        return np.asarray(self.excess == 0)

    @cached_property
    def badness(self) -> Floats:
        """The distance to heaven, raised above that of every row within the limits if the row is outside them."""
        return np.where(self.within_limits, self.distances, self.distances + 1 + self.excess)

    @cached_property
    def losses(self) -> Floats:
        """[goal that has a weight, measured row]"""
        return np.array([goal.loss(self.values[:, i]) for i, goal in enumerate(self.goals) if goal.weight])

    @cached_property
    def on_target(self) -> Flags:
        enough = [-np.inf if goal.enough is None else goal.enough for goal in self.goals if goal.weight]
        return np.asarray((enough >= self.losses.T).all(axis=1))

    @cached_property
    def best_first(self) -> Ints:
        """Positions. Scaling clips extreme values to one level, so ties go to the better raw values."""
        return np.lexsort((*self.losses[::-1], ~self.on_target, self.badness))

    def named_values(self, position: int) -> dict[str, float]:
        return {goal.name: value for goal, value in zip(self.goals, self.values[position].tolist(), strict=True)}


def tally(goals: Goals, answers: Iterable[Answer]) -> tuple[Ints, Floats]:
    """The rows that have any value, and [row, goal]: the mean of its replicates, or NaN where there is none."""
    places: dict[int, int] = {}
    valued = [answer for answer in answers if answer.values]
    place = np.array([places.setdefault(answer.row, len(places)) for answer in valued], dtype=np.intp)
    given = np.array([[answer.values.get(goal.name, np.nan) for goal in goals] for answer in valued])
    given = given.reshape(len(valued), len(goals))
    sums, counts = np.zeros((2, len(places), len(goals)))
    np.add.at(sums, place, np.nan_to_num(given))
    np.add.at(counts, place, ~np.isnan(given))
    return np.array(list(places), dtype=np.intp), sums / np.where(counts, counts, np.nan)


def measure(goals: Goals, answers: Iterable[Answer]) -> Measured:
    rows, values = tally(goals, answers)
    complete = ~np.isnan(values).any(axis=1)
    return Measured(goals, rows[complete], values[complete])
