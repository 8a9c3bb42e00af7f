"""Audits of a frozen rule."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.fitted import plants, tickets

PLANTS, TRUTH = plants(160)


def audit_of(api, rule, **settings):
    settings = {"name": "audit", "purpose": "audit", "rule_id": rule["id"], "seed": 1} | settings
    return f"/sessions/{api.post('/sessions', **settings)['id']}"


def start_default_audit(api, session):
    return f"/sessions/{api.post(f'{session}/audit')['id']}"


def test_a_rule_is_audited_on_the_cases_that_it_did_not_learn_from(manager):
    rows = [row | {"known": TRUTH[n] if n < 10 else None} for n, row in enumerate(PLANTS)]
    session = manager.start_fitted(rows, ["keep", "cut"], label_column="known", hidden_columns=["id"], max_requests=20)
    taught = {query["row"] for query in manager.play_labels(session, TRUTH, 15)} | set(range(10))
    first = manager.post(f"{session}/rules", name="first")
    predicted = manager.post(f"/rules/{first['id']}/predict", rows=PLANTS)["labels"]
    taught |= {query["row"] for query in manager.play_labels(session, TRUTH)}
    before, pool = manager.get(session), manager.get(session)["pool_id"]

    audit = audit_of(manager, first, pool_id=pool, half_width=0.001)
    asked = manager.play_labels(audit, TRUTH)
    assert {query["row"] for query in asked} == set(range(160)) - taught
    assert set(asked[0]["values"]) == {"height", "soil", "age"}
    found = manager.get(audit)["result"]
    assert found["population"]["set_aside"] == 30
    assert found["low"] == found["high"] == sum(predicted[q["row"]] == TRUTH[q["row"]] for q in asked) / 130
    assert manager.get(session) == before

    for query in asked[:20]:
        manager.post(f"{session}/observations", row=query["row"], label=TRUTH[query["row"]])
    later = manager.post(f"{session}/rules", name="later")
    assert manager.get(audit)["result"] == found
    assert [len(manager.items(f"/rules/{rule['id']}/audits")) for rule in (first, later)] == [1, 0]
    assert manager.get(audit_of(manager, later, pool_id=pool))["result"]["population"]["set_aside"] == 50


def test_the_default_audit_takes_the_receiving_pool_and_the_sessions_budget_prices_and_losses(
    manager, specialist, colleague
):
    further = manager.pool([{"type": type_, "number": n} for n, type_ in enumerate("X" * 6 + "Y" * 2)])
    settings = {"budget_id": manager.budget(99), "specialists": ["specialist"], "error_loss_by_type": {"Y": 0.5}}
    session = manager.start_rule(receiving={"pool_id": further}, max_requests=0, **settings)
    audit = start_default_audit(manager, session)
    assert start_default_audit(manager, session) == audit
    assert [rule["name"] for rule in manager.items(f"{session}/rules")] == ["After 0 answers"]
    colleague.refused(404, f"{audit}/next")
    specialist.play_rule(audit, X="0", Y="0")
    state = manager.get(audit)
    assert (state["pool_id"], state["budget_id"], state["spent"]) == (further, settings["budget_id"], 6 * 2 + 2 * 3)
    assert state["result"]["accuracy"] == pytest.approx(0.75)
    assert state["result"]["mean_loss"] == pytest.approx({"estimate": 1 / 8, "low": 1 / 8, "high": 1 / 8})
    assert state["result"]["by_label"]["1"]["recall"] is None
    assert f'href="{audit}"' in manager.http.get(session).text
    assert "The rule “After 0 answers”" in manager.http.get(f"{audit}/report").text


def test_cases_that_the_rule_sends_to_a_person_are_left_out_and_further_labels_may_be_true(manager):
    session = manager.start_rule(referral_loss=0.3, max_requests=0)
    rule, pool = manager.post(f"{session}/rules", name="first"), manager.get(session)["pool_id"]
    audit = audit_of(manager, rule, pool_id=pool, labels=["other", "1", "0"], price={"default": 7}, half_width=0.2)
    asked = manager.play_labels(audit, ["other"] * 100)
    found = manager.get(audit)["result"]
    assert {(query["values"]["type"], query["price"]) for query in asked} == {("X", 7)}
    assert (found["population"]["no_prediction"], found["accuracy"], found["mean_loss"]["estimate"]) == (5, 0, 1)
    settings = {"name": "a", "purpose": "audit", "rule_id": rule["id"], "pool_id": pool}
    assert 'lacks "1"' in manager.refused(422, "/sessions", **settings, labels=["0", "other"])
    assert 'no column "type"' in manager.refused(422, "/sessions", **settings | {"pool_id": manager.pool(PLANTS)})


def test_receiving_cases_that_are_only_counts_cannot_be_drawn_from(manager):
    session = manager.start_rule(receiving={"counts": {"X": 1, "Y": 99}})
    response = manager.http.post(f"{session}/audit")
    assert (response.status_code, "only counts" in response.text) == (422, True)


def test_candidates_stay_hidden(manager):
    rows = [{"text": f"case {n}", "a": label, "b": "cut"} for n, label in enumerate(TRUTH)]
    session = manager.start_fitted(rows, ["keep", "cut"], family={"kind": "candidates", "columns": ["a", "b"]})
    manager.play_labels(session, TRUTH, 6)
    assert list(manager.next(start_default_audit(manager, session))["values"]) == ["text"]


def test_a_download_of_predictions_is_audited_without_its_bought_rows_or_its_chances(manager):
    session = manager.start_fitted(PLANTS, ["keep", "cut"])
    manager.play_labels(session, TRUTH, 12)
    file = manager.send("GET", f"{session}/predictions").content
    pool = manager.call("POST", "/pools", files={"file": ("predictions.csv", file)})["id"]
    columns = {"prediction_column": "askwise_predicted", "confidence_column": None}
    audit = manager.start_audit(None, pool_id=pool, labels=["keep", "cut"], **columns)
    assert manager.get(audit)["result"]["population"]["set_aside"] == 12
    assert list(manager.next(audit)["values"]) == list(PLANTS[0])


@pytest.mark.parametrize("start", ["default", "settings"])
def test_an_audit_inherits_the_sessions_current_visibility(manager, specialist, colleague, start):
    session = manager.start_fitted(PLANTS, ["keep", "cut"], desk={"omitted_columns": ["age"]})
    manager.play_labels(session, TRUTH, 5)
    rule = manager.post(f"{session}/rules", name="first")
    desk = {"omitted_columns": ["age", "id"], "instructions": "Look at the soil."}
    manager.call("PATCH", session, json={"desk": desk, "specialists": ["specialist"]})
    if start == "default":
        audit = start_default_audit(manager, session)
    else:
        audit = audit_of(manager, rule, pool_id=1, desk={"omitted_columns": []}, specialists=[])
    query = specialist.next(audit)
    assert (list(query["values"]), query["instructions"]) == (["height", "soil"], "Look at the soil.")
    colleague.refused(404, f"{audit}/next")


def test_a_finished_audit_is_not_started_again_unless_a_manager_ended_it(manager):
    session = manager.start_fitted(PLANTS, ["keep", "cut"])
    manager.play_labels(session, TRUTH, 20)
    ended = start_default_audit(manager, session)
    manager.post(f"{ended}/stop")
    with ThreadPoolExecutor(4) as executor:
        (audit,) = set(executor.map(lambda _: start_default_audit(manager, session), range(4)))
    assert audit != ended
    manager.play_labels(audit, TRUTH)
    assert start_default_audit(manager, session) == manager.http.post(f"{session}/audit").headers["location"] == audit
    assert len(manager.items("/sessions")) == 3


@pytest.mark.parametrize("has_text", [True, False])
def test_training_cases_that_recur_in_another_pool_are_set_aside(manager, has_text):
    rows, truth = tickets(160) if has_text else (PLANTS, TRUTH)
    session = manager.start_fitted(rows, sorted(set(truth)))
    training_rows = {query["row"] for query in manager.play_labels(session, truth, 12)}
    rule = manager.post(f"{session}/rules", name="first")
    # A later export: in another order, with other ids, and with its text spaced and cased differently.
    changes = (lambda row: {"text": row["text"].upper().replace(" ", "  ")}) if has_text else (lambda _: {})
    exported_rows = [row | changes(row) | {"id": f"N-{index}"} for index, row in enumerate(reversed(rows))]
    pool_id = manager.pool(exported_rows)
    audit = audit_of(manager, rule, pool_id=pool_id, half_width=0.001)
    asked_rows = {159 - query["row"] for query in manager.play_labels(audit, truth[::-1])}
    assert asked_rows == set(range(160)) - training_rows
    unfiltered = audit_of(manager, rule, pool_id=pool_id, exclude_recurring=False)
    assert manager.get(unfiltered)["result"]["population"]["set_aside"] == 0


def test_a_streams_training_cases_are_set_aside(manager):
    rows, topics = tickets(60)
    session = manager.start_fitted(rows, sorted(set(topics)), stream={"arrivals": 100})
    manager.post(f"{session}/arrivals", values=rows[7])
    manager.answer(manager.next(session), label=topics[7])
    assert manager.get(start_default_audit(manager, session))["result"]["population"]["set_aside"] == 1


def test_equal_rows_of_a_few_categories_are_different_cases(manager):
    session = manager.start_rule()
    manager.play_rule(session, X="0", Y="1")
    assert manager.get(start_default_audit(manager, session))["result"]["population"]["set_aside"] == 2
