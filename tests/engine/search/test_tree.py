import statistics

import numpy as np
import pytest
from pytest import approx

from app.engine.search.features import Features
from app.engine.search.tree import best_cut, grow
from tests.support.problems import drawn_features


def every_split(features):
    for values in features.numbers:
        known = ~np.isnan(values)
        for at in np.unique(values[known])[:-1]:
            below = values <= at
            yield below | (~known & (below.sum() >= (known & ~below).sum()))
    for codes in features.categories:
        yield from (codes == level for level in np.unique(codes[codes >= 0]))


def spread(targets, side):
    return sum(len(part) * statistics.stdev(part.tolist()) for part in (targets[side], targets[~side]))


@pytest.mark.parametrize("seed", range(30))
def test_the_cut_is_the_best_of_all_that_leave_enough_rows(seed):
    rng = np.random.default_rng(seed)
    features, targets, rows = drawn_features(rng, 20, seed % 3, 2, missing=0.2), rng.random(20), np.arange(20)
    side = best_cut(features, rows, targets, leaf=3).holds(features, rows)
    assert 3 <= side.sum() <= 17
    assert spread(targets, side) == approx(min(spread(targets, s) for s in every_split(features) if 3 <= s.sum() <= 17))


@pytest.mark.parametrize(("leaf", "depth"), [(3, 2), (8, 4)])
def test_rows_score_the_mean_of_a_leaf_within_the_limits(leaf, depth):
    rng = np.random.default_rng(1)
    features, targets, rows = drawn_features(rng, 60), rng.random(60), np.arange(60)
    scores = grow(features, rows, targets, leaf, depth).score(features, rows)
    assert 2 <= len(set(scores)) <= 2**depth
    for score in set(scores):
        assert (scores == score).sum() >= leaf
        assert targets[scores == score].mean() == approx(score)


def test_identical_rows_are_not_cut():
    features = Features(np.ones((1, 9)), np.zeros((1, 9), dtype=int))
    assert grow(features, np.arange(9), np.arange(9.0), 3, 4).split is None
