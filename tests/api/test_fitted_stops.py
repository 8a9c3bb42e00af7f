"""What a fitted session reports at its stop: free labels, added labels, duplicates and calibrated downloads."""

import numpy as np
import pytest
from pytest import approx

from app.portable.files import read_rule
from tests.support.fitted import TOPICS, plants, tickets
from tests.support.rehearsals import standings_of, start_rehearsal, with_truth, work

pytestmark = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
UNIT_PRICE = {"default": 1}


def make_model_labelled_rows():
    """Return 400 tickets with a `model` column that is wrong on about 15% of them, and the true topics."""
    rows, topics = tickets(400)
    rng = np.random.default_rng(0)
    labels = [topic if rng.random() > 0.15 else min(set(TOPICS) - {topic}) for topic in topics]
    return [row | {"model": label} for row, label in zip(rows, labels, strict=True)], topics


def make_duplicate_rows():
    """Return 100 rows with 20 distinct texts, and their topics."""
    rows, topics = tickets(20)
    return [{"record_id": index, "text": rows[index % 20]["text"]} for index in range(100)], topics * 5


def count_errors(api, session, truth):
    records = api.table(f"{session}/predictions")
    labels = [record["askwise_bought"] or record["askwise_predicted"] for record in records]
    return sum(label != true_label for label, true_label in zip(labels, truth, strict=True))


def test_free_labels_that_cover_the_pool_are_reported_as_unverified(manager):
    session = manager.start_fitted(make_model_labelled_rows()[0], list(TOPICS), label_column="model", price=UNIT_PRICE)
    state = manager.get(session)
    assert (state["stop"]["reason"], state["expected_loss"]) == ("pool_exhausted", None)
    assert "400 supplied labels are taken as given, not verified" in state["stop"]["detail"]
    assert (state["result"]["unverified_labels"], state["result"]["expected_loss_range"]) == (400, None)
    assert manager.post(f"{session}/rules", name="first")["expected_loss"] > 20
    assert manager.call("PATCH", session, json={"label_error": 0.15, "error_loss": 10})["status"] == "running"


@pytest.mark.parametrize("setting", ["label_error", "answer_error"])
def test_free_labels_that_may_err_are_checked_and_corrected(manager, setting):
    rows, topics = make_model_labelled_rows()
    session = manager.start_fitted(rows, list(TOPICS), label_column="model", price={"default": 0.1}, **{setting: 0.15})
    queries = manager.play_labels(session, topics)
    error_count = count_errors(manager, session, topics)
    assert 0 < len(queries) < 200
    assert error_count < 15 < sum(row["model"] != topic for row, topic in zip(rows, topics, strict=True)) / 3
    assert manager.get(session)["expected_loss"] == approx(error_count, abs=8)


def test_label_error_requires_a_label_column(manager):
    settings = manager.fitted_settings(tickets()[0], list(TOPICS), label_error=0.1)
    assert "`label_column`, which is not set" in manager.refused(422, "/sessions", **settings)


@pytest.mark.parametrize("first_response", [{"failure": "cannot_tell"}, None], ids=["declined", "never-asked"])
def test_label_added_after_a_stop_is_searched_for_and_learned(manager, first_response):
    rows, topics = tickets(600)
    selected_indices = [index for index, topic in enumerate(topics) if topic != "broken" or index < 90]
    rows, topics = [rows[index] for index in selected_indices], [topics[index] for index in selected_indices]
    known_rows = [index for index, topic in enumerate(topics) if topic != "broken"][:60]
    observations = [] if first_response else [{"row": row, "label": topics[row]} for row in known_rows]
    session = manager.start_fitted(
        rows, ["refund", "delivery"], price={"default": 1 if first_response else 500}, observations=observations
    )
    while query := manager.next(session):
        topic = topics[query["row"]]
        manager.answer(query, **first_response if topic == "broken" else {"label": topic})
    manager.call("PATCH", session, json={"price": UNIT_PRICE})
    state = manager.post(f"{session}/labels", label="broken")
    assert (state["status"], state["result"]["unseen_labels"]) == ("running", ["broken"])
    manager.play_labels(session, topics)
    assert manager.get(session)["result"]["unseen_labels"] == []
    assert count_errors(manager, session, topics) < topics.count("broken") / 4


