"""What a program relies on: its own role, filters, idempotency keys, and the refusal of what is misspelt."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from app.services.upkeep import sweep

BUDGET = {"name": "b", "unit": "h", "limit": 1}
TYPES = [{"type": type_} for type_ in "XXXY"]


@pytest.fixture
def program(client_for):
    return client_for("program", "client")


def test_a_client_submits_streams_and_reads_its_own_results(program, manager, specialist):
    session = manager.start_rule(pool_id=program.pool(TYPES), stream={"arrivals": 100}, error_loss=50)
    assert program.post(f"{session}/arrivals", values={"type": "Y"})["verdict"] == "ask"
    specialist.answer(specialist.next(session), label="0")
    assert program.get(session)["requests_used"] == len(program.table(f"{session}/answers/export")) == 1
    assert program.post(f"{session}/predict", rows=TYPES)["labels"] == ["0"] * 4
    manager.post(f"{session}/rules", name="first")
    assert program.post("/rules/1/predict", rows=TYPES)["labels"] == ["0"] * 4


def test_a_client_reaches_nothing_else(program, manager):
    theirs = manager.start_rule(budget_id=manager.budget(9))
    own = manager.start_rule(pool_id=program.pool(TYPES))
    manager.post(f"{theirs}/rules", name="first")
    assert [[one["id"] for one in program.items(path)] for path in ("/pools", "/sessions", "/desk")] == [[2], [2], []]
    for path in (
        "/pools/1",
        "/pools/1/export",
        "/rules/1/file",
        f"{own}/predictions?pool_id=1",
        theirs,
        f"{theirs}/answers",
    ):
        program.refused(404, path, "GET")
    program.refused(404, f"{own}/next")
    program.refused(403, "/budgets", **BUDGET)
    program.refused(403, "/budgets/1", "PATCH", limit=99)
    program.refused(403, "/sessions", **manager.search_settings(pool_id=2, budget_id=1))
    assert "is a client" in manager.refused(422, own, "PATCH", specialists=["program"])
    assert [program.http.get(path).status_code for path in ("/account", "/pools/2")] == [200, 403]


def test_lists_are_filtered(manager, specialist):
    search, rule = manager.start_search(name="100% Steel"), manager.start_rule(budget_id=manager.budget(9))
    specialist.play_rule(rule, X="0", Y="0")
    manager.post(f"{rule}/observations", row=95, label="0")

    def found(path, key, **which):
        return [one[key] for one in manager.get(path, **which)["items"]]

    assert found("/sessions", "id", name="% steel") == found("/sessions", "id", purpose="search") == [int(search[-1])]
    assert found("/sessions", "id", name="%%") == found("/families", "id", kind="learned") == []
    assert found(f"{rule}/answers", "row", user="manager") == [95]
    assert found("/ledger", "amount", kind="spent", budget_id=1, limit=5) == [manager.get(rule)["spent"]]


def test_what_is_misspelt_is_refused_wherever_it_stands(manager):
    session = manager.start_rule()
    assert "budgt_id" in manager.refused(422, "/sessions", **manager.rule_settings(budgt_id=1))
    assert "budget_id" in manager.refused(422, "/sessions?budget_id=1", **manager.rule_settings())
    assert "no body" in manager.refused(422, f"{session}/clone", budget_id=1)
    assert "shet" in manager.send("POST", "/pools", files={"file": b"a\n1"}, data={"shet": "x"}).json()["detail"]
    assert len(manager.items("/sessions")) == 1


def test_each_creating_call_counts_once_with_its_key(manager):
    settings = manager.rule_settings()
    for number, (path, listed, arguments) in enumerate(
        [
            ("/budgets", None, {"json": BUDGET}),
            ("/pools", None, {"json": {"name": "p", "rows": TYPES}}),
            ("/pools", None, {"files": {"file": b"a\n1\n"}}),
            ("/families/upload", "/families", {"files": {"file": b"rule,X\na,0\nb,1"}, "data": {"name": "f"}}),
            ("/sessions", None, {"json": settings}),
            ("/sessions/1/clone", "/sessions", {}),
            ("/sessions/1/observations", "/sessions/1/answers", {"json": {"row": 0, "label": "0"}}),
            ("/sessions/1/rules", None, {"json": {"name": "first"}}),
            ("/rehearsals", None, {"json": {"session": settings, "runs": 2}}),
            ("/rehearsals/1/sessions", "/sessions", {"json": {"strategy": "random"}}),
        ]
    ):
        before = len(manager.items(listed or path))
        first, again = (
            manager.call("POST", path, headers={"Idempotency-Key": f"k{number}"}, **arguments) for _ in "12"
        )
        assert (first, len(manager.items(listed or path))) == (again, before + 1), path


def test_a_key_belongs_to_one_call_of_one_caller_for_a_week(manager, admin, backend, clock):
    def create(caller=manager, **changes):
        return caller.send("POST", "/budgets", json=BUDGET | changes, headers={"Idempotency-Key": "k"}).json()

    with ThreadPoolExecutor(6) as threads:
        assert len({one["id"] for one in threads.map(lambda _: create(), range(6))}) == 1
    assert "used for a different call" in create(limit=2)["detail"]
    create(admin)
    clock.advance(days=8)
    sweep(backend)
    create()
    assert len(manager.items("/budgets")) == 3


def test_a_program_can_hold_several_queries(manager):
    session = manager.start_search()
    first = manager.next(session)
    second = manager.post(f"{session}/next", busy_with=[first["id"]])["query"]
    assert second["row"] != first["row"]
    assert manager.post(f"{session}/next", busy_with=[first["id"]])["query"] == second
