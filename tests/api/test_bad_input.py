"""Bad input gets a 4xx that names the cause, and changes nothing."""

import json

import pytest
from sqlalchemy import select

from app.store.schema import metadata
from tests.support.api import GOALS, WORKED_RULES

NAN, INFINITY = float("nan"), float("inf")


@pytest.fixture
def refuses(backend, manager):
    def everything():
        with backend.database.read() as connection:
            return [set(map(repr, connection.execute(select(table)))) for table in metadata.sorted_tables]

    def check(path, body, cause, status=422, client=manager):
        before = everything()
        content = body if isinstance(body, bytes) else json.dumps(body)
        response = client.send("POST", path, content=content, headers={"Content-Type": "application/json"})
        assert (response.status_code, response.headers["content-type"]) == (status, "application/problem+json"), (
            response.text
        )
        assert cause in response.json()["detail"]
        assert everything() == before

    return check


def test_families(refuses):
    h1, h2, _ = WORKED_RULES
    for change, cause in [
        ({"rules": [h1 | {"prior": -0.1}]}, "rules.0.prior: Input should be greater than or equal to 0"),
        ({"rules": [h1 | {"prior": NAN}]}, "rules.0.prior"),
        ({"rules": [h1 | {"prior": 0}]}, "Every prior is 0"),
        ({"rules": [h1, h1]}, 'rule name "h1" is given more than once'),
        ({"rules": [h1, h2 | {"labels": {"X": "0"}}]}, 'Rule "h2" gives no label to the type "Y"'),
        ({"rules": [h1 | {"labels": {"X": "2"}}]}, 'unknown label "2"'),
        ({"rules": []}, "rules"),
        ({"labels": ["0", "0"]}, 'label "0" is given more than once'),
        ({"name": "a\0b"}, "control characters"),
        ({"name": "\ud800"}, "name"),
    ]:
        refuses(
            "/families", {"name": "f", "kind": "table", "labels": ["0", "1"], "rules": WORKED_RULES} | change, cause
        )


def test_rule_sessions(refuses, manager):
    versions = manager.family([{"name": "a", "labels": {"1.1": "0", "1.10": "1"}}])
    settings = manager.rule_settings()
    for change, cause in [
        ({"pool_id": manager.pool([{"type": "X"}, {"type": "Z"}])}, 'No rule covers the type "Z"'),
        ({"pool_id": manager.pool([{"type": "X"}, {}])}, "Row 1 of the pool has no type"),
        ({"pool_id": manager.pool([{"type": 1.1}]), "family_id": versions, "price": {}}, "are one number"),
        ({"type_column": "kind"}, 'no column "kind"'),
        ({"pool_id": 999}, "no pool 999"),
        ({"pool_id": 10**30}, "pool_id"),
        ({"family_id": 999}, "no family 999"),
        ({"budget_id": 999}, "no budget 999"),
        ({"budget": 1}, "budget: Extra inputs"),
        ({"strategy": "poles"}, 'no strategy "poles"'),
        ({"specialists": ["nobody"]}, 'no user "nobody"'),
        ({"price": {"by_type": {"Z": 1}}}, 'type "Z"'),
        ({"price": {"default": -1}}, "price.default"),
        ({"price": {"default": 1e-7}}, "decimal places"),
        ({"error_loss": {"0": {"1": 1}}}, 'predict "0" when the truth is "1"'),
        ({"error_loss": {"2": {"1": 1}}}, 'label "2" is unknown'),
        ({"error_loss": {"0": {"1": -1}}}, "error_loss.0.1: Input should be greater"),
        ({"answer_error": 1}, "answer_error"),
        ({"purpose": "guess"}, "purpose"),
    ]:
        refuses("/sessions", settings | change, cause)


