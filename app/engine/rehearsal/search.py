"""Rehearsing a search on a table whose goals are all known."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from app.engine.arrays import Floats
from app.engine.rehearsal.buying import Trial, buy
from app.engine.seam import Answer, Request, Resources, Situation, Strategy
from app.engine.search.goals import Goals, Measured, measure
from app.engine.search.problem import SearchProblem

BEST, WORST = 100.0, -100.0


class KnownGoals:
    def __init__(self, goals: Goals, values: Floats) -> None:
        self.table = Measured(goals, np.arange(len(values)), values)

    @cached_property
    def wins(self) -> Floats:
        """[row] -> 100 for the best and 0 for the median of the rows within the limits. Others get the worst score."""
        distances, usable = self.table.distances, self.table.within_limits
        ordered = np.sort(distances[usable])
        best, median = ordered[0], ordered[len(ordered) // 2]
        wins = BEST * (1 - (distances - best) / (median - best + 1e-32))
        return np.where(usable, wins.clip(WORST, BEST), WORST)

    def reveal(self, request: Request) -> Answer:
        return Answer(request.row, values=self.table.named_values(request.row))

    def score(self, problem: SearchProblem, answers: Sequence[Answer]) -> float:
        """Of the row that the session itself would report, knowing only these answers."""
        measured = measure(problem.goals, problem.admit(answers))
        return WORST if (best := problem.find_best(measured)) is None else float(self.wins[measured.rows[best]])


def rehearse_search(strategy: Strategy[SearchProblem], start: Situation[SearchProblem], known: KnownGoals) -> Trial:
    """A holdout has no curve, since it has no winner until its checks."""
    problem, purchase = start.problem, buy(strategy, start, known.reveal)
    trial = purchase.trace(
        lambda n: {"win": known.score(problem, purchase.end.answers[:n])}, with_curve=problem.held_out is None
    )
    return replace(trial, curve=trial.curve[1:])


def sweep(
    strategy: Strategy[SearchProblem],
    start: Situation[SearchProblem],
    known: KnownGoals,
    budgets: Sequence[int],
    checks: Sequence[int],
) -> list[list[float]]:
    """[budget, checks] -> the win of a whole session. A budget counts its checks, and is the only limit."""
    sharing = replace(start.problem, picks={})
    problems = [replace(sharing, check=check) for check in checks]

    def win(problem: SearchProblem, budget: int) -> float:
        purchase = buy(strategy, replace(start, problem=problem, left=Resources(budget)), known.reveal)
        return known.score(problem, purchase.end.answers)

    return [[win(problem, budget) for problem in problems] for budget in budgets]
