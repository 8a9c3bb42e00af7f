import pytest

from tests.support.api import GRID, cost_of


def test_a_search_spends_its_requests_and_names_the_best_row_measured(manager, specialist):
    session = manager.start_search(max_requests=20)
    asked, state = specialist.play_search(session), manager.get(session)
    assert [query["phase"] for query in asked] == ["search"] * 15 + ["check"] * 5
    assert len({query["row"] for query in asked}) == state["requests_used"] == 20
    assert state["result"]["best"]["values"]["cost"] == min(cost_of(query["values"])["cost"] for query in asked)
    assert state["result"]["best"]["values"] == cost_of(GRID[state["result"]["best"]["row"]])
    assert state["stop"]["reason"] == "resources_exhausted"


@pytest.mark.parametrize(
    ("name", "style"), [("cost", "plain"), ("Cost-", "plain"), ("Price-", "ezr"), ("truth!", "ezr")]
)
def test_answers_left_in_the_pool_reach_neither_specialist_nor_strategy(manager, name, style):
    def queries_given(sign):
        rows = [case | {name: sign * cost_of(case)["cost"] + row % (3 + sign)} for row, case in enumerate(GRID)]
        rows = [{key.capitalize() if key in "xy" else key: cell for key, cell in row.items()} for row in rows]
        session = manager.start_search(
            pool_id=manager.post("/pools", name="p", rows=rows, header_style=style)["id"], max_requests=14
        )
        while query := manager.next(session):
            assert list(query["values"]) == ["X", "Y", "colour"]
            manager.answer(query, values=cost_of(GRID[query["row"]]))
            yield query["row"]

    assert list(queries_given(1)) == list(queries_given(-1))


def test_hidden_columns_are_not_shown(manager):
    assert list(manager.next(manager.start_search(hidden_columns=["colour"]))["values"]) == ["x", "y"]


def test_named_rows_are_held_out(manager):
    session = manager.start_search(holdout=True, holdout_rows=list(range(40)), max_requests=12, check=2)
    assert [query["row"] < 40 for query in manager.play_search(session)] == [False] * 10 + [True] * 2
    assert manager.get(session)["result"]["best"]["row"] < 40


def test_a_round_is_shared_out_and_the_next_waits_for_all_of_it(manager, specialist, colleague):
    session = manager.start_search(strategy="poles")
    slow = specialist.next(session)
    others = colleague.play_search(session)
    assert len({query["row"] for query in (slow, *others)}) == 4
    assert colleague.post(f"{session}/next") == {"status": "wait", "waiting_for": "others"}
    specialist.answer(slow, values=cost_of(slow["values"]))
    assert colleague.post(f"{session}/next")["status"] == "ask"


def test_a_correction_changes_the_winner(manager):
    session = manager.start_search(max_requests=6)
    manager.play_search(session)
    worst = max(manager.items(f"{session}/answers"), key=lambda answer: answer["values"]["cost"])
    manager.post(f"/answers/{worst['id']}/correction", values={"cost": -1})
    assert manager.get(session)["result"]["best"]["row"] == worst["row"]
