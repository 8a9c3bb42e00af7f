"""Changed premises, what-ifs, and the policy that they lead to."""

from pytest import approx

from tests.support.api import ROW_OF_X, WORKED_RULES


def revise(api, session, **changes):
    return api.call("PATCH", session, json=changes)


def test_a_new_price_recalculates_and_frees_the_money_of_the_query_that_it_replaces(manager):
    budget = manager.budget(10)
    session = manager.start_rule(budget_id=budget)
    state = revise(manager, session, price={"by_type": {"Y": 3.2}})
    assert (state["plan"]["total"], state["premises_version"], manager.money(budget)) == (approx(4.25), 2, (0, 2))
    assert revise(manager, session, price={"by_type": {"Y": "3.20"}})["premises_version"] == 2
    assert revise(manager, session, price={"by_type": {"Y": None}})["plan"]["total"] == approx(1 + 0.55 * 2)


def test_a_change_reopens_a_stopped_session_and_history_keeps_each_querys_premises(manager):
    session = manager.start_rule(price={"by_type": {"X": 2, "Y": 3.2}})
    assert manager.play_rule(session, X="0") == "X"
    assert revise(manager, session, error_loss=2)["status"] == "running"
    held = manager.next(session)
    revise(manager, session, price={"by_type": {"Y": 1}})
    manager.answer(held, label="1")
    answers = manager.items(f"{session}/answers")
    assert [(answer["premises_version"], answer["price"]) for answer in answers] == [(1, 2), (2, 3.2)]
    versions = manager.items(f"{session}/premises")
    assert [(one["version"], one["settings"]["error_loss"]) for one in versions] == [(1, 1), (2, 2), (3, 2)]


def test_a_lower_budget_limit_recalculates(manager):
    budget = manager.budget(10)
    session = manager.start_rule(budget_id=budget)
    manager.call("PATCH", f"/budgets/{budget}", json={"limit": 4})
    assert manager.get(session)["plan"]["total"] == approx(4.25)


def test_after_a_contradiction_a_revised_family_or_answer_model_resumes_with_every_answer(manager):
    wider = manager.family([*WORKED_RULES, {"name": "h4", "prior": 0.01, "labels": {"X": "1", "Y": "0"}}])
    for changes, likeliest in ({"family_id": wider}, "h4"), ({"answer_error": 0.1}, "h1"):
        session = manager.start_rule()
        bought = manager.answer(manager.next(session), label="0")
        observed = manager.post(f"{session}/observations", row=ROW_OF_X, label="1")
        conflict = manager.get(session)["stop"]["figures"]["conflict"]
        assert [one["answer_id"] for one in conflict] == [observed["id"], bought["id"]]
        state = revise(manager, session, **changes)
        posterior = state["result"]["posterior"]
        assert (max(posterior, key=posterior.get), state["spent"]) == (likeliest, 3)


def test_a_change_that_would_orphan_an_answer_or_overspend_is_refused(manager):
    session = manager.start_rule()
    manager.next(session)
    other_labels = manager.family([{"name": "h", "labels": {"X": "0", "Y": "2"}}], labels=["0", "2"])
    for status, changes, cause in [
        (422, {"family_id": other_labels}, 'lacks "1"'),
        (422, {"budget_id": manager.budget(1)}, "`budget_id` cannot change"),
        (422, {"stream": {"arrivals": 4}}, "between a pool and a `stream`"),
        (422, {"prise": 1}, "prise"),
        (422, {"prise": None}, "prise"),
        (409, {"max_requests": 0}, "1 request already answered or out"),
    ]:
        assert cause in manager.refused(status, session, "PATCH", **changes)
    assert manager.get(session)["premises_version"] == 1
    manager.post(f"{session}/stop")
    assert "has ended" in manager.refused(409, session, "PATCH", error_loss=9)
    assert "cannot change" in manager.refused(422, manager.start_search(), "PATCH", check=2)


