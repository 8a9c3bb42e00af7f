from dataclasses import replace
from decimal import Decimal

import numpy as np
import pytest
from scipy.spatial.distance import pdist

from app.engine.play import play
from app.engine.seam import Answer, Ask, Request, Resources, Situation, Wait, total_price
from app.engine.search import candidates, models
from app.engine.search.features import Features
from app.engine.search.goals import Goal
from app.engine.search.problem import SearchProblem
from app.engine.search.strategies import STRATEGIES
from tests.support.problems import find_best

BAYES = STRATEGIES["bayes"]
X = np.random.default_rng(0).random((4, 2000))
BOWL = (X[0] - 0.7) ** 2 + (X[1] - 0.3) ** 2
LOW = (Goal("y", "min"),)


def problem_of(numbers=X, goals=LOW, **premises):
    return SearchProblem(Features(numbers, np.zeros((0, numbers.shape[1]), int)), goals, **premises)


def measuring(**goals):
    return lambda request: Answer(request.row, values={name: float(v[request.row]) for name, v in goals.items()})


def run(problem, respond, left=30, seed=0, strategy=BAYES):
    left = Resources(left) if isinstance(left, int) else left
    return play(strategy, Situation(problem, left=left, seed=seed), respond)


def best_rank(values, *arguments, **options):
    """How many rows are better than the winner."""
    end, _ = run(*arguments, **options)
    return (values < values[find_best(end.problem, end.answers).row]).sum()


@pytest.mark.parametrize("seed", range(3))
def test_it_finds_the_bottom_of_a_bowl(seed):
    assert best_rank(BOWL, problem_of(), measuring(y=BOWL), seed=seed) <= 2


def test_it_finds_the_few_features_that_matter_among_hundreds():
    numbers = np.random.default_rng(1).integers(2, size=(200, 1500)).astype(float)
    values = np.array([8, 4, 2, 1]) @ numbers[:4]
    assert [best_rank(values, problem_of(numbers), measuring(y=values), 40, seed) for seed in range(3)] == [0] * 3


def test_it_does_as_well_on_a_shortlist_and_with_some_measurements_set_aside(monkeypatch):
    for module, name, value in [
        (candidates, "WORK", 0),
        (candidates, "FEWEST_WEIGHED", 80),
        (models, "MOST_TO_LEARN_FROM", 20),
        (models, "MOST_TO_PREDICT_FROM", 28),
    ]:
        monkeypatch.setattr(module, name, value)
    assert best_rank(BOWL, problem_of(), measuring(y=BOWL), 40) <= 2


@pytest.mark.parametrize(
    ("numbers", "values"),
    [(X, 0 * BOWL), (0 * X, BOWL), (X, 1e300 * (BOWL - 0.5)), (X, 1e-300 * BOWL), (X, np.exp(600 * X[0]))],
    ids=["equal values", "equal rows", "huge", "tiny", "skewed"],
)
def test_degenerate_tables_are_searched_without_a_fault(numbers, values):
    goals = (Goal("y", "min", worth=1e15, at_most=1e300),)
    end, _ = run(problem_of(numbers, goals, price=Decimal(0)), measuring(y=values), 14)
    assert len({answer.row for answer in end.answers}) == 14


def test_it_ends_at_a_limit_that_cuts_off_the_bottom():
    goals = (*LOW, Goal("z", weight=0, at_most=0.2))
    allowed = np.where(X[0] <= 0.2, BOWL, np.inf)
    assert best_rank(allowed, problem_of(goals=goals), measuring(y=BOWL, z=X[0])) <= 2


def test_it_finds_the_few_rows_within_a_narrow_limit_or_says_that_it_has_not():
    def stop_given(limit):
        return run(problem_of(goals=(Goal("y", "min"), Goal("z", weight=0, at_most=limit))), measuring(y=X[2], z=BOWL))[
            1
        ]

    assert "The best measured is row" in stop_given(np.sort(BOWL)[10]).why
    assert "No measured row is within the limits." in stop_given(-1).why


@pytest.mark.parametrize("goal", [Goal("y", target=1.3, tolerance=0.003), Goal("y", "max", target=2.7)])
def test_it_stops_as_soon_as_the_target_is_reached(goal):
    values = X[:3].sum(axis=0)
    end, stop = run(problem_of(goals=(goal,)), measuring(y=values))
    reached = abs(values - 1.3) <= 0.003 if goal.direction is None else values >= 2.7
    assert stop.reason == "adequate"
    assert [reached[answer.row] for answer in end.answers] == [False] * (len(end.answers) - 1) + [True]


