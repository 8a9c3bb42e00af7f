"""A rehearsal's spending limit, in its results and in the session that it leads to."""

import pytest

from app.engine.rehearsal.buying import Trial
from app.services.rehearsals.settings import RehearsalSpec
from app.services.rehearsals.standings import summarise
from tests.support.rehearsals import KNOWN_GRID, rehearsal_settings, standings_of, start_rehearsal, work


def test_a_live_session_keeps_the_rehearsed_limit_unless_told_otherwise(manager):
    settings = rehearsal_settings(manager, "search", price={"default": 10}, unit="euros", max_requests=25)
    rehearsal = start_rehearsal(manager, settings, money=100)
    session = f"/sessions/{manager.post(f'{rehearsal}/sessions', strategy='random')['id']}"
    manager.play_search(session)
    assert (manager.get(session)["spent"], manager.get(session)["unit"]) == (100, "euros")
    assert manager.post(f"{rehearsal}/sessions", strategy="random", budget_id=None)["budget_id"] is None


@pytest.mark.parametrize("kind", ["search", "table", "learned", "audit"])
def test_a_limit_too_small_for_one_answer_is_refused(manager, kind):
    settings = rehearsal_settings(manager, kind, price={"default": 1})
    assert "allow no answer" in manager.refused(422, "/rehearsals", **settings, money=0.5)


def test_a_sweep_recommends_only_what_the_limit_affords(manager, backend):
    settings = rehearsal_settings(manager, "search", price={"default": 5})
    rehearsal = start_rehearsal(
        manager,
        settings,
        money=50,
        protocol="pool",
        sweep={"budgets": [3, 60], "checks": [1, 2]},
        strategies=["random"],
    )
    work(backend)
    pairs = standings_of(manager, rehearsal)["random"]["sweep"]["pairs"]
    assert [(pair["budget"], pair["affordable"]) for pair in pairs] == [(3, True)] * 2 + [(60, False)] * 2
    best_win = max(pair["win"]["mean"] for pair in pairs[2:])
    assert best_win > max(pair["win"]["mean"] for pair in pairs[:2])
    assert manager.get(rehearsal, win=best_win)["result"]["standings"][0]["sweep"]["cheapest"] is None


def test_typed_pairs_turn_the_sweep_on(manager):
    form = {"name": "n", "purpose": "search", "pool_id": manager.pool(KNOWN_GRID), "goal": "cost", "direction": "min"}
    rehearsal = manager.http.post("/rehearsals", data=form | {"budgets": "6, 12", "checks": "1 3"}).headers["location"]
    assert manager.get(rehearsal)["settings"]["sweep"] == {"budgets": [6, 12], "checks": [1, 3]}


def test_audits_short_of_their_aim_rank_by_frequency_and_then_by_margin():
    def build_trials(*runs):
        figures = [{"requests": count, "reached": int(margin <= 0.05), "half_width": margin} for count, margin in runs]
        return dict(enumerate(Trial("adequate", run) for run in figures))

    trials = {
        "bought nothing": build_trials(*[(0, 0.5)] * 20),
        "short": build_trials(*[(50, 0.2)] * 20),
        "expensive": build_trials(*[(250, 0.05)] * 20),
        "usually cheap": build_trials(*[(150, 0.05)] * 18, *[(900, 0.1)] * 2),
    }
    session = {"name": "n", "purpose": "audit", "pool_id": 1, "rule_id": 1}
    result = summarise(RehearsalSpec(session=session, strategies=list(trials)), trials, 85)
    assert [(strategy_summary.strategy, strategy_summary.rank) for strategy_summary in result.standings] == list(
        zip(reversed(trials), range(1, 5), strict=True)
    )
