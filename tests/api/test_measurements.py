"""Measurements as they really come: early, late, in parts, twice, or not at all."""

import pytest

from tests.support.api import GRID, TWO_GOALS, cost_of


def best(manager, session):
    return manager.get(session)["result"]["best"]


def test_observations_given_at_the_start_are_free_and_never_bought_again(manager):
    known = [{"row": row, "values": cost_of(GRID[row])} for row in range(0, 144, 7)]
    session = manager.start_search(observations=known, max_requests=4, check=1)
    assert "promises the most improvement" in manager.get(session)["why"]
    assert all(query["row"] % 7 for query in manager.play_search(session))
    assert (manager.get(session)["spent"], manager.get(session)["result"]["measured"]) == (4, 25)


@pytest.mark.parametrize(
    ("every", "settings", "known"),
    [
        (9, {}, 16),
        (9, {"premeasured": False}, 0),
        (9, {"hidden_columns": ["Cost"]}, 0),
        (1, {}, 0),
        (1, {"premeasured": True}, 144),
    ],
)
def test_values_in_a_partly_filled_goal_column_are_free_answers(manager, every, settings, known):
    rows = [case | {"Cost": None if row % every else cost_of(case)["cost"]} for row, case in enumerate(GRID)]
    session = manager.start_search(pool_id=manager.pool(rows), **settings)
    answers = manager.items(f"{session}/answers")
    assert [answer["values"] for answer in answers] == [cost_of(GRID[row]) for row in range(0, 144, every)][:known]
    assert manager.get(session)["spent"] == 0


def test_a_random_holdout_takes_no_row_that_is_measured_already(manager):
    known = [{"row": row, "values": cost_of(GRID[row])} for row in range(40)]
    result = manager.get(manager.start_search(observations=known, holdout=True))["result"]
    assert (result["measured"], result["best"]) == (40, None)


@pytest.mark.parametrize(("failure", "tries"), [("failed", 2), ("impossible", 1)])
def test_a_failure_is_charged_and_gives_no_value(manager, failure, tries):
    budget = manager.budget(9)
    session = manager.start_search(pool_id=manager.pool(GRID[:1]), budget_id=budget)
    while query := manager.next(session):
        assert manager.answer(query, failure=failure) == manager.answer(query, failure=failure)
        manager.refused(409, f"/queries/{query['id']}/answer", values={"cost": 1})
    assert [(a["failure"], a["values"]) for a in manager.items(f"{session}/answers")] == [(failure, None)] * tries
    assert (manager.money(budget), best(manager, session)) == ((tries, 0), None)


def test_goals_that_arrive_on_different_days_are_charged_once(manager, specialist, colleague, clock):
    budget = manager.budget(9)
    session = manager.start_search(goals=TWO_GOALS, budget_id=budget, max_requests=1)
    first = specialist.answer(query := specialist.next(session), values={"cost": 4})
    assert (first["partial"], specialist.next(session), best(manager, session)) == (True, None, None)
    assert "Values are still to come for 1 measurement." in manager.get(session)["why"]
    assert [(owed["id"], owed["given"]) for owed in specialist.items(f"{session}/owed")] == [(query["id"], {"cost": 4})]
    assert [person.items("/desk")[0]["owed"] for person in (specialist, colleague)] == [1, 0]

    clock.advance(days=30)
    specialist.refused(409, f"/queries/{query['id']}/answer", values={"cost": 5, "speed": 2})
    second = specialist.answer(query, values={"speed": 2})
    assert (second["query_id"], second["partial"], second["price"]) == (query["id"], False, None)
    assert second["delay_seconds"] == 30 * 86400
    for again, kept in ({"speed": 2}, second), ({"cost": 4, "speed": 2}, second), ({"cost": 4}, first):
        assert specialist.answer(query, values=again)["id"] == kept["id"]
    assert best(manager, session)["values"] == {"cost": 4, "speed": 2}
    assert (manager.money(budget), specialist.items(f"{session}/owed")) == ((1, 0), [])


def test_a_part_can_be_corrected_before_the_rest_arrives_or_fails(manager):
    session = manager.start_search(goals=TWO_GOALS)
    first = manager.answer(query := manager.next(session), values={"cost": 4})
    manager.post(f"/answers/{first['id']}/correction", values={"speed": 4})
    assert manager.items(f"{session}/owed")[0]["given"] == {"speed": 4}
    assert manager.next(session)["row"] != query["row"]
    last = manager.answer(query, failure="failed")
    assert (last["values"], last["failure"], manager.items(f"{session}/owed")) == ({"speed": 4}, "failed", [])
    assert "added to" in manager.refused(409, f"/answers/{last['corrects_id']}/correction", values={"speed": 4})


def test_a_replicate_counts_beside_the_first_and_a_correction_in_its_place(manager):
    session = manager.start_search(max_requests=1)
    first = manager.answer(query := manager.next(session), values={"cost": 4})
    manager.post(f"{session}/observations", row=query["row"], values={"cost": 8})
    assert (best(manager, session)["values"], best(manager, session)["measurements"]) == ({"cost": 6}, 2)
    manager.post(f"/answers/{first['id']}/correction", values={"cost": 2})
    assert (best(manager, session)["values"], best(manager, session)["measurements"]) == ({"cost": 5}, 2)


def test_specialists_hold_different_rows_and_answer_in_any_order(manager, client_for):
    session, people = manager.start_search(), [client_for(f"specialist {n}", "specialist") for n in range(4)]
    manager.play_search(session, most=6)
    held = [(person, person.next(session)) for person in people]
    assert len({query["row"] for _, query in held}) == 4
    assert "forecast" not in str(held)
    for query in manager.items(f"{session}/queries"):
        predicted = query["forecast"]["goals"]["cost"]
        assert predicted["low"] <= predicted["predicted"] < predicted["high"]
        assert 0 < query["forecast"]["chance_better"] < 1
    for person, query in reversed(held):
        person.answer(query, values=cost_of(query["values"]))
    assert manager.get(session)["result"]["measured"] == 10


def test_each_row_costs_what_its_price_column_says(manager):
    fees = [None if row % 5 == 0 else 0.1 * (1 + row % 7) for row in range(144)]
    pool = manager.pool([case | {"fee": fee} for case, fee in zip(GRID, fees, strict=True)])
    budget = manager.budget(3)
    asked = manager.play_search(
        manager.start_search(pool_id=pool, budget_id=budget, price={"column": "fee", "default": 0.25})
    )
    assert [query["price"] for query in asked] == [round(fees[query["row"]] or 0.25, 2) for query in asked]
    assert manager.money(budget) == (pytest.approx(sum(query["price"] for query in asked)), 0)
