from dataclasses import replace
from decimal import Decimal

import numpy as np
import pytest

from app.engine.play import play
from app.engine.seam import Answer, Resources, Situation
from app.engine.search.goals import measure
from app.engine.search.problem import random_half
from app.engine.search.strategies import STRATEGIES
from app.engine.search.tree import grow
from tests.support.problems import find_best, search_problem

every_strategy = pytest.mark.parametrize("strategy", STRATEGIES.values(), ids=STRATEGIES)
HALF = random_half(300, seed=2)


def run(strategy, left, answers=(), **premises):
    problem, respond = search_problem(**premises)
    return play(strategy, Situation(problem, answers, left=left), respond)


@every_strategy
@pytest.mark.parametrize(("left", "resource"), [(Resources(20), "requests"), (Resources(50, Decimal(41)), "money")])
def test_the_checks_are_held_back_from_whichever_resource_is_shorter(strategy, left, resource):
    end, stop = run(strategy, left, price=Decimal(2))
    assert [answer.phase for answer in end.answers] == ["search"] * 15 + ["check"] * 5
    assert (stop.reason, stop.figures["resource"]) == ("resources_exhausted", resource)


@every_strategy
def test_only_the_checks_touch_a_holdout_and_only_they_can_win(strategy):
    end, _ = run(strategy, Resources(30), held_out=HALF)
    assert [HALF[answer.row] for answer in end.answers] == [False] * 25 + [True] * 5
    assert HALF[find_best(end.problem, end.answers).row]
    assert find_best(end.problem, end.answers[:25]) is None


@every_strategy
def test_an_observation_of_a_held_out_row_does_not_steer_the_search(strategy):
    def rows_given(value):
        observed = Answer(int(HALF.argmax()), values={"cost": value, "speed": -value}, bought=False)
        return [answer.row for answer in run(strategy, Resources(50), (observed,), held_out=HALF)[0].answers]

    assert rows_given(-1e6) == rows_given(1e6)


@every_strategy
def test_more_money_resumes_a_search_unless_its_holdout_has_been_seen(strategy):
    for held_out, bought in (None, 30), (HALF, 20):
        end, _ = run(strategy, Resources(money=Decimal(20)), held_out=held_out)
        end, _ = play(strategy, replace(end, left=Resources(money=Decimal(10))), search_problem()[1])
        assert len(end.answers) == bought


@every_strategy
@pytest.mark.parametrize("size", [1, 5, 6, 17])
def test_a_small_pool_is_measured_whole(strategy, size):
    end, stop = run(strategy, Resources(50), size=size)
    assert sorted(answer.row for answer in end.answers) == list(range(size))
    assert stop.reason == "pool_exhausted"


def test_the_checks_of_poles_are_the_top_of_its_trees_ranking():
    end, _ = run(STRATEGIES["poles"], Resources(50), held_out=HALF)
    problem, studied = end.problem, measure(end.problem.goals, end.answers[:45])
    tree = grow(problem.features, studied.rows, studied.distances, leaf=3, depth=4)
    checked = tree.score(problem.features, measure(problem.goals, end.answers[45:]).rows)
    assert sorted(checked) == sorted(tree.score(problem.features, HALF.nonzero()[0]))[:5]


@every_strategy
@pytest.mark.parametrize(("failure", "tries"), [("failed", 2), ("impossible", 1)])
def test_a_pool_in_which_nothing_can_be_measured_runs_out_with_no_winner(strategy, failure, tries):
    start = Situation(search_problem(size=9)[0], left=Resources(50))
    end, stop = play(strategy, start, lambda request: Answer(request.row, failure=failure))
    assert sorted(answer.row for answer in end.answers) == sorted([*range(9)] * tries)
    assert (stop.reason, find_best(end.problem, end.answers)) == ("pool_exhausted", None)


@every_strategy
@pytest.mark.parametrize("held_out", [None, HALF])
@pytest.mark.parametrize("money", [0, 3, 40, 150])
def test_rows_with_prices_of_their_own_never_overspend(strategy, held_out, money):
    prices = 1 + np.arange(300) % 9
    end, stop = run(strategy, Resources(money=Decimal(money)), row_prices=prices * 10**6, held_out=held_out)
    assert [answer.price for answer in end.answers] == [int(prices[answer.row]) for answer in end.answers]
    assert min(money, 1) <= sum(answer.price for answer in end.answers) <= money
    assert stop.reason in ("resources_exhausted", "pool_exhausted")


@every_strategy
def test_a_held_out_row_cannot_win_by_an_observation(strategy):
    observed = Answer(int(HALF.argmax()), values={"cost": -1e6, "speed": 1e6}, bought=False)
    end, _ = run(strategy, Resources(12), (observed,), held_out=HALF)
    assert find_best(end.problem, end.answers).row in [answer.row for answer in end.answers[-5:]]