def test_one_answer_settles_every_exact_duplicate(manager):
    rows, topics = make_duplicate_rows()
    session = manager.start_fitted(rows, list(TOPICS))
    texts = [query["values"]["text"] for query in manager.play_labels(session, topics)]
    assert len(texts) == len(set(texts)) == 20
    state = manager.get(session)
    assert (state["expected_loss"], state["result"]["settled_duplicates"]) == (0, 80)
    assert count_errors(manager, session, topics) == 0


def test_concurrent_queries_are_never_duplicates_of_each_other(manager, client_for):
    session = manager.start_fitted(make_duplicate_rows()[0], list(TOPICS), strategy="random")
    texts = [client_for(f"specialist {index}", "specialist").next(session)["values"]["text"] for index in range(12)]
    assert len(set(texts)) == 12


def test_hidden_column_does_not_split_duplicates_and_media_column_does(manager):
    rows, topics = make_duplicate_rows()
    rows = [row | {"image": f"{row['record_id']}.png"} for row in rows]
    for hidden_columns, expected_count in (["image"], 20), ([], 100):
        session = manager.start_fitted(rows, list(TOPICS), hidden_columns=hidden_columns, strategy="random")
        assert len(manager.play_labels(session, topics)) == expected_count


def test_equal_rows_with_different_labels_are_not_treated_as_one_case(manager):
    rng = np.random.default_rng(0)
    rows = [{"deck": "abc"[index % 3], "adult": "yn"[index % 2]} for index in range(600)]
    truth = ["yes" if (row["deck"] == "a") ^ (rng.random() < 0.25) else "no" for row in rows]
    session = manager.start_fitted(rows, ["yes", "no"], price=UNIT_PRICE)
    manager.play_labels(session, truth)
    state = manager.get(session)
    assert state["result"]["settled_duplicates"] == 0
    assert 0.5 < state["expected_loss"] / count_errors(manager, session, truth) < 2


def test_downloaded_and_exported_probabilities_add_up_to_the_expected_loss(manager):
    rows, labels = plants(300)
    session = manager.start_fitted(rows, ["keep", "cut", "graft"], price=UNIT_PRICE)
    assert {query["phase"] for query in manager.play_labels(session, labels)} == {None}
    assert "validation" in {answer["phase"] for answer in manager.items(f"{session}/answers")}
    state, records = manager.get(session), manager.table(f"{session}/predictions")
    confidences = np.array([float(record[f"askwise_chance {record['askwise_predicted']}"]) for record in records])
    is_unanswered = np.array([not record["askwise_bought"] for record in records])
    bounds = state["result"]["expected_loss_range"]
    assert (1 - confidences[is_unanswered]).sum() == approx(state["expected_loss"], rel=0.01)
    assert bounds["low"] < state["expected_loss"] < bounds["high"]
    assert state["result"]["expected_error_share"] == approx(state["expected_loss"] / 300)
    rule_id = manager.post(f"{session}/rules", name="final")["id"]
    rule = read_rule(manager.send("GET", f"/rules/{rule_id}/file").content)
    is_predicted = confidences < 1  # a duplicate of an answered row is certain
    assert rule.predict(rows).confidences[is_predicted] == approx(confidences[is_predicted], abs=1e-3)


def test_rehearsal_reports_recall_and_expected_loss(manager, backend):
    rows = plants(200)[0]
    truth = ["rare" if index % 40 == 0 else "usual" for index in range(200)]
    session = manager.fitted_settings(with_truth(rows, truth), ["usual", "rare"], max_requests=6)
    settings = {"session": session, "truth_column": "truth", "strategies": ["conditional"]}
    rehearsal = start_rehearsal(manager, settings)
    work(backend)
    strategy_result = standings_of(manager, rehearsal)["conditional"]
    assert strategy_result["recall"]["usual"]["mean"] > 0.8 > 0.5 > strategy_result["recall"]["rare"]["mean"]
    for run in strategy_result["runs"]:
        missed_count = 195 * (1 - run["recall"]["usual"]) + 5 * (1 - run["recall"]["rare"])
        assert run["figures"]["loss"] == approx(missed_count)
        assert 0 < run["figures"]["expected_loss"] < 100
