"""The fixed design's interval against brute force."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import hypergeom

from app.engine.audit import exact
from app.engine.audit.exact import Sampled, fewest_hits


@given(st.sampled_from([1, 7, 300, 5000]), st.floats(0, 1), st.floats(0, 1))
def test_one_stratum_gets_the_hypergeometric_limit(size, sampled, share):
    drawn = max(1, round(sampled * min(size, 400)))
    hits = round(share * drawn)
    limit = int(np.argmax(hypergeom.sf(hits - 1, size, np.arange(size + 1), drawn) > 0.025))
    assert limit - (size > 400) * size / 200 <= fewest_hits((Sampled(size, drawn, hits),), 0.025) <= limit


@pytest.mark.parametrize(("sizes", "drawn"), [((30, 12), (8, 6)), ((25, 25), (3, 20)), ((9, 40), (0, 12))])
def test_with_two_strata_no_population_is_overrated_more_often_than_the_tail(sizes, drawn):
    results = [np.arange(count + 1) for count in drawn]
    limits = np.array(
        [fewest_hits(tuple(map(Sampled, sizes, drawn, hits, strict=True)), 0.1) for hits in product(*results)]
    )
    worst = 0
    for counts in product(range(sizes[0] + 1), range(sizes[1] + 1)):
        chances = np.outer(*map(hypergeom.pmf, results, sizes, counts, drawn, strict=True)).ravel()
        worst = max(worst, chances[limits > sum(counts)].sum())
    assert 0.07 < worst <= 0.1


def test_trying_only_some_counts_costs_a_little_width_and_no_coverage(monkeypatch):
    cases = [(Sampled(1500, 70, high), Sampled(900, 80, low)) for high, low in [(70, 80), (69, 35), (1, 45), (40, 2)]]
    quick = np.array([fewest_hits.__wrapped__(strata, 0.025) for strata in cases])
    monkeypatch.setattr(exact, "FINE", 2000)
    whole = np.array([fewest_hits.__wrapped__(strata, 0.025) for strata in cases])
    assert ((whole - 6 <= quick) & (quick <= whole)).all()
