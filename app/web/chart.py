"""Axes and lines, for templates to draw as SVG."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Self, SupportsFloat

LEFT, RIGHT, TOP = 56, 468, 10  # of the plot, in a view that is 480 wide
BELOW = 46  # the room for the ticks and the title


@dataclass(frozen=True)
class Axis:
    ticks: list[float]
    start: float
    end: float

    @classmethod
    def over(cls, values: Iterable[SupportsFloat], start: float, end: float, *, whole: bool = False) -> Self:
        """With up to six round steps that cover the values."""
        low, high = min(found := list(map(float, values))), max(found)
        width = high - low if high - low > 1e-9 * abs(high) else abs(high) or 1
        unit = 10 ** math.floor(math.log10(width / 5))
        step = max(next(unit * times for times in (1, 2, 5, 10) if unit * times >= width / 5), whole)
        first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
        if first == last:
            first, last = (first - 1, last) if first else (0, 1)
        return cls([step * count for count in range(first, last + 1)], start, end)

    def __call__(self, value: SupportsFloat) -> float:
        share = (float(value) - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return round(self.start + share * (self.end - self.start), 1)


@dataclass(frozen=True)
class Frame:
    across: Axis
    down: Axis

    @classmethod
    def around(
        cls, xs: Iterable[SupportsFloat], ys: Iterable[SupportsFloat], height: int = 220, *, whole: bool = False
    ) -> Self:
        return cls(Axis.over(xs, LEFT, RIGHT, whole=whole), Axis.over(ys, height - BELOW, TOP))

    @classmethod
    def over_time(cls, seconds: Sequence[float], ys: Iterable[SupportsFloat], height: int = 190) -> Self:
        first, last = min(seconds), max(*seconds, min(seconds) + 120)
        return cls(Axis([first, (first + last) / 2, last], LEFT, RIGHT), Axis.over(ys, height - BELOW, TOP))

    @property
    def height(self) -> float:
        return self.down.start + BELOW

    def line(self, xs: Iterable[SupportsFloat], ys: Iterable[SupportsFloat], *, in_steps: bool = False) -> str:
        (x, y), *rest = zip(map(self.across, xs), map(self.down, ys), strict=True)
        return f"M{x} {y}" + "".join(f"H{x}V{y}" if in_steps else f"L{x} {y}" for x, y in rest)


def name_tick(value: float, axis: Axis) -> str:
    """Short enough for the margin."""
    largest = max(map(abs, axis.ticks))
    size, suffix = (
        (1e9, "bn") if largest >= 1e9 else (1e6, "M") if largest >= 1e6 else (1e3, "k") if largest >= 1e5 else (1, "")
    )
    return f"{value / size:,.6g}{suffix}" if value else "0"


def name_time(seconds: float, axis: Axis) -> str:
    days = (axis.ticks[-1] - axis.ticks[0]) / 86400
    moment = datetime.fromtimestamp(seconds, UTC)
    return f"{moment.day} {moment:%b %H:%M}" if days < 4 else f"{moment.day} {moment:%b %Y}"
