"""`askwise_label` and `askwise_source` in a download of predictions."""

import pytest

from tests.support.fitted import plants

ROWS, TRUTH = plants(80)
LABELS = ["keep", "cut"]


def read_final_labels(api, session, **parameters):
    return [(row["askwise_label"], row["askwise_source"]) for row in api.table(f"{session}/predictions", **parameters)]


def test_answers_from_the_session_and_its_audit_win_over_predictions(manager):
    session = manager.start_rule()
    bought_row = manager.answer(manager.next(session), label="1")["row"]
    manager.post(f"{session}/observations", row=3, label="0")
    audit = f"/sessions/{manager.post(f'{session}/audit')['id']}"
    expected = [("0" if row < 95 else "1", "prediction") for row in range(100)]
    expected[bought_row], expected[3] = ("1", "answer"), ("0", "observation")
    for _ in range(5):
        query = manager.next(audit)
        label = "1" if query["values"]["type"] == "X" else "0"
        manager.answer(query, label=label)
        expected[query["row"]] = label, "audit"
    assert read_final_labels(manager, session) == expected


def test_an_audits_answers_apply_only_to_its_pool(manager):
    other_pool_id = manager.pool([{"type": "X"}] * 5)
    session = manager.start_rule(receiving={"pool_id": other_pool_id})
    answer = manager.answer(manager.next(f"/sessions/{manager.post(f'{session}/audit')['id']}"), label="1")
    assert read_final_labels(manager, session, pool_id=other_pool_id)[answer["row"]] == ("1", "audit")
    assert {source for _, source in read_final_labels(manager, session)} == {"prediction"}


@pytest.mark.parametrize(("label_error", "expected_source"), [(None, "label_column"), (0.2, "prediction")])
def test_a_free_label_is_final_unless_it_is_doubted(manager, label_error, expected_source):
    rows = [row | {"known": TRUTH[index] if index < 30 else None} for index, row in enumerate(ROWS)]
    session = manager.start_fitted(rows, LABELS, label_column="known", label_error=label_error)
    table = manager.table(f"{session}/predictions")
    assert [row["askwise_observed"] for row in table] == TRUTH[:30] + [""] * 50
    assert [row["askwise_source"] for row in table] == [expected_source] * 30 + ["prediction"] * 50


def test_a_persons_answer_wins_over_a_later_one_from_a_model(manager, specialist):
    answerers = {"llm": {"kind": "model", "people": ["specialist"], "answer_error": 0.2}}
    session = manager.start_fitted(ROWS, LABELS, answerers=answerers)
    query = specialist.next(session)
    manager.post(f"{session}/observations", row=query["row"], label="keep")
    specialist.answer(query, label="cut")
    other_row = specialist.answer(specialist.next(session), label="cut")["row"]
    labels = read_final_labels(manager, session)
    assert (labels[query["row"]], labels[other_row]) == (("keep", "observation"), ("cut", "model"))


def test_a_learned_session_predicts_nothing_before_its_first_label(manager):
    session = manager.start_fitted(ROWS, LABELS, desk={"show_prediction": True})
    table = manager.table(f"{session}/predictions")
    assert {(row["askwise_label"], row["askwise_source"], row["askwise_predicted"]) for row in table} == {("", "", "")}
    assert "no labelled case" in manager.refused(409, f"{session}/predict", rows=ROWS[:1])
    manager.refused(409, f"{session}/rules", name="empty")
    assert "prediction" not in manager.next(session)
