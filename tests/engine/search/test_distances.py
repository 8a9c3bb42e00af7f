import numpy as np
import pytest
from pytest import approx

from app.engine.seam import Answer, Request
from app.engine.search import features as features_module
from app.engine.search.goals import Goal, measure
from app.engine.search.problem import SearchProblem
from tests.engine.search.by_hand import distance_between_rows, distance_to_heaven
from tests.support.problems import drawn_features, find_best, search_problem


@pytest.mark.parametrize(("numbers", "categories", "missing"), [(3, 2, 0.3), (4, 0, 0), (0, 3, 0.3), (2, 0, 0.5)])
def test_distances_between_rows_equal_the_formula(numbers, categories, missing, monkeypatch):
    monkeypatch.setattr(features_module, "CELLS_AT_ONCE", 35)
    features = drawn_features(np.random.default_rng(0), 25, numbers, categories, missing)
    distance, rows = distance_between_rows(features), np.arange(25)
    wanted = np.array([[distance(a, b) for a in rows] for b in rows])
    assert np.sqrt(features.squared_distances(rows, rows)) == approx(wanted, abs=1e-6)


@pytest.mark.parametrize(
    "goals",
    [
        (Goal("cost", "min"), Goal("speed", "max")),
        (Goal("cost", "min", weight=3), Goal("speed", "max", target=0.5, weight=0.5)),
        (Goal("cost", target=0.2, tolerance=0.3), Goal("speed", "min", weight=0)),
    ],
)
def test_distances_to_heaven_come_from_the_answers_alone(goals):
    problem, respond = search_problem(goals=goals)
    answers = [respond(Request(row, 1)) for row in range(15)]
    assert measure(problem.goals, answers).distances == approx(
        list(distance_to_heaven(problem.goals, answers).values())
    )


def best_of(values, maximise=True):
    problem = SearchProblem(drawn_features(np.random.default_rng(0), 99), (Goal("y", "max" if maximise else "min"),))
    return find_best(problem, [Answer(row, values={"y": value}) for row, value in values])


def test_the_best_of_two_outliers_wins_though_both_are_clipped():
    values = list(enumerate([0.0] * 60 + [1000.0, 1001.0]))
    assert best_of(values).row == 61
    assert best_of([(row, -value) for row, value in values], maximise=False).row == 61


@pytest.mark.parametrize("scale", [1e-300, 1e299])
def test_goals_of_any_size_are_ranked(scale):
    assert best_of(enumerate([scale, 3 * scale, 2 * scale])).row == 1


def test_a_row_measured_twice_takes_its_mean():
    assert best_of([(0, 9.0), (1, 6.0), (0, 1.0)]) == Answer(1, values={"y": 6.0})
