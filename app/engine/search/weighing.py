"""What each candidate row promises at one decision: in score, and in money."""

from functools import cached_property

import numpy as np

from app.engine.arrays import Floats, Ints
from app.engine.search.candidates import shortlist, without_twins
from app.engine.search.models import expected_improvement
from app.engine.search.outlook import Outlook
from app.engine.search.process import Process
from app.engine.search.study import Study

FEWEST_TO_JUDGE_WORTH = 10
LEADERS = 3
AMBITION = 0.5  # in standard deviations of the scores: the search aims this far past the best row, the checks do not
FINALISTS, GOALS_SAY = 1000, 0.4  # the rows that get a second opinion, and its weight
CAUTION = 6  # the power of the chance of being measurable: an impossible row costs its price and teaches little
MOST_AVOIDED = 500  # of the rows that are out, and of the impossible ones


class Weighing:
    def __init__(self, study: Study, checking: bool) -> None:
        self.study, self.checking, problem = study, checking, study.problem
        # Ranks suit rugged goals and plain distances smooth ones, so the search takes turns.
        by_rank = checking or len(study.measured.rows) % 2 == 0
        self.outlook = Outlook(problem, study.answers, study.measured, by_rank=by_rank, borrows=True)
        self.contenders = problem.contenders(study.measured, None if self.checking else problem.may_study)
        self.best = int(self.contenders[0]) if len(self.contenders) else None
        points = problem.encoding.points
        out = np.unique([request.row for request in study.out[:MOST_AVOIDED]]).astype(int)
        leaders = points[study.measured.rows[study.measured.best_first[:LEADERS]]]
        rows = shortlist(points, np.flatnonzero(study.free), self.outlook.merit, leaders, study.draws())
        avoided = np.append(out, self.outlook.impossible[:MOST_AVOIDED]).astype(int)
        self.rows: Ints = without_twins(points, rows, avoided, problem.encoding.count)
        self.points, self.out = points[self.rows], points[out]

    def gains(self) -> Floats:
        """The expected improvement in score. With no row to beat yet, any row that counts is an improvement."""
        scores, goals = self.outlook.scores, self.study.problem.goals
        bar = scores.max() + 1 if self.best is None else scores[self.best]
        bar, means, variances = self._expect(self.outlook.merit, float(bar))
        # Scores say little of where a goal crosses its target. For such goals, `_chance_useful` leads instead.
        directed = sum(goal.weight for goal in goals if goal.direction) / sum(goal.weight for goal in goals)
        bar -= 0 if self.checking else AMBITION
        gains = expected_improvement(bar, means, variances) ** directed * self._chance_useful
        # The goals' own models sharpen the checks, and they alone know of rows that lack some goal.
        if not self.checking and len(self.outlook.tallied[0]) == len(scores):
            return gains
        top = np.argsort(-gains)[:FINALISTS]
        opinions = [(means[top], variances[top]), self.outlook.scores_through_goals(self.points[top])]
        blended = np.average(opinions, axis=0, weights=[1 - GOALS_SAY, GOALS_SAY])
        gains[:] = 0
        gains[top] = expected_improvement(bar, *blended) * self._chance_useful[top]
        return gains

    def worths(self) -> Floats | None:
        """The expected improvement in money, if the goals say what they are worth and the time has come to judge."""
        problem, measured = self.study.problem, self.study.measured
        needed_anyway = self.best is None or (self.checking and problem.held_out is not None)
        has_worth = any(goal.worth for goal in problem.goals)
        if needed_anyway or not has_worth or len(measured.rows) < FEWEST_TO_JUDGE_WORTH or not self.outlook.money:
            return None
        money = self.outlook.money
        bar, means, variances = self._expect(money.process, float(money.scores[self.contenders].min()))
        # A model that is sure of itself would stop too soon, so half the say goes to a row like any measured one.
        gains = (expected_improvement(bar, means, variances) + expected_improvement(bar, np.zeros(1), np.ones(1))) / 2
        return money.unit * gains * self._chance_possible * self._chance_within

    def _expect(self, model: Process, bar: float) -> tuple[float, Floats, Floats]:
        """The bar, means and variances if the rows that are out come back as predicted. This spreads a batch out."""
        if len(self.out) and self.best is not None:
            likely = self.outlook.chance_within(self.out) > 0.5
            bar = float(model.predict(self.out)[0].min(where=likely, initial=bar))
        return bar, *model.believing(self.out).predict(self.points)

    @cached_property
    def _chance_useful(self) -> Floats:
        """That a row can be measured, is within the limits, and is as near each target value as the leaders are."""
        goals, leading = self.study.problem.goals, self.study.measured.values[self.contenders[:LEADERS]]
        limits = [goal.limits for goal in goals]
        for i, goal in enumerate(goals):
            if goal.direction is None and goal.target is not None and goal.weight and len(leading):
                reach = max(float(goal.loss(leading[:, i]).max()), goal.tolerance) or np.inf
                limits[i] = max(limits[i][0], goal.target - reach), min(limits[i][1], goal.target + reach)
        is_narrowed = limits != [goal.limits for goal in goals]
        within = self.outlook.chance_within(self.points, limits) if is_narrowed else self._chance_within
        return self._chance_possible**CAUTION * within

    @cached_property
    def _chance_possible(self) -> Floats:
        return self.outlook.chance_possible(self.points)

    @cached_property
    def _chance_within(self) -> Floats:
        return self.outlook.chance_within(self.points)
