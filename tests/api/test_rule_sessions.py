import pytest
from pytest import approx

from tests.support.api import ROW_OF_X, ROW_OF_Y


def test_the_worked_example_from_comparison_to_prediction(manager, specialist):
    session = manager.start_rule()
    comparison = manager.get(f"{session}/comparison")
    assert comparison["act_now"]["total"] == approx(11.75)
    assert [comparison[way]["best"]["ask"] for way in ("one_step", "conditional", "batch")] == [["X"], ["Y"], ["X"]]
    assert manager.get(session)["plan"] == approx({"total": 4.1, "lower_bound": 4.1, "exact": True})

    specialist.answer(specialist.next(session), label="1")
    state = manager.get(session)
    assert (state["status"], state["stop"], state["requests_used"], state["spent"]) == ("running", None, 1, 3)
    assert state["result"]["posterior"] == approx({"h1": 0, "h2": 9 / 11, "h3": 2 / 11})
    assert (state["expected_loss"], state["plan"]["total"]) == approx((95 * 2 / 11, 2))

    assert specialist.play_rule(session, X="0") == "X"
    assert manager.get(session)["stop"]["reason"] == "adequate"
    assert manager.post(f"{session}/predict", rows=[{"type": "Y"}, {"type": "X", "more": 1}])["labels"] == ["1", "0"]


@pytest.mark.parametrize(
    ("settings", "asked", "reason"),
    [
        ({"max_requests": 1}, "X", "not_worth_cost"),
        ({"max_requests": 0}, "", "resources_exhausted"),
        ({"price": {"default": 2, "by_type": {"Y": 3.2}}}, "X", "not_worth_cost"),
        ({"strategy": "batch", "price": {}}, "XY", "adequate"),
        ({"error_loss": {"0": {"1": 0.1}, "1": {"0": 0.1}}}, "", "not_worth_cost"),
        ({"adequate_loss": 12}, "", "adequate"),
        ({"answer_error": 0.05, "price": {"default": 0.01}}, "YX", "pool_exhausted"),
    ],
)
def test_each_setting_changes_the_plan(manager, settings, asked, reason):
    session = manager.start_rule(**settings)
    assert manager.play_rule(session, X="0", Y="1") == asked
    assert manager.get(session)["stop"]["reason"] == reason


def test_an_observation_is_free_and_replaces_a_query_that_it_makes_needless(manager):
    budget = manager.budget(10)
    session = manager.start_rule(budget_id=budget)
    assert manager.money(budget) == (0, 3)
    manager.post(f"{session}/observations", row=ROW_OF_Y, label=1)
    assert manager.next(session)["values"] == {"type": "X"}
    assert manager.money(budget) == (0, 2)
    assert manager.get(session)["requests_used"] == 0


def test_a_contradiction_reports_no_loss_and_a_correction_ends_it(manager):
    session = manager.start_rule()
    manager.play_rule(session, Y="0")
    observed = manager.post(f"{session}/observations", row=ROW_OF_X, label="1")
    state = manager.get(session)
    assert (state["stop"]["reason"], state["expected_loss"], state["plan"]) == ("contradiction", None, None)
    assert "contradict" in manager.refused(409, f"{session}/predict", rows=[{"type": "X"}])
    assert "contradict" in manager.refused(409, f"{session}/comparison", "GET")

    manager.post(f"/answers/{observed['id']}/correction", label="0")
    assert manager.get(session)["stop"]["reason"] == "adequate"


def test_types_match_a_column_of_numbers_by_their_text(manager):
    rules = [{"name": "a", "labels": {"1": "no", "2.50": "yes", "unseen": "no"}}]
    pool, family = manager.pool([{"type": 1}, {"type": 2.5}]), manager.family(rules, ["no", "yes"])
    session = manager.start_rule(pool_id=pool, family_id=family, price={})
    further = [{"type": type_} for type_ in ("2.5", 1.0, "1", "unseen")]
    assert manager.post(f"{session}/predict", rows=further)["labels"] == ["yes", "no", "no", "no"]


def test_a_manager_ends_a_session_for_good(manager, specialist):
    budget = manager.budget(10)
    session = manager.start_rule(budget_id=budget)
    specialist.next(session)
    stop = manager.post(f"{session}/stop")["stop"]
    assert (stop["reason"], manager.money(budget)) == ("stopped_by_manager", (0, 0))
    manager.post(f"{session}/observations", row=ROW_OF_Y, label="1")
    assert manager.post(f"{session}/stop")["stop"] == stop
    assert specialist.post(f"{session}/next")["status"] == "stopped"