def test_a_what_if_saves_nothing_and_gives_the_price_at_which_the_choice_flips(manager):
    session = manager.start_rule()
    before = manager.get(session)
    flips = manager.post(f"{session}/what-if")["flips"]
    # X first costs p + 2.25, and Y first 3 + 0.55 p. They meet at 5/3.
    assert [(flip["type"], flip["flips_at"], flip["then"]["ask"], flip["exact"]) for flip in flips] == [
        ("Y", 3.15, ["X"], True),
        ("X", approx(5 / 3), ["X"], True),
    ]
    dearer = manager.post(f"{session}/what-if", changes={"price": {"by_type": {"Y": 3.2}}})
    assert (dearer["ask"], dearer["plan"]["total"], dearer["flips"][1]["flips_at"]) == (["X"], approx(4.25), 3.15)
    assert {"ask": ["Y"], "answerers": None, "total": approx(4.3)} in dearer["comparison"]["conditional"]["options"]
    assert manager.post(f"{session}/what-if", changes={"max_requests": 1})["ask"] == ["X"]
    assert manager.post(f"{session}/what-if", money_left=1)["stop"]["reason"] == "resources_exhausted"
    assert manager.get(session) == before


def outline(node):
    after = {branch["answers"][0]["label"]: outline(branch) for branch in node["branches"]}
    return ("".join(node["ask"]), after) if node["ask"] else node["stop"]


def test_the_policy_says_what_to_ask_after_each_answer_and_why_it_stops(manager):
    settled = {"0": "adequate", "1": "adequate"}
    for settings, wanted in [
        ({}, ("Y", {"0": "adequate", "1": ("X", settled)})),
        ({"strategy": "one_step"}, ("X", {"0": "not_worth_cost", "1": "adequate"})),
        ({"max_requests": 1, "error_loss": 2}, ("X", {"0": "resources_exhausted", "1": "adequate"})),
        (
            {"cannot_tell": {"X": 0.5}, "price": {"by_type": {"X": 2, "Y": 1}}},
            ("Y", {"0": "adequate", "1": ("X", settled | {None: "pool_exhausted"})}),
        ),
        ({"adequate_loss": 12}, "adequate"),
    ]:
        assert outline(manager.get(f"{manager.start_rule(**settings)}/policy")) == wanted
    root = manager.get(f"{manager.start_rule()}/policy", nodes=2)
    assert outline(root) == ("Y", {"0": "adequate", "1": None})
    assert (root["price"], root["branches"][1]["chance"]) == approx((3, 0.55))


def test_the_comparison_has_each_indicators_true_total_and_the_cost_of_planning(manager):
    strategies = manager.get(f"{manager.start_rule(planning_price=2)}/comparison")["strategies"]
    totals = {"conditional": 4.1, "one_step": 4.25, "uncertainty": 4.1, "coverage": 4.25}
    assert {name: strategies[name]["total"] for name in totals} == approx(totals)
    assert all(one["exact"] and one["planning_cost"] == 2 * one["planning_seconds"] > 0 for one in strategies.values())


def test_broken_text_and_deep_nesting_are_refused(manager):
    session, json = manager.start_rule(), {"content-type": "application/json"}
    for changes in [
        '{"\\ud800": 1}',
        '{"examples": {"X": "\\ud800"}}',
        '{"price": {"by_type": {"\\ud800": 1}}}',
        '{"error_loss": NaN}',
        '{"name": null}',
        '{"moves":' + '{"a":' * 500 + "1" + "}" * 501,
        "[1]",
    ]:
        for method, path, body in (
            ("PATCH", session, changes),
            ("POST", f"{session}/what-if", f'{{"changes":{changes}}}'),
        ):
            assert manager.send(method, path, content=body, headers=json).status_code == 422, changes


def test_the_largest_figures_allowed_still_plan(manager):
    session = manager.start_rule(error_loss=1e15, receiving={"total": 1e15}, price={"default": 1e9}, required_loss=0)
    assert manager.post(f"{session}/what-if")["plan"] == approx({"total": 1.55e9, "lower_bound": 1.55e9, "exact": True})
