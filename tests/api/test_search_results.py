import operator
import statistics

from pytest import approx

from tests.support.api import GRID, TWO_GOALS, cost_of

SOME = range(0, 144, 5)


def measured_search(manager, rows=GRID, **settings):
    known = [{"row": row, "values": cost_of(GRID[row]) | {"speed": GRID[row]["y"]}} for row in SOME]
    return manager.start_search(**{"goals": TWO_GOALS, "observations": known, "pool_id": manager.pool(rows)} | settings)


def test_the_winner_is_within_the_limits_or_there_is_none(manager):
    def state_given(**limit):
        return manager.get(measured_search(manager, goals=[TWO_GOALS[0], TWO_GOALS[1] | limit], max_requests=0))

    result = state_given(weight=0, at_least=9)["result"]
    assert result["best"]["values"]["cost"] == min(cost_of(GRID[row])["cost"] for row in SOME if GRID[row]["y"] >= 9)
    assert [one["row"] for one in result["non_dominated"]] == [result["best"]["row"]]
    state = state_given(at_least=12)
    assert (state["result"]["best"], state["result"]["non_dominated"]) == (None, [])
    assert "No measured row is within the limits." in state["stop"]["detail"]


def test_a_heavier_goal_has_its_way(manager):
    def speed_given(weight):
        session = measured_search(manager, goals=[TWO_GOALS[0], TWO_GOALS[1] | {"weight": weight}])
        return manager.get(session)["result"]["best"]["values"]["speed"]

    assert speed_given(0.001) < speed_given(1) < speed_given(1000) == 11


def test_a_specialist_is_not_told_the_target(manager, specialist):
    session = manager.start_search(goals=[{"name": "cost", "target": 7, "at_most": 9}])
    assert specialist.next(session)["goals"] == [{"name": "cost", "direction": None}]
    assert manager.get(session)["goals"][0]["target"] == 7


def test_progress_follows_the_answers(manager):
    session = manager.start_search(max_requests=12, price={"default": 2.5})
    costs = [cost_of(query["values"])["cost"] for query in manager.play_search(session)]
    steps = [n for n in range(1, 13) if n in (1, 12) or costs[n - 1] < min(costs[: n - 1])]
    progress = manager.get(session)["result"]["progress"]
    assert [(step["spent"], step["values"]["cost"]) for step in progress] == [(2.5 * n, min(costs[:n])) for n in steps]


def test_the_tree_reads_true_of_the_measured_rows(manager):
    rows = [case | {"side": "left" if case["x"] < 5 else "right", "x": None} for case in GRID]
    tests, leaves = {"≤": operator.le, ">": operator.gt, "is": operator.eq, "is not": operator.ne}, {}

    def walk(branches, among):
        for branch in branches:
            name, *verb, value = branch["if"].split()
            held = [
                row for row in among if tests[" ".join(verb)](rows[row][name], int(value) if name == "y" else value)
            ]
            assert (branch["rows"], branch["medians"]["speed"]) == (
                len(held),
                statistics.median(GRID[r]["y"] for r in held),
            )
            leaves.update(dict.fromkeys(held, branch["leaf"]))
            walk(branch["then"], held)

    session = measured_search(manager, rows)
    walk(tree := manager.get(session)["result"]["tree"], SOME)
    assert "side is" in str(tree)
    ranking = manager.table(f"{session}/ranking")
    assert {int(line["askwise_row"]): int(line["askwise_leaf"]) for line in ranking if line["cost measured"]} == leaves


def test_the_ranking_keeps_measured_and_predicted_apart(manager):
    session = measured_search(manager)
    ranking = manager.table(f"{session}/ranking")
    assert sorted(int(line["askwise_row"]) for line in ranking) == list(range(144))
    measured = [line for line in ranking if line["cost measured"]]
    assert sorted(int(line["askwise_row"]) for line in measured) == list(SOME)
    assert int(measured[0]["askwise_row"]) == manager.get(session)["result"]["best"]["row"]
    assert [float(line["speed predicted"]) for line in ranking] == approx([int(line["y"]) for line in ranking], abs=0.6)
    assert "2 measured rows" in manager.refused(409, f"{manager.start_search()}/ranking", "GET")


def test_a_second_pool_is_ranked_by_the_same_model(manager):
    rows = [case | {"doors": ["2", "4", "5more"][case["y"] % 3]} for case in GRID]
    session = measured_search(manager, rows)
    predicted = {line["askwise_row"]: line["cost predicted"] for line in manager.table(f"{session}/ranking")}
    others = [dict(reversed(rows[row].items())) for row in (1, 99, 60)] + [rows[3] | {"colour": "new", "x": None}]
    ranking = manager.table(f"{session}/ranking", pool_id=manager.pool(others))
    by_row = {int(line["askwise_row"]): float(line["cost predicted"]) for line in ranking}
    assert [by_row[row] for row in range(3)] == approx([float(predicted[row]) for row in ("1", "99", "60")], rel=1e-3)
    assert len(ranking) == 4
    assert "cost measured" not in ranking[0]
    assert 'no column "y"' in manager.refused(422, f"{session}/ranking?pool_id={manager.pool([{'x': 1}])}", "GET")


def test_the_tree_orders_groups_by_the_medians_that_it_shows(manager):
    # Group "a" has the worse medians on both goals, and the better mean because of its two outliers.
    results = {"a": [10, 10, 10, -100, -100], "b": [9, 9, 9, 60, 60]}
    rows = [{"group": group} for group, values in results.items() for _ in values]
    values = [value for group_values in results.values() for value in group_values]
    observations = [{"row": row, "values": {"cost": value, "speed": -value}} for row, value in enumerate(values)]
    session = manager.start_search(pool_id=manager.pool(rows), goals=TWO_GOALS, observations=observations)
    tree = manager.get(session)["result"]["tree"]
    assert [(branch["medians"]["cost"], branch["leaf"]) for branch in tree] == [(9, 1), (10, 2)]
    assert {(row["group"], row["askwise_leaf"]) for row in manager.table(f"{session}/ranking")} == {
        ("b", "1"),
        ("a", "2"),
    }
