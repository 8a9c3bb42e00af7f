import numpy as np
import pytest
from pytest import approx

from tests.support.api import GOALS, GRID
from tests.support.rehearsals import (
    KNOWN_GRID,
    ROWS,
    SMALL_SWEEP,
    rehearsal_settings,
    standings_of,
    start_rehearsal,
    work,
)

on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


@pytest.mark.parametrize(
    ("kind", "score", "strategies"),
    [
        ("search", "win", ["bayes", "poles", "random"]),
        ("table", "total", ["conditional", "one_step", "batch", "random"]),
        ("learned", "total", ["conditional", "uncertainty", "random"]),
        ("candidates", "total", ["conditional", "uncertainty", "random"]),
        ("audit", "requests", ["sequential", "fixed", "random"]),
    ],
)
def test_every_purpose_is_rehearsed_and_nothing_is_spent(manager, backend, kind, score, strategies):
    budget = manager.budget(500)
    rehearsal = start_rehearsal(manager, rehearsal_settings(manager, kind, budget_id=budget))
    work(backend, 1)
    running = manager.get(rehearsal)
    assert [running[name] for name in ("status", "done", "total", "result")] == [
        "running",
        1,
        2 * len(strategies),
        None,
    ]
    assert running["settings"]["strategies"] == strategies
    assert "1 of" in manager.http.get(rehearsal).text
    work(backend)

    assert manager.get(rehearsal)["result"]["score"] == score
    standings, table = standings_of(manager, rehearsal), manager.table(f"{rehearsal}/table")
    for strategy in strategies:
        scores = [float(row[score]) for row in table if row["strategy"] == strategy]
        spread = standings[strategy]["figures"][score]
        assert [spread[name] for name in ("least", "mean", "most")] == approx(
            [min(scores), sum(scores) / 2, max(scores)]
        )
    assert manager.http.get(rehearsal).text.count("<title>Seed") == len(table) == 2 * len(strategies)
    assert (manager.money(budget), manager.items("/sessions")) == ((0, 0), [])
    assert [one["status"] for one in manager.items("/rehearsals")] == ["done"]


@on_sqlite
def test_by_default_twenty_seeds_are_run_and_strategies_that_act_alike_share_a_rank(manager, backend):
    settings = rehearsal_settings(manager, "table", price={"default": 1})
    manager.post("/rehearsals", **settings, strategies=["batch", "conditional", "uncertainty"])
    work(backend)
    standings = standings_of(manager, "/rehearsals/1")
    assert [run["seed"] for run in standings["random"]["runs"]] == list(range(20))
    assert standings["conditional"]["rank"] == standings["uncertainty"]["rank"] == 1 < standings["batch"]["rank"]
    assert standings["batch"]["stops"] == {"adequate": 20}
    # Runs that stop after one answer stay in the mean at two.
    curve = standings["conditional"]["curve"]
    assert [mark["requests"] for mark in curve] == [0, 1, 2]
    assert curve[-1]["figures"] == standings["conditional"]["figures"]


@on_sqlite
@pytest.mark.parametrize("protocol", ["pool", "holdout"])
def test_a_run_finds_what_the_live_session_with_its_seed_finds(manager, backend, protocol):
    settings = rehearsal_settings(manager, "search", max_requests=8, check=2)
    rehearsal = start_rehearsal(manager, settings, strategies=["poles"], protocol=protocol, runs=1, seed=1)
    work(backend)
    session = f"/sessions/{manager.post(f'{rehearsal}/sessions', strategy='poles')['id']}"
    asked = manager.play_search(session)
    assert (len(asked), list(asked[0]["values"])) == (8, list(GRID[0]))
    costs = np.array([row["cost"] for row in KNOWN_GRID])
    distances = 1 / (1 + np.exp(-1.702 * (costs - costs.mean()) / costs.std(ddof=1)))
    found, median = distances[manager.get(session)["result"]["best"]["row"]], np.sort(distances)[72]
    win = 100 * (median - found) / (median - distances.min())
    assert standings_of(manager, rehearsal)["poles"]["figures"]["win"]["mean"] == approx(win)


@on_sqlite
def test_no_run_spends_more_than_the_budget_had_left(manager, backend):
    settings = rehearsal_settings(manager, "search", budget_id=manager.budget(7), price={"default": 2})
    rehearsal = start_rehearsal(manager, settings, strategies=["poles"])
    work(backend)
    assert {(row["requests"], float(row["spent"])) for row in manager.table(f"{rehearsal}/table")} == {("3", 6)}


