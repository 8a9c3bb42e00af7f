"""What the measurements so far let one expect of any other case."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtr, ndtri

from app.engine.arrays import Floats, Ints
from app.engine.recalling import round_down
from app.engine.seam import Answer
from app.engine.search.encoding import Scores
from app.engine.search.goals import Measured, distances_to_heaven, measure, tally
from app.engine.search.models import Quantity, fit
from app.engine.search.problem import SearchProblem
from app.engine.search.process import Process

NO_CLIP = 8  # standard deviations; the best rows are often outliers, and must not all look alike
DRAWS = 8
FEWEST_TO_LEND, TUTOR_DIGITS = 24, 4  # a tutor lacks at most an eighth of the answers
RANGE = 0.8  # the share of measurements that should fall between a forecast's low and high


@dataclass(frozen=True)
class Money:
    """A model of what rows are worth, on a scale of scores."""

    process: Process
    scores: Floats  # [measured row]
    unit: float  # the worth of a point of score, among the better rows


class Outlook:
    """`measured` is that of the answers, and has at least one row."""

    def __init__(
        self,
        problem: SearchProblem,
        answers: Sequence[Answer],
        measured: Measured,
        *,
        by_rank: bool = True,
        borrows: bool = False,
    ) -> None:
        self.problem, self.answers, self.measured = problem, answers, measured
        self._by_rank, self._borrows = by_rank, borrows
        distances = distances_to_heaven(problem.goals, measured.values, measured.values, NO_CLIP)
        self._to_score = Scores.of(distances, by_rank=by_rank)
        self.scores = self._to_score(distances)  # [measured row]; lower is better
        self.impossible = sorted({answer.row for answer in answers if answer.failure == "impossible"})

    @cached_property
    def merit(self) -> Process:
        tutor = self._find_tutor(self._by_rank)
        return fit(self.problem.encoding, self.measured.rows, self.scores, like=tutor.merit if tutor else None)

    @cached_property
    def tallied(self) -> tuple[Ints, Floats]:
        return tally(self.problem.goals, self.answers)

    @cached_property
    def goal_models(self) -> list[Quantity]:
        """These learn from rows that are still short of some other goal, too."""
        (rows, values), tutor, models = self.tallied, self._find_tutor(), []
        for i, goal in enumerate(self.problem.goals):
            column, like = values[known := ~np.isnan(values[:, i]), i], tutor.goal_models[i] if tutor else None
            models.append(Quantity.of(self.problem.encoding, rows[known], column, goal.loss(column), like))
        return models

    @cached_property
    def money(self) -> Money | None:
        """None while all are worth the same, which does not show how large a difference could be."""
        measured, unit_worths = self.measured, np.array([goal.worth or 0 for goal in self.problem.goals if goal.weight])
        scale = float(np.abs(measured.losses).max()) or 1  # keeps huge values within a float
        costs = unit_worths @ (measured.losses / scale)
        # By rank, since how bad the worst rows are says nothing of how much better one could be.
        if not (to_score := Scores.of(costs, by_rank=True)).low_end_step:
            return None
        like = tutor.money.process if (tutor := self._find_tutor()) and tutor.money else None
        process = fit(self.problem.encoding, measured.rows, scores := to_score(costs), like=like)
        return Money(process, scores, min(scale * to_score.low_end_step, 1e100))

    def _find_tutor(self, by_rank: bool = True) -> Outlook | None:
        """The outlook of a few answers ago. Its kernels are nearly the same, and were learnt before anyone waited."""
        if not self._borrows or len(self.answers) <= FEWEST_TO_LEND:
            return None
        problem, earlier = self.problem, tuple(self.answers[: round_down(len(self.answers) - 1, TUTOR_DIGITS)])

        def work_out() -> Outlook | None:
            measured = measure(problem.goals, earlier)
            return (
                Outlook(problem, earlier, measured, by_rank=by_rank) if len(measured.rows) >= FEWEST_TO_LEND else None
            )

        tutor: Outlook | None = problem.tutors.get((len(earlier), by_rank), earlier, work_out)
        return tutor

    @cached_property
    def _possibility(self) -> Process:
        possible = sorted({answer.row for answer in self.answers if answer.values} - {*self.impossible})
        targets = np.repeat([1.0, -1.0], [len(possible), len(self.impossible)])
        return fit(self.problem.encoding, np.array(possible + self.impossible), targets)

    def chance_possible(self, points: Floats) -> Floats:
        if not self.impossible:
            return np.ones(len(points))
        means, variances = self._possibility.predict(points)
        return np.asarray(ndtr(means / np.sqrt(variances + self._possibility.kernel.noise)))

    def chance_within(self, points: Floats, limits: Sequence[tuple[float, float]] | None = None) -> Floats:
        """That every goal comes out between its limits. The goals are taken to be independent."""
        chances = np.ones(len(points))
        for i, (low, high) in enumerate(limits or [goal.limits for goal in self.problem.goals]):
            if np.isfinite([low, high]).any():
                chances *= self.goal_models[i].chance_between(points, low, high)
        return chances

    def chance_usable(self, points: Floats) -> Floats:
        return self.chance_possible(points) * self.chance_within(points)

    def chance_better(self, points: Floats, than: int | None) -> Floats:
        """That a measurement comes back within the limits and better than the measured row at that position."""
        chances = self.chance_usable(points)
        if than is None:
            return chances
        means, variances = self.merit.predict(points)
        by_model = ndtr((self.scores[than] - means) / np.sqrt(variances + self.merit.kernel.noise))
        # A model flatters the rows that it picks, so half the say goes to a row being just like any measured one.
        by_luck = (1 + (self.scores < self.scores[than]).sum()) / (1 + len(self.scores))
        return np.asarray(chances * (by_model + by_luck) / 2)

    def scores_through_goals(self, points: Floats) -> tuple[Floats, Floats]:
        """The mean and variance of each point's score, going by the models of the goals and not by `merit`."""
        deviations, rng = ndtri((np.arange(DRAWS) + 0.5) / DRAWS), np.random.default_rng(0)
        values = np.stack([model.quantiles(points, rng.permutation(deviations)) for model in self.goal_models], axis=-1)
        distances = distances_to_heaven(self.problem.goals, values, self.measured.values, NO_CLIP)
        past_the_best = (self._to_score.knots[0] - distances).clip(0)
        drawn = self._to_score(distances) - past_the_best / (self._to_score.low_end_step + 1e-9)
        return drawn.mean(axis=1), drawn.var(axis=1)

    def forecast(self, points: Floats) -> Floats:
        """[goal, point] -> the low end of its range, its median and the high end."""
        deviations = ndtri([(1 - RANGE) / 2, 0.5, (1 + RANGE) / 2])
        floors = np.where((self.measured.values >= 0).all(axis=0), 0, -np.inf)  # a time or a count is never negative
        quantiles = np.array([model.quantiles(points, deviations) for model in self.goal_models])
        return np.asarray(quantiles.clip(floors[:, None, None]))
