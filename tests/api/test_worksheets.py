import pytest

from tests.support.api import GRID, TWO_GOALS, as_csv, cost_of


def upload(person, session, lines):
    return person.send("POST", f"{session}/results", files={"file": ("results.csv", as_csv(lines))})


def filled_in(lines):
    return [line | cost_of(GRID[int(line["askwise_row"])]) for line in lines]


def test_a_search_can_be_run_in_batches(manager, client_for):
    budget = manager.budget(30)
    session = manager.start_search(budget_id=budget, max_requests=21)
    for done, size in (0, 8), (8, 8), (16, 5):
        sheet = manager.post(f"{session}/worksheet", count=8)
        assert manager.post(f"{session}/worksheet", count=8) == sheet
        assert sheet.get("note") == (None if size == 8 else "That is all that the limits allow.")
        assert manager.money(budget) == (done, size)
        lines = filled_in(manager.table(f"{session}/worksheet"))
        assert [int(line["askwise_query"]) for line in lines] == [query["id"] for query in sheet["queries"]]
        assert len(upload(client_for("deputy", "manager"), session, lines[::-1]).json()["recorded"]) == size
        assert upload(manager, session, lines).json() == {"recorded": [], "known_already": size}
    state = manager.get(session)
    assert (state["status"], state["result"]["measured"], state["result"]["best"]["values"]) == (
        "stopped",
        21,
        {"cost": 0},
    )


def test_a_worksheet_can_come_back_in_stages(manager):
    session = manager.start_search(goals=TWO_GOALS)
    manager.post(f"{session}/worksheet", count=4)
    lines = manager.table(f"{session}/worksheet")
    assert list(lines[0]) == ["askwise_query", "askwise_row", "x", "y", "colour", "cost", "speed", "askwise_failure"]
    first = [{"cost": 1, "speed": 2}, {"cost": 3.5}, {"askwise_failure": "Impossible"}, {}]
    upload(manager, session, [line | typed for line, typed in zip(lines, first, strict=True)]).raise_for_status()
    rest = manager.table(f"{session}/worksheet")
    assert rest == [lines[1] | {"cost": "3.5"}, lines[3]]
    upload(manager, session, [rest[0] | {"speed": 4}, rest[1] | {"cost": "failed"}]).raise_for_status()
    assert manager.table(f"{session}/worksheet") == []
    assert (manager.get(session)["spent"], manager.get(session)["result"]["measured"]) == (4, 2)


@pytest.mark.parametrize(
    ("change", "status", "cause"),
    [
        ({"cost": "12 or so"}, 422, '"cost" on line 4 is "12 or so"'),
        ({"askwise_row": 143}, 422, "line 4: This session has handed out no query"),
        ({"askwise_query": ""}, 422, "a result on line 4"),
        ({"askwise_failure": "failed"}, 422, "line 4: The answer has a value for every goal"),
        ({"askwise_failure": "spilt"}, 422, 'not "spilt"'),
        ({"cost": 999}, 409, "line 4: Query 3 already has a different answer"),
    ],
)
def test_one_bad_line_keeps_the_whole_file_out(manager, change, status, cause):
    session = manager.start_search()
    manager.post(f"{session}/worksheet", count=3)
    lines = filled_in(manager.table(f"{session}/worksheet"))
    upload(manager, session, lines[2:]).raise_for_status()
    response = upload(manager, session, [*lines[:2], lines[2] | change])
    assert (response.status_code, manager.get(session)["spent"]) == (status, 1)
    assert cause in response.json()["detail"]


def test_results_go_only_to_their_own_session_and_only_from_managers(manager, specialist):
    session, other = manager.start_search(), manager.start_search()
    manager.post(f"{session}/worksheet", count=2)
    lines = filled_in(manager.table(f"{session}/worksheet"))
    assert [upload(manager, other, lines).status_code, upload(specialist, session, lines).status_code] == [422, 403]
    manager.post(f"{session}/stop")
    assert "has ended" in manager.refused(409, f"{session}/worksheet", count=1)
    assert [answer["late"] for answer in upload(manager, session, lines).json()["recorded"]] == [True, True]


def test_a_replicate_can_be_bought_after_the_target_is_reached(manager):
    session = manager.start_search(goals=[{"name": "cost", "direction": "min", "target": 5}], max_requests=3)
    manager.answer(first := manager.next(session), values={"cost": 4})
    assert manager.get(session)["stop"]["reason"] == "adequate"
    assert "no request is left" in manager.refused(409, f"{session}/worksheet", repeat=[first["row"]] * 3)
    for _ in range(2):
        [query] = manager.post(f"{session}/worksheet", repeat=[first["row"]])["queries"]
    assert (query["row"], query["phase"]) == (first["row"], "repeat")
    manager.answer(query, values={"cost": 8})
    state = manager.get(session)
    assert (state["status"], state["spent"], state["result"]["best"]["values"]) == ("running", 2, {"cost": 6})


def test_text_that_looks_like_a_formula_stays_text(manager):
    pool = manager.pool([{"@name": "=1+1", "shift": -2}])
    session = manager.start_search(pool_id=pool, goals=[{"name": "-log p", "direction": "max"}])
    manager.post(f"{session}/worksheet", count=1)
    [line] = manager.table(f"{session}/worksheet")
    assert (line["'@name"], line["shift"]) == ("'=1+1", "-2")
    assert upload(manager, session, [line | {"'-log p": 3}]).json()["recorded"][0]["values"] == {"-log p": 3}


def test_a_features_unit_is_shown_unless_that_gives_it_a_goals_name(manager):
    pool = manager.pool([{"yield": "5%", "purity": "90%"}])
    session = manager.start_search(pool_id=pool, goals=[{"name": "yield (%)", "direction": "max"}])
    manager.post(f"{session}/worksheet", count=1)
    [line] = manager.table(f"{session}/worksheet")
    assert (line["yield"], line["purity (%)"], line["yield (%)"]) == ("5", "90", "")