def test_the_more_an_improvement_is_worth_the_longer_it_searches():
    ends = [run(problem_of(goals=(Goal("y", "min", worth=w),)), measuring(y=BOWL), 60) for w in (1, 1000, 1e9)]
    assert [stop.reason for _, stop in ends] == ["not_worth_cost", "not_worth_cost", "resources_exhausted"]
    assert 10 == len(ends[0][0].answers) < len(ends[1][0].answers) < 60
    assert 0 < ends[1][1].figures["expected_gain"] <= ends[1][1].figures["price"] == 1


def test_it_buys_the_cheap_one_of_rows_that_promise_the_same():
    prices = np.where(np.arange(2000) % 2, 20, 1) * 10**6
    end, _ = run(problem_of(row_prices=prices), measuring(y=BOWL), Resources(money=Decimal(90)))
    searched = [answer for answer in end.answers if answer.phase == "search"]
    assert sum(answer.price == 1 for answer in searched[:20]) >= 19
    assert total_price(end.answers) <= 90


def run_around(impossible, values, seed):
    def respond(request):
        return Answer(request.row, failure="impossible") if impossible[request.row] else measuring(y=values)(request)

    return run(problem_of(), respond, 40, seed)[0]


def test_it_steers_away_from_impossible_rows():
    impossible = X[2] > 0.5
    later = [answer.row for seed in range(4) for answer in run_around(impossible, BOWL, seed).answers[15:]]
    assert impossible[later].mean() < 0.15


@pytest.mark.parametrize("seed", range(3))
def test_it_finds_a_best_row_that_lies_at_the_edge_of_the_possible(seed):
    impossible, values = X[0] + X[1] < 0.8, X[0] + X[1] / 2
    end = run_around(impossible, values, seed)
    assert len({answer.row for answer in end.answers}) == 40
    assert (values[~impossible] < values[find_best(end.problem, end.answers).row]).sum() <= 5


@pytest.mark.parametrize("answered", [0, 12])
def test_queries_that_are_out_together_are_not_near_twins(answered):
    numbers = np.repeat(X[:2, :100], 20, axis=1) + 1e-4 * X[2:]
    problem = problem_of(numbers, check=0)
    situation = replace(run(problem, measuring(y=np.repeat(BOWL[:100], 20)), answered)[0], left=Resources())
    for _ in range(12):
        situation = replace(situation, pending=(*situation.pending, *BAYES(situation).requests))
    assert pdist(numbers.T[[request.row for request in situation.pending]]).min() > 0.01


def test_forecasts_are_about_as_sure_as_they_should_be():
    values, inside, chances, beaten = np.sin(6 * X[0]) + X[1] + 0.2 * np.sin(1e4 * X[2]), [], [], []

    def watched(situation):
        decision = BAYES(situation)
        if forecast := decision.figures.get("forecast"):
            value = values[decision.requests[0].row]
            inside.append(forecast["goals"]["y"]["low"] <= value <= forecast["goals"]["y"]["high"])
            chances.append(forecast["chance_better"])
            beaten.append(value < values[forecast["best_row"]])
        return decision

    for seed in range(6):
        run(problem_of(), measuring(y=values), seed=seed, strategy=watched)
    assert 0.65 < np.mean(inside) < 0.92
    assert np.mean(chances) == pytest.approx(np.mean(beaten), abs=0.15)


def test_the_checks_wait_for_the_search():
    end, _ = run(problem_of(check=0), measuring(y=BOWL), 8)
    waiting = replace(end, problem=problem_of(), pending=(Request(0, Decimal(1), "search"),), left=Resources(5))
    assert "still out" in BAYES(waiting).why


def test_a_goal_that_arrives_early_guides_the_search_and_the_checks_wait_for_the_other():
    situation = Situation(problem_of(goals=(*LOW, Goal("late", "max"))), left=Resources(30))
    while isinstance(decision := BAYES(situation), Ask):
        answer = replace(measuring(y=BOWL)(decision.requests[0]), phase=decision.requests[0].phase)
        situation = replace(situation, answers=(*situation.answers, answer), left=situation.left.after(1, Decimal(1)))
    assert (type(decision), len(situation.answers)) == (Wait, 25)
    assert min(answer.values["y"] for answer in situation.answers) <= np.sort(BOWL)[10]


def test_rows_that_lack_a_goal_still_teach_the_others():
    goals, values = (*LOW, Goal("z", "min", weight=0.1)), np.sin(9 * X[0]) * np.sin(7 * X[1]) + X[2]
    known = tuple(Answer(row, values={"y": values[row]}, bought=False) for row in range(150))

    def best_given(answers, seed):
        start = Situation(problem_of(goals=goals, check=0), answers, left=Resources(10), seed=seed)
        return min(values[a.row] for a in play(BAYES, start, measuring(y=values, z=X[3]))[0].answers if a.bought)

    assert np.mean([best_given((), seed) - best_given(known, seed) for seed in range(4)]) > 0.2
