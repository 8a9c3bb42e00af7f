"""From a rehearsal's runs to its result: each strategy's rank, the spread of its figures, and the sweep."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Annotated, Self

import numpy as np
from pydantic import Field

from app.engine.arrays import Floats
from app.engine.rehearsal.buying import Figures, Trial, marks_below
from app.engine.rehearsal.ranking import rank
from app.money import PLACES
from app.services.fields import View
from app.services.rehearsals.settings import RehearsalSpec, SweepSpec

SCORES = {"search": "win", "rule": "total", "audit": "requests"}
USUAL_WIN = 85.0

Win = Annotated[float, Field(ge=-100, le=100)]


class Spread(View):
    mean: float
    least: float
    low: float  # the lower quartile
    median: float
    high: float
    most: float

    @classmethod
    def of(cls, values: Sequence[float] | Floats) -> Self:
        found = [np.mean(values), *np.percentile(values, [0, 25, 50, 75, 100])]
        return cls(**dict(zip(cls.model_fields, map(float, found), strict=True)))


class Run(View):
    seed: int
    stop: str
    figures: Figures
    recall: Figures  # of a rule, by label


class Mark(View):
    requests: int
    figures: dict[str, Spread]


class Pair(View):
    budget: int
    check: int
    win: Spread
    reaching: float  # the share of runs with the wanted win
    affordable: bool  # within the rehearsal's `money`


class Sweep(View):
    pairs: list[Pair]  # by budget, then by checks
    cheapest: Pair | None

    @property
    def has_unaffordable_pairs(self) -> bool:
        return not all(pair.affordable for pair in self.pairs)


class Standing(View):
    strategy: str
    rank: int
    figures: dict[str, Spread]
    recall: dict[str, Spread]  # of a rule, by label, over the runs in which the label has a case
    stops: dict[str, int]
    curve: list[Mark]
    sweep: Sweep | None
    runs: list[Run]


class Result(View):
    score: str  # the figure that strategies are ranked by
    seeds: int
    win: float | None  # that the sweep's cheapest pairs reach
    standings: list[Standing]  # best first


def summarise(spec: RehearsalSpec, done: Mapping[str, Mapping[int, Trial]], win: float) -> Result | None:
    """Of the seeds that every strategy has finished, since the runs that finish first are no fair sample."""
    seeds = range(spec.seed, spec.seed + spec.runs)
    lacking = (seed for seed in seeds if any(seed not in done.get(name, ()) for name in spec.strategies or ()))
    if not (seeds := range(spec.seed, next(lacking, seeds.stop))):
        return None
    trials = {name: [done[name][seed] for seed in seeds] for name in spec.strategies or ()}
    score = SCORES[spec.session.purpose]
    all_figures = [trial.figures for strategy_trials in trials.values() for trial in strategy_trials]
    max_requests = max((figures["requests"] for figures in all_figures if figures.get("reached")), default=0)
    ranks = rank(
        {
            name: np.array([_compute_cost(trial.figures, score, max_requests) for trial in strategy_trials])
            for name, strategy_trials in trials.items()
        }
    )
    standings = [
        Standing(
            strategy=name,
            rank=place,
            figures=_spreads([trial.figures for trial in trials[name]]),
            recall=_spreads([trial.recall for trial in trials[name]]),
            stops=dict(Counter(trial.stop for trial in trials[name]).most_common()),
            curve=_curve(trials[name]),
            sweep=spec.sweep and _sweep(spec.sweep, trials[name], win, spec.money),
            runs=[
                Run(seed=seed, stop=trial.stop, figures=trial.figures, recall=trial.recall)
                for seed, trial in zip(seeds, trials[name], strict=True)
            ],
        )
        for name, place in ranks.items()
    ]
    return Result(score=score, seeds=len(seeds), win=win if spec.sweep else None, standings=standings)


def _compute_cost(figures: Figures, score: str, max_requests: float) -> float:
    """Return a run's score, lower being better. An audit short of its aim ranks after the rest, by its margin."""
    if score == "win":
        return -figures[score]
    return figures[score] if figures.get("reached", True) else max_requests + 1 + figures["half_width"]


def _spreads(each: Sequence[Figures]) -> dict[str, Spread]:
    """Summarise each figure over the runs that have it."""
    names = dict.fromkeys(name for figures in each for name in figures)
    return {name: Spread.of([figures[name] for figures in each if name in figures]) for name in names}


def _curve(trials: Sequence[Trial]) -> list[Mark]:
    """What at most so many answers buy: a run that has stopped by then stays as it ended."""
    if not any(trial.curve for trial in trials):
        return []
    paths = [[*trial.curve, trial.figures] for trial in trials]
    first, last = max(path[0]["requests"] for path in paths), int(max(path[-1]["requests"] for path in paths))

    def at(mark: float) -> list[Figures]:
        return [path[bisect_right(path, mark, key=lambda point: point["requests"]) - 1] for path in paths]

    return [Mark(requests=mark, figures=_spreads(at(mark))) for mark in [*marks_below(last), last] if mark >= first]


def _sweep(grid: SweepSpec, trials: Sequence[Trial], win: float, money: Decimal | None) -> Sweep:
    """Summarise each pair. The cheapest is chosen among those whose spend, at the runs' mean price, fits `money`."""
    wins = np.array([trial.sweep for trial in trials])
    request_count = sum(trial.figures["requests"] for trial in trials)
    mean_price = sum(trial.figures["spent"] for trial in trials) / max(request_count, 1)
    pairs = [
        Pair(
            budget=budget,
            check=check,
            win=Spread.of(wins[:, budget_index, check_index]),
            reaching=float((wins[:, budget_index, check_index] >= win).mean()),
            affordable=money is None or round(budget * mean_price, PLACES) <= float(money),
        )
        for budget_index, budget in enumerate(grid.budgets)
        for check_index, check in enumerate(grid.checks)
    ]
    enough = (pair for pair in pairs if pair.affordable and pair.win.mean >= win)
    return Sweep(pairs=pairs, cheapest=min(enough, key=lambda pair: (pair.budget, -pair.win.mean), default=None))
