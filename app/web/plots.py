"""The geometry of a rehearsal's plots, for templates to draw as SVG."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from contourpy import contour_generator

from app.services.rehearsals.standings import Pair, Standing, Sweep
from app.web.chart import BELOW, LEFT, RIGHT, TOP, Axis, Frame

BOTTOM = 276 - BELOW
CONTOURS = (75, 85, 95)
PALE, DEEP = np.array([247, 252, 250]), np.array([45, 190, 170])  # dark text reads well on both
PALEST_WIN = 50


def strip_axis(standings: Sequence[Standing], figure: str) -> Axis:
    """In percent of the width."""
    values = (run.figures[figure] for standing in standings for run in standing.runs)
    return Axis.over(values, 3, 97, whole=figure == "requests")


@dataclass(frozen=True)
class Curve:
    strategy: str
    mean: str
    band: str  # between the quartiles
    stops: list[tuple[float, float]]


def curves(standings: Sequence[Standing], figure: str) -> tuple[Frame, list[Curve]]:
    marks = [mark for standing in standings for mark in standing.curve]
    ends = [run.figures for standing in standings for run in standing.runs]
    across = Axis.over([0, *(end["requests"] for end in ends)], LEFT, RIGHT, whole=True)
    spreads = [mark.figures[figure] for mark in marks]
    heights = [value for spread in spreads for value in (spread.low, spread.mean, spread.high)]
    down = Axis.over([*heights, *(end[figure] for end in ends), 100 if figure == "win" else 0], BOTTOM, TOP)

    def line(standing: Standing, part: str) -> list[str]:
        return [f"{across(mark.requests)},{down(getattr(mark.figures[figure], part))}" for mark in standing.curve]

    def draw(standing: Standing) -> Curve:
        band = [*line(standing, "low"), *reversed(line(standing, "high"))]
        stops = {(across(run.figures["requests"]), down(run.figures[figure])) for run in standing.runs}
        return Curve(standing.strategy, " ".join(line(standing, "mean")), " ".join(band), sorted(stops))

    return Frame(across, down), [draw(standing) for standing in standings]


@dataclass(frozen=True)
class HeatMap:
    width: float  # of a cell
    height: float
    checks: dict[int, float]  # each with the middle of its cells
    budgets: dict[int, float]
    cells: list[tuple[Pair, str]]  # with its colour
    contours: dict[int, str]


def heat_map(sweep: Sweep) -> HeatMap:
    budgets, checks = (sorted({getattr(pair, name) for pair in sweep.pairs}) for name in ("budget", "check"))
    width, height = (RIGHT - LEFT) / len(checks), (BOTTOM - TOP) / len(budgets)
    xs, ys = LEFT + width * (np.arange(len(checks)) + 0.5), BOTTOM - height * (np.arange(len(budgets)) + 0.5)
    wins = np.reshape([pair.win.mean for pair in sweep.pairs], (len(budgets), len(checks)))
    # The outer cells are carried on to the frame, so that contours reach it.
    finder = contour_generator([LEFT, *xs, RIGHT], [BOTTOM, *ys, TOP], np.pad(wins, 1, mode="edge"))

    def path(level: int) -> str:
        lines = (np.asarray(line).round(1) for line in finder.lines(level))
        return "".join("M" + " ".join(f"{x},{y}" for x, y in line) for line in lines)

    return HeatMap(
        width,
        height,
        dict(zip(checks, xs.tolist(), strict=True)),
        dict(zip(budgets, ys.tolist(), strict=True)),
        [(pair, _colour(pair.win.mean)) for pair in sweep.pairs],
        {level: path(level) for level in CONTOURS},
    )


def _colour(win: float) -> str:
    depth = max(0, (win - PALEST_WIN) / (100 - PALEST_WIN)) ** 2
    return "#" + bytes(np.rint(PALE + depth * (DEEP - PALE)).astype(np.uint8)).hex()
