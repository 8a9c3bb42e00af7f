"""What replies must not reveal to a specialist or a client."""

import pytest

from tests.support.api import GRID
from tests.support.audits import audited_rows
from tests.support.fitted import plants


def test_resending_a_label_does_not_return_the_managers_correction(manager, specialist):
    query = specialist.next(manager.start_rule())
    answer = specialist.answer(query, label="0")
    manager.post(f"/answers/{answer['id']}/correction", label="1", note="confidential")
    for path in f"/queries/{query['id']}/answer", f"/answers/{answer['id']}/correction":
        assert "confidential" not in specialist.refused(409, path, label="1")
    resent = specialist.answer(query, label="0")
    assert (resent["id"], resent["label"], resent["note"]) == (answer["id"], "0", None)
    specialist.refused(409, f"/queries/{query['id']}/answer", label="0", note="would undo the correction")


@pytest.mark.parametrize("settings", [{"hidden_columns": ["type"]}, {"desk": {"omitted_columns": ["type"]}}])
def test_a_concealed_type_stays_out_of_a_streams_answers(manager, specialist, settings):
    session = manager.start_rule(stream={"arrivals": 100}, error_loss=50, **settings)
    manager.post(f"{session}/arrivals", values={"type": "Y", "Type": "Y", "text": "visible"})
    query = specialist.next(session)
    assert query["values"] == {"text": "visible"}
    replies = [specialist.answer(query, label="1"), specialist.answer(query, label="1")]
    replies += specialist.items(f"{session}/answers")
    assert [reply["type"] for reply in replies] == [None] * 3
    assert manager.items(f"{session}/answers")[0]["type"] == "Y"


def test_answers_do_not_reveal_that_a_query_was_an_overlap(manager, specialist, colleague):
    rows, truth = plants(60)
    session = manager.start_fitted(rows, ["keep", "cut"], overlap=0.5)
    for person in [specialist, colleague] * 8:
        query = person.next(session)
        assert person.answer(query, label=truth[query["row"]])["phase"] != "overlap"
    assert "overlap" in {answer["phase"] for answer in manager.items(f"{session}/answers")}
    for person in specialist, colleague:
        assert "overlap" not in {answer["phase"] for answer in person.items(f"{session}/answers")}


@pytest.mark.parametrize("purpose", ["rule", "stream", "search", "audit"])
def test_a_client_cannot_read_a_budgets_balance(manager, client_for, purpose):
    client = client_for("client", "client")
    settings = {"budget_id": manager.budget(1.375), "price": {"default": 2}}
    if purpose == "search":
        session = manager.start_search(pool_id=client.pool(GRID), **settings)
    elif purpose == "audit":
        session = manager.start_audit(None, pool_id=client.pool(audited_rows(50)[0]), **settings)
    else:
        stream = {"arrivals": 100} if purpose == "stream" else None
        pool_id = client.pool([{"type": type_} for type_ in "XY" * 50])
        session = manager.start_rule(pool_id=pool_id, stream=stream, **settings)
    assert "1.375" in manager.get(session)["stop"]["detail"]
    replies = [client.get(session), client.items("/sessions")]
    if purpose == "stream":
        replies += [client.post(f"{session}/arrivals", values={"type": "X"}), client.items(f"{session}/arrivals")]
    assert "1.375" not in str(replies)
    assert replies[0]["stop"]["reason"] == "resources_exhausted"


def test_a_worksheet_leaves_out_omitted_columns(manager):
    session = manager.start_search(desk={"omitted_columns": ["colour"]})
    manager.post(f"{session}/worksheet", count=1)
    (row,) = manager.table(f"{session}/worksheet")
    assert ("x" in row, "colour" in row) == (True, False)


def test_a_manager_can_show_a_column_that_an_audit_concealed(manager, specialist):
    rows = [row | {"text": "the same words", "class_id": 10 + int(row["predicted"])} for row in audited_rows(200)[0]]
    settings = manager.audit_settings(rows)
    assert manager.post("/audits/estimate", **settings)["revealing_columns"] == ["class_id"]
    audit = manager.start_audit(None, pool_id=settings["pool_id"])
    assert list(specialist.next(audit)["values"]) == ["text"]
    assert manager.call("PATCH", audit, json={"desk": {"omitted_columns": []}})["result"]["revealing_columns"] == []
    assert list(specialist.next(audit)["values"]) == ["text", "class_id"]
    unchecked = manager.start_audit(None, pool_id=settings["pool_id"], revealing_columns=[])
    assert list(specialist.next(unchecked)["values"]) == ["text", "class_id"]