@on_sqlite
def test_the_cheapest_pair_of_a_sweep_starts_a_session_on_another_pool(manager, backend):
    rehearsal = start_rehearsal(manager, rehearsal_settings(manager, "search"), strategies=["poles"], sweep=SMALL_SWEEP)
    work(backend)
    rows = [row for row in manager.table(f"{rehearsal}/table") if row["strategy"] == "poles"]
    means = {(int(row["budget"]), int(row["check"])): float(row["mean_win"]) for row in rows}
    assert list(means) == [(6, 1), (6, 3), (12, 1), (12, 3)]
    for win in [*means.values(), 100]:
        standings = manager.get(rehearsal, win=win)["result"]["standings"]
        pair = next(one for one in standings if one["strategy"] == "poles")["sweep"]["cheapest"]
        enough = sorted((budget, -mean) for (budget, _), mean in means.items() if mean >= win)
        assert ([(pair["budget"], -pair["win"]["mean"])] if pair else []) == enough[:1]

    session = manager.post(
        f"{rehearsal}/sessions", strategy="poles", max_requests=6, check=3, pool_id=manager.pool(GRID)
    )
    assert len(manager.play_search(f"/sessions/{session['id']}")) == 6
    settings = manager.items(f"/sessions/{session['id']}/premises")[0]["settings"]
    assert [settings[name] for name in ("strategy", "check", "holdout")] == ["poles", 3, True]


@on_sqlite
def test_a_live_session_shows_nobody_the_true_labels(manager):
    rehearsal = start_rehearsal(manager, rehearsal_settings(manager, "learned"))
    unlabelled = manager.pool([{name: row[name] for name in row if name != "truth"} for row in ROWS["learned"]])
    for pool_id in None, unlabelled:
        session = manager.post(f"{rehearsal}/sessions", strategy="uncertainty", pool_id=pool_id)
        assert list(manager.next(f"/sessions/{session['id']}")["values"]) == ["id", "height", "soil", "age"]
    assert "Only a search" in manager.refused(422, f"{rehearsal}/sessions", strategy="random", check=2)


def test_a_cancelled_rehearsal_keeps_the_seeds_that_every_strategy_finished(manager, backend):
    rehearsal = start_rehearsal(manager, rehearsal_settings(manager, "table"), strategies=["batch"], runs=9)
    assert "it is running" in manager.refused(409, f"{rehearsal}/table", "GET")
    work(backend, 5)
    cancelled = manager.post(f"{rehearsal}/cancel")
    assert (cancelled["status"], cancelled["done"], cancelled["result"]["seeds"]) == ("cancelled", 5, 2)
    work(backend)
    assert manager.post(f"{rehearsal}/cancel") == cancelled
    assert "Every strategy had finished 2 runs" in manager.http.get(rehearsal).text

    finished = start_rehearsal(manager, rehearsal_settings(manager, "table"), strategies=["random"])
    work(backend)
    assert manager.post(f"{finished}/cancel")["status"] == "done"


@on_sqlite
def test_what_cannot_be_rehearsed_is_refused_with_its_cause(manager):
    gap = [*KNOWN_GRID[:3], KNOWN_GRID[3] | {"cost": None}]
    unlabelled = [*ROWS["learned"][:5], ROWS["learned"][5] | {"truth": None}]
    for kind, session, more, cause in [
        ("search", {"rows": GRID}, {}, "has no column"),
        ("search", {"rows": gap}, {}, "first in row 3"),
        ("search", {"goals": [GOALS[0] | {"at_most": -1}]}, {}, "nothing to find"),
        ("search", {"price": {"column": "cost"}}, {}, "did not buy"),
        ("search", {"max_requests": 1001}, {}, "at most 1,000"),
        ("search", {}, {"strategies": ["guess"]}, "strategy"),
        ("search", {}, {"runs": 1001}, "runs"),
        ("search", {}, {"truth_column": "cost"}, "takes no `truth_column`"),
        ("search", {}, {"sweep": {"budgets": [5, 9], "checks": [1, 5]}}, "above 5"),
        ("search", {}, {"sweep": {"checks": [1, 1]}}, "more than once"),
        ("table", {}, {"sweep": {}}, "only a search has a `sweep`"),
        ("table", {}, {"truth_column": "type"}, "drawn from its prior"),
        ("table", {"observations": [{"row": 0, "label": "0"}]}, {}, "starts from no answers"),
        ("learned", {}, {"truth_column": None}, "Name the column"),
        ("learned", {}, {"truth_column": "soil"}, "soil"),
        ("learned", {"rows": unlabelled}, {}, "first in row 5"),
        ("learned", {"label_column": "truth"}, {}, "did not buy"),
        ("candidates", {}, {"truth_column": "a"}, "did not buy"),
        ("audit", {}, {"truth_column": "predicted"}, "did not buy"),
        ("audit", {}, {"protocol": "holdout"}, "have a `protocol`"),
    ]:
        assert cause in manager.refused(422, "/rehearsals", **rehearsal_settings(manager, kind, **session) | more)
    assert manager.items("/rehearsals") == []
    manager.refused(404, "/rehearsals/1/cancel")


@on_sqlite
def test_a_specialist_can_do_nothing_with_rehearsals(manager, specialist):
    rehearsal = start_rehearsal(manager, settings := rehearsal_settings(manager, "table"))
    for path, body in [
        ("/rehearsals", settings),
        (f"{rehearsal}/cancel", {}),
        (f"{rehearsal}/sessions", {"strategy": "batch"}),
    ]:
        assert "Only a manager" in specialist.refused(403, path, **body)
        assert specialist.http.post(path, data={"name": "mine"}).status_code == 403
    assert manager.get(rehearsal)["status"] == "running"
