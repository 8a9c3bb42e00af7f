from itertools import combinations, product

import numpy as np
import pytest

from app.engine.rehearsal.ranking import differ, rank


def cliffs_delta(one, other):
    return np.mean([np.sign(a - b) for a, b in product(one, other)])


@pytest.mark.parametrize("seed", range(20))
def test_it_agrees_with_every_way_to_deal_the_results(seed):
    rng = np.random.default_rng(seed)
    both = rng.normal(size=11) + 1.6 * (np.arange(11) < 5)
    seen = abs(cliffs_delta(both[:5], both[5:]))
    dealt = [abs(cliffs_delta(both[list(hand)], np.delete(both, hand))) for hand in combinations(range(11), 5)]
    assert differ(both[:5], both[5:]) == (np.mean(np.array(dealt) >= seen - 1e-9) < 0.05 and seen > 0.195)


def test_one_distribution_is_seldom_told_from_itself():
    samples = np.random.default_rng(0).exponential(size=(400, 2, 20)).round(1)
    assert np.mean([differ(*pair) for pair in samples]) < 0.07


@pytest.mark.parametrize(("shift", "differs"), [(102, False), (103, True)])
def test_a_certain_difference_counts_only_if_it_is_large(shift, differs):
    one = np.arange(1000.0)
    assert (abs(1 - (1 - shift / 1000) ** 2) > 0.195) == differs
    assert differ(one, one + shift) == differs


def test_ranks_are_shared_with_the_first_of_a_rank_and_not_passed_along_a_chain():
    base = np.arange(20.0)
    assert list(rank({"d": base + 30, "c": base + 6, "b": base + 3, "a": base}).items()) == [
        ("a", 1),
        ("b", 1),
        ("c", 2),
        ("d", 3),
    ]
    assert set(rank({"a": np.ones(20), "b": np.ones(20)}).values()) == {1}
