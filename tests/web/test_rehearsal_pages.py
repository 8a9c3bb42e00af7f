import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from app.services.rehearsals.standings import Pair, Spread, Sweep
from app.web.chart import Axis
from app.web.plots import heat_map
from tests.support.rehearsals import ROWS, work


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
@pytest.mark.parametrize(
    ("purpose", "form"),
    [
        ("learned", {"strategies": ["uncertainty"], "max_requests": "5", "protocol": "holdout"}),
        ("candidates", {"strategies": ["batch"], "max_requests": "5", "candidates": ["a", "b", "truth"]}),
        ("audit", {"strategies": ["sequential", "fixed"], "prediction_column": "predicted", "half_width": "20"}),
    ],
)
def test_the_form_takes_its_labels_from_the_true_ones_and_any_strategy_goes_live(manager, backend, purpose, form):
    own = {"purpose": purpose, "pool_id": manager.pool(ROWS[purpose])}
    page = manager.http.get("/new/settings", params=own | {"rehearsed": True}).text
    assert re.search(r'value="truth"\s+selected', page)
    sent = form | own | {"name": "trial", "truth_column": "truth", "runs": "1", "seed": "4"}
    rehearsal = manager.http.post("/rehearsals", data=sent).headers["location"]
    assert "0 of" in manager.http.get(f"{rehearsal}/progress").text
    work(backend)
    assert manager.http.get(f"{rehearsal}/progress").headers["location"] == rehearsal
    assert manager.http.get(f"{rehearsal}/table.csv").text.count(",4,") >= len(form["strategies"]) + 1
    for strategy in [*form["strategies"], "random"]:
        session = manager.http.post(f"{rehearsal}/sessions", data={"strategy": strategy}).headers["location"]
        assert manager.get(session)["strategy"] == strategy


@given(st.lists(st.integers(-(10**9), 10**9), min_size=1, max_size=3), st.integers(-9, 9), st.booleans())
def test_an_axis_covers_its_values_with_a_few_ticks(digits, power, whole):
    values = [digit * 10.0**power for digit in digits]
    axis = Axis.over(values, 0, 100, whole=whole)
    assert 2 <= len(axis.ticks) <= 7
    assert all(0 <= axis(value) <= 100 for value in values)


def test_a_contour_passes_where_the_win_reaches_its_level():
    wins = {1: 70, 2: 80, 5: 100}
    pairs = [
        Pair(budget=b, check=c, win=Spread.of([win]), reaching=0, affordable=True)
        for b in (10, 20)
        for c, win in wins.items()
    ]
    drawn = heat_map(Sweep(pairs=pairs, cheapest=None))
    for level, cells in [(75, 0.5), (85, 1.25), (95, 1.75)]:
        (across,) = set(re.findall(r"([\d.]+),", drawn.contours[level]))
        assert float(across) == approx(drawn.checks[1] + cells * drawn.width, abs=0.1)