def test_search_sessions(refuses, manager):
    settings = manager.search_settings()
    for change, cause in [
        ({"goals": []}, "goals"),
        ({"goals": GOALS * 2}, "more than once"),
        ({"goals": [{"name": "cost"}]}, "needs a direction"),
        ({"goals": [{"name": "cost", "weight": 0}]}, "needs a weight above 0"),
        ({"goals": [GOALS[0] | {"at_least": 2, "at_most": 1}]}, "at least 2 and at most 1"),
        ({"goals": [GOALS[0] | {"tolerance": 1}]}, "no target"),
        ({"goals": [GOALS[0] | {"worth": 1}, {"name": "time", "target": 2}]}, 'worth for "time" too'),
        ({"goals": [GOALS[0] | {"worth": 1}], "strategy": "poles"}, "Only the strategy bayes"),
        ({"price": {"column": "colour"}}, 'must hold numbers, but row 0 has "r"'),
        ({"price": {"column": "fee"}}, 'no column "fee"'),
        ({"price": {"column": "x"}, "pool_id": manager.pool([{"x": 1}, {"x": -2}])}, "Row 1 has the price -2"),
        ({"premeasured": True}, "no column named like a goal"),
        ({"observations": [{"row": 144, "values": {"cost": 1}}]}, "no row 144"),
        ({"observations": [{"row": 3, "values": {"time": 1}}]}, 'row 3 is refused. There is no goal "time"'),
        ({"check": 9, "max_requests": 8}, "check is 9"),
        ({"holdout": True, "check": 0}, "at least one check"),
        ({"holdout_rows": [1]}, "holdout is not true"),
        ({"holdout": True, "holdout_rows": [144]}, "last row is 143"),
        ({"holdout": True, "holdout_rows": []}, "at least one row"),
        ({"hidden_columns": ["x", "y", "colour"]}, "no column left"),
    ]:
        refuses("/sessions", settings | change, cause)


def test_answers(refuses, manager, specialist):
    rule, search = manager.start_rule(), manager.start_search(strategy="poles")
    label, values = (f"/queries/{manager.next(session)['id']}/answer" for session in (rule, search))
    unclaimed = manager.items(f"{search}/queries")[-1]["id"]
    refuses(label, {"label": "2"}, 'The label "2" is unknown. The labels are "0" and "1".')
    refuses(label, {"values": {"cost": 1}}, "is a `label`")
    refuses(label, {"label": "1"}, "someone else's", 403, specialist)
    refuses(f"/queries/{unclaimed}/answer", {"values": {"cost": 1}}, "not been handed to you", 403)
    refuses("/queries/999/answer", {"label": "1"}, "no query 999", 404)
    for value in (NAN, INFINITY, "inf", "many", None, True):
        refuses(values, {"values": {"cost": value}}, "values.cost")
    refuses(values, {"values": {}}, 'a number for "cost"')
    refuses(values, {"values": {"cost": 1}, "failure": "failed"}, "cannot also be failed")
    refuses(values, {"failure": "broken"}, "failure")
    refuses(label, {"label": "1", "failure": "failed"}, "has no `failure`")
    refuses(f"{rule}/worksheet", {"count": 1}, "does not offer this")
    refuses(f"{search}/worksheet", {"count": 401}, "count")
    refuses(f"{search}/worksheet", {"count": 2, "repeat": [7]}, "Row 7 has not been measured")
    refuses(values, {"values": {"cost": 1, "speed": 2}}, 'no goal "speed"')
    refuses(f"{rule}/observations", {"row": 100, "label": "1"}, "no row 100")
    refuses(f"{rule}/predict", {"rows": [{"type": "X"}, {"type": "Z"}]}, 'type "Z", in the column "type" at row 1')
    refuses(f"{search}/predict", {"rows": []}, "does not offer this")


def test_bodies(refuses):
    refuses("/budgets", b'{"name": ', "not valid JSON")
    refuses("/budgets", b"[" * 100_000, "body", 400)
    refuses("/budgets", b" " * (2**20 + 1), "1 MB", 413)
    refuses("/budgets", {"name": "b", "unit": "h", "limit": INFINITY}, "limit")
    refuses("/pools", b"[" * 100_000, "Invalid JSON")
    refuses("/pools", {"name": "p", "rows": []}, "empty")
    refuses("/pools", {"name": "p", "rows": [{"a": [1]}]}, "rows.0.a")
    refuses("/pools", {"name": "p", "rows": [{"a": INFINITY}]}, "rows.0.a")


def test_a_lone_surrogate_in_a_json_key_leaves_the_pool_list_readable(manager):
    pool = manager.upload(rb'{"\ud83d":[{"a":1}],"b":1}', "wrapped.json")
    assert (pool["size"], r'"\ud83d"' in pool["notes"][0]) == (1, True)
    assert len(manager.items("/pools")) == 1
    assert manager.http.get(f"/pools/{pool['id']}").status_code == 200


def test_a_nul_in_a_hidden_columns_name_affects_no_other_pool(manager):
    name = "a\0b"
    receiving_pool_id = manager.pool([{"type": "X"}])
    pool_id = manager.pool([{"type": type_, name: "cell"} for type_ in "XY"])
    manager.start_rule(pool_id=pool_id, hidden_columns=[name], receiving={"pool_id": receiving_pool_id})
    manager.call("DELETE", f"/pools/{manager.pool([{'x': 1}])}")
    manager.refused(409, f"/pools/{receiving_pool_id}", "DELETE")
    assert "NUL" in manager.refused(422, f"/pools/{pool_id}/embeddings", column=name)
