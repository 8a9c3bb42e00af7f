"""What an audit is asked for."""

from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from app.engine.arrays import Ints
from app.engine.audit.calibration import Calibration
from app.engine.audit.population import Population

type Verdict = Literal["met", "not_met", "unresolved"]


class Interval(NamedTuple):
    estimate: float | None
    low: float
    high: float


@dataclass(frozen=True, eq=False)
class AuditProblem:
    population: Population
    labels: tuple[str, ...]
    level: float = 0.95
    half_width: float | None = None
    required: float | None = None  # accuracy
    expected: float | None = None  # accuracy; only a guess to plan by
    together: bool = False  # whether all the intervals must hold at once
    sample_size: int | None = None  # in a fixed design
    prices: tuple[Decimal, ...] = (Decimal(1),)  # [type]

    @cached_property
    def calibration(self) -> Calibration:
        return Calibration(self.population.confidence, self.population.sizes, self.expected)

    @cached_property
    def label_numbers(self) -> dict[str | None, int]:
        return {label: number for number, label in enumerate(self.labels)}

    @cached_property
    def highest_price(self) -> Decimal:
        return max(self.prices[type_] for type_ in np.flatnonzero(self._of_type))

    @cached_property
    def mean_price(self) -> float:
        return float(np.average(np.array(self.prices, dtype=float), weights=self._of_type))

    @property
    def tail(self) -> float:
        """The chance that one end of the accuracy's interval may be wrong."""
        return (1 - self.level) / (4 if self.together else 2)

    def judge(self, accuracy: Interval | None) -> Verdict | None:
        if self.required is None:
            return None
        if accuracy is None or accuracy.low < self.required <= accuracy.high:
            return "unresolved"
        return "met" if accuracy.low >= self.required else "not_met"

    def is_settled(self, accuracy: Interval) -> bool:
        is_narrow = self.half_width is not None and accuracy.high - accuracy.low <= 2 * self.half_width + 1e-12
        return is_narrow or self.judge(accuracy) in ("met", "not_met")

    @cached_property
    def _of_type(self) -> Ints:
        population = self.population
        return np.bincount(population.types[population.strata >= 0], minlength=len(self.prices))
