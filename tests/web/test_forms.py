import html
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from app.web.shortcuts import MOST_BUTTONS, choose_keys


def test_the_rule_form_carries_prices_and_a_partly_filled_loss_matrix(manager):
    form = manager.rule_settings() | {
        "price": "2",
        "type_price_of": ["X", "Y"],
        "type_price": ["", "0,5"],
        "max_requests": "1",
    }
    form |= {"error_loss": "2", "true": ["0", "1"], "predicted": ["1", "0"], "loss": ["", "4"], "hold_minutes": "5"}
    session = manager.http.post("/new", data=form).headers["location"]
    comparison = manager.get(f"{session}/comparison")
    assert comparison["act_now"]["total"] == approx(95 * 0.1 * 4 + 5 * 0.45 * 2)
    assert {"ask": ["Y"], "answerers": None, "total": approx(0.5 + 95 * 0.1 * 4)} in comparison["one_step"]["options"]
    assert manager.get(session)["max_requests"] == 1


@pytest.mark.parametrize("rules", ["Rule\tX\tPrior\nb\tyes\t0,75\na\tno\t0,25\n", "name,X,prior\nb,yes,75%\na,no,25 %"])
def test_a_family_is_uploaded(manager, rules):
    manager.http.post("/families", data={"name": "f"}, files={"file": ("rules.csv", rules)})
    session = manager.start_rule(pool_id=manager.pool([{"type": "X"}]), family_id=1, price={})
    assert manager.get("/families/1")["labels"] == ["no", "yes"]
    assert manager.get(session)["result"]["posterior"] == {"b": 0.75, "a": 0.25}


def test_a_bad_table_of_rules_is_refused_with_its_line(manager):
    for rules, cause in [
        ("rule,prior,X\na,1,0\nb,1,", "empty on line 3"),
        ("rule,prior,X\na,1,0\nb,-1,1", "line 3"),
        ("rule,prior,X\na,1,0\nb,high,1", "line 3"),
    ]:
        response = manager.http.post("/families", data={"name": "f"}, files={"file": ("rules.csv", rules)})
        assert response.status_code == 422
        assert cause in response.text


def test_a_mistyped_number_cannot_correct_another_sessions_answer(manager):
    first, second = manager.start_rule(), manager.start_rule()
    answer = manager.answer(manager.next(first), label="0")
    assert manager.http.post(f"{second}/corrections", data={"answer_id": answer["id"], "label": "1"}).status_code == 404


def test_every_page_renders_empty_and_filled(client_for):
    admin = client_for("admin", "admin")
    pages = ["/", "/pools", "/families", "/budgets", "/desk", "/people", "/account", "/new", "/ledger", "/families/new"]
    assert {admin.http.get(page).status_code for page in pages} == {200}
    rule, search = admin.start_rule(budget_id=admin.budget(9), max_requests=3), admin.start_search(holdout=True)
    admin.play_rule(rule, X="0", Y="1")
    admin.play_search(search, 5)
    pages += ["/pools/1", "/families/1", "/budgets/1", "/desk/1", "/new/prices?family_id=1", f"{rule}/comparison"]
    pages += [f"{rule}/policy", f"{rule}/premises", f"{rule}/arrivals"]
    pages += [
        f"{rule}/manage",
        f"{search}/manage",
        "/desk/1/answers",
        "/answers/1/correction",
        "/ledger/total?kind=spent",
    ]
    pages += [rule, search, f"{search}?after=4", *(f"/new/settings?pool_id=1&purpose={p}" for p in ("rule", "search"))]
    assert {admin.http.get(page).status_code for page in pages} == {200}


def test_a_labels_key_is_the_label_itself_or_its_initial():
    assert choose_keys(["1", "0", "10"]) == {"1": "1", "0": "0", "10": "a"}
    assert choose_keys(["spam", "Sales", "other"]) == {"spam": "s", "Sales": "1", "other": "o"}


@given(st.lists(st.text("aAb012é ", min_size=1, max_size=3), min_size=2, max_size=MOST_BUTTONS, unique=True))
def test_every_label_gets_a_key_of_its_own(labels):
    keys = choose_keys(labels)
    assert len({keys[label] for label in labels}) == len(labels)


def test_a_new_budget_comes_to_be_only_with_its_session(manager):
    form = manager.rule_settings() | {"price": "2", "limit": "7,5", "unit": "hours", "exploration": "0.1"}
    refused = manager.http.post("/new", data=form | {"specialists": "nobody"}, headers={"HX-Request": "true"})
    assert (refused.status_code, manager.items("/budgets")) == (422, [])
    assert '["specialists"]' in refused.text
    session = manager.get(manager.http.post("/new", data=form).headers["location"])
    assert (session["unit"], manager.get(f"/budgets/{session['budget_id']}")["limit"]) == ("hours", 7.5)


def test_a_family_comes_back_from_its_grid_as_it_was(manager):
    rules = [
        {"name": "a, b", "prior": 1, "labels": {"X;Y": 'say "no"', "Z": "0"}},
        {"name": "c", "prior": 3, "labels": {"X;Y": "0", "Z": "0"}},
    ]
    editor = manager.http.get(f"/families/new?copy_of={manager.family(rules, ['say "no"', '0'])}").text
    cells = [html.unescape(cell) for cell in re.findall(r'name="cell" value="([^"]*)"', editor)]
    manager.http.post("/families", data={"name": "copy", "width": 4, "cell": cells})
    session = manager.start_rule(pool_id=manager.pool([{"type": "X;Y"}]), family_id=2, price={})
    assert manager.get(session)["result"]["posterior"] == {"a, b": 0.25, "c": 0.75}
    assert manager.get("/families/2")["labels"] == ["0", 'say "no"']


def test_the_path_taken_is_shown_also_where_it_left_the_plan(manager):
    session = manager.start_rule()
    manager.answer(manager.next(session), label="1")
    manager.call("PATCH", session, json={"price": {"by_type": {"Y": 9}}})
    shown = " ".join(re.sub("<[^>]+>", "", manager.http.get(f"{session}/policy").text).split())
    assert shown.startswith("Ask about Y Heard Y = 1: ask about X for 2")
