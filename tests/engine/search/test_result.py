from decimal import Decimal

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import spearmanr

from app.engine.seam import Answer, Request
from app.engine.search.goals import Goal, measure
from app.engine.search.result import non_dominated, progress, rank
from tests.support.problems import search_problem

GOALS = (Goal("a", "min"), Goal("b", "max", target=3, weight=2), Goal("c", target=2))


@given(st.lists(st.tuples(*[st.integers(0, 4)] * 3), min_size=1, max_size=25))
def test_the_non_dominated_set_equals_a_comparison_of_every_pair(values):
    measured = measure(GOALS, [Answer(row, values=dict(zip("abc", v, strict=True))) for row, v in enumerate(values)])
    losses = [(a, -b, abs(c - 2)) for a, b, c in values]
    wanted = [
        row
        for row, mine in enumerate(losses)
        if not any(other != mine and all(o <= m for o, m in zip(other, mine, strict=True)) for other in losses)
    ]
    assert sorted(non_dominated(measured, measured.best_first, 99)) == wanted


def test_progress_counts_failures_as_spend_and_observations_as_free():
    answers = [Answer(0, values={"a": 9}, bought=False), Answer(1, values={"a": 7}, bought=False)]
    for row, value in (2, None), (3, 8), (4, 5), (5, 6):
        answers.append(Answer(row, values={"a": value} if value else {}, price=Decimal(2)))
    measured = measure(GOALS[:1], answers)
    steps = progress(measured, measured.best_first, answers)
    assert [(step.requests, step.spent, measured.rows[step.best]) for step in steps] == [
        (0, 0, 1),
        (3, 6, 4),
        (4, 8, 4),
    ]


def test_the_ranking_follows_the_truth_and_puts_unusable_rows_last():
    problem, respond = search_problem(goals=(Goal("cost", "min"), Goal("speed", weight=0, at_most=1.5)))
    truth = [respond(Request(row, 1)) for row in range(300)]
    costs, speeds = np.array([list(answer.values.values()) for answer in truth]).T
    ranking = rank(problem, [*truth[:60], Answer(60, failure="impossible")])
    usable = ranking.order[ranking.chance_usable[ranking.order] >= 0.5]
    assert (usable == ranking.order[: len(usable)]).all()
    assert (speeds[usable] <= 1.5).mean() > 0.97
    assert spearmanr(costs[usable], np.arange(len(usable))).statistic > 0.95
    assert list(costs[usable[usable < 60]]) == sorted(costs[:60][speeds[:60] <= 1.5])
    assert 60 not in usable
