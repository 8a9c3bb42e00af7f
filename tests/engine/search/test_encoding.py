import numpy as np
import pytest
from pytest import approx
from scipy.spatial.distance import pdist
from scipy.stats import norm, rankdata, zscore

from app.engine.search.encoding import Encoding
from app.engine.search.features import Features
from tests.support.problems import drawn_features


def points_of(numbers=(), categories=()):
    size = len([*numbers, *categories][0])
    columns = np.array(numbers, float).reshape(-1, size), np.array(categories, int).reshape(-1, size)
    return Encoding(Features(*columns)).points


def test_evenly_spread_numbers_keep_their_spacing_and_skewed_ones_only_their_order():
    values = np.random.default_rng(0).random(300)
    assert points_of([1e200 * values]).ravel() == approx(zscore(values), abs=1e-6)
    assert points_of([np.exp(30 * values)]).ravel() == approx(
        zscore(norm.ppf((rankdata(values) - 0.5) / 300)), abs=0.04
    )


@pytest.mark.parametrize(("levels", "slack"), [(2, 1e-6), (9, 1e-6), (60, 1.2)])
def test_the_levels_of_a_category_are_equally_far_apart(levels, slack):
    points = points_of(categories=[list(range(levels)) * 2])
    assert pdist(points[:levels]) == approx(2, abs=slack)
    assert points.shape[1] <= 16


def test_constants_and_identifiers_take_no_room():
    assert points_of([[7] * 5, [np.nan] * 5], [[0] * 5, [-1] * 5, range(5)]).shape == (5, 0)


def test_a_missing_number_differs_from_the_median():
    points = points_of([[1, 2, 3, np.nan, np.nan]])
    assert (points[3] == points[4]).all()
    assert np.linalg.norm(points[3] - points[1]) > 1


def test_the_same_case_in_another_pool_gets_the_same_place():
    features = drawn_features(np.random.default_rng(0), 400)
    encoding, some = Encoding(features), [5, 3, 99]
    assert (
        encoding.place(Features(features.numbers[:, some], features.categories[:, some])) == encoding.points[some]
    ).all()
