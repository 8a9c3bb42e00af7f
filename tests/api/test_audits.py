"""Audits of a column of predictions."""

import pytest

from app.services.planning import catch_up
from app.services.sessions import describe_session
from tests.support.api import as_csv
from tests.support.audits import LABELS, audited_rows

ROWS, TRUTH = audited_rows(600)
ACCURACY = sum(row["predicted"] == label for row, label in zip(ROWS, TRUTH, strict=True)) / len(ROWS)


def result(api, session):
    return api.get(session)["result"]


def width(api, session):
    return (found := result(api, session))["high"] - found["low"]


def test_an_audit_runs_blind_to_the_wanted_width(manager, specialist, open_backend):
    settings = manager.audit_settings(ROWS, half_width=0.1, price={"default": 2}, budget_id=manager.budget(500))
    estimate = manager.post("/audits/estimate", **settings)
    assert not manager.items("/sessions")
    session = manager.start_audit(ROWS, **settings)
    before = result(manager, session)
    assert (before["accuracy"], before["low"], before["high"], before["by_label"]["0"]["recall"]["high"]) == (
        None,
        0,
        1,
        1,
    )
    assert before["forecast"] == {"answers": estimate["answers"], "cost": estimate["cost"]}
    assert estimate["cost"]["estimate"] == 2 * estimate["answers"]["estimate"]

    asked = specialist.play_labels(session, TRUTH)
    assert {key for query in asked for key in (*query, *query["values"])} == {
        *("id", "row", "values", "price", "phase", "expires_at", "labels", "text")
    }
    assert "%" not in str([specialist.post(f"{session}/next"), specialist.items(f"{session}/answers")])
    state = manager.get(session)
    found = state["result"]
    assert (state["stop"]["reason"], state["spent"], state["expected_loss"]) == ("adequate", 2 * len(asked), None)
    assert found["low"] <= ACCURACY <= found["high"] <= found["low"] + 0.2 + 1e-9
    assert found["mean_loss"] == pytest.approx(
        {"estimate": 1 - found["accuracy"], "low": 1 - found["high"], "high": 1 - found["low"]}
    )
    assert (found["together"], found["forecast"], found["population"]["size"]) == (False, None, 600)
    assert describe_session(catch_up(open_backend(), state["id"])).result == found

    draws = manager.table(f"{session}/draws")
    assert [(int(draw["row"]), draw["label"], draw["user"]) for draw in draws] == [
        (query["row"], TRUTH[query["row"]], "specialist") for query in asked
    ]
    assert len({draw["chance"] for draw in draws}) > 10


def test_a_case_that_is_put_back_or_left_to_expire_comes_again(manager, specialist, colleague, clock):
    session = manager.start_audit(ROWS)
    skipped = specialist.next(session)
    others = colleague.play_labels(session, TRUTH, 25)
    assert skipped["row"] not in [query["row"] for query in others]
    specialist.post(f"/queries/{skipped['id']}/release")
    assert colleague.next(session)["row"] == skipped["row"]
    clock.advance(hours=1)
    assert specialist.next(session)["row"] == skipped["row"]

    running = result(manager, session)
    ended = manager.post(f"{session}/stop")["result"]
    assert (ended["out"], ended["low"], ended["high"]) == (running["out"], running["low"], running["high"])
    assert ended["out"] >= 1
    specialist.answer(skipped, label=TRUTH[skipped["row"]])
    assert width(manager, session) < ended["high"] - ended["low"]


def test_declining_and_correcting_give_what_the_labels_that_stand_would(manager, specialist):
    session = manager.start_audit(ROWS, max_requests=40, half_width=0.01)
    specialist.play_labels(session, TRUTH, 20)
    declined = specialist.next(session)
    specialist.answer(declined, failure="cannot_tell")
    specialist.play_labels(session, TRUTH)
    assert result(manager, session)["declined_rows"] == [declined["row"]]
    assert "1 declined case" in manager.get(session)["stop"]["detail"]
    line = manager.table(f"{session}/draws")[20]
    assert (line["predicted"], line["outcome"]) == ("", "declined")
    doubtful = width(manager, session)
    manager.post(f"{session}/observations", row=declined["row"], label=TRUTH[declined["row"]])
    settled = result(manager, session)
    assert (settled["declined_rows"], width(manager, session) < doubtful) == ([], True)

    right = next(a for a in manager.items(f"{session}/answers") if a["label"] == ROWS[a["row"]]["predicted"])
    wrong = manager.post(f"/answers/{right['id']}/correction", label=LABELS[right["label"] == "0"])
    assert result(manager, session)["accuracy"] < settled["accuracy"]
    manager.post(f"/answers/{wrong['id']}/correction", label=right["label"])
    assert result(manager, session) == settled


def test_a_verdict_is_unresolved_when_the_money_ends_and_comes_with_more(manager):
    budget = manager.budget(5)
    session = manager.start_audit(ROWS, required_accuracy=0.6, budget_id=budget)
    manager.play_labels(session, TRUTH)
    state = manager.get(session)
    assert (state["stop"]["reason"], state["result"]["verdict"]) == ("resources_exhausted", "unresolved")
    manager.call("PATCH", f"/budgets/{budget}", json={"limit": 200})
    manager.play_labels(session, TRUTH)
    state = manager.get(session)
    assert (state["stop"]["reason"], state["result"]["verdict"]) == ("adequate", "met")
    assert state["result"]["low"] >= 0.6


def test_a_fixed_sample_shows_no_figure_before_its_end(manager):
    session = manager.start_audit(ROWS, strategy="fixed", sample_size=30, error_loss=4)
    asked = manager.play_labels(session, TRUTH, 29)
    last = manager.next(session)
    unasked = next(row for row in range(600) if row not in [query["row"] for query in (*asked, last)])
    manager.post(f"{session}/observations", row=unasked, label=TRUTH[unasked])
    state = manager.get(session)
    assert [state["result"][name] for name in ("accuracy", "low", "high", "mean_loss", "by_label")] == [None] * 5
    assert "%" not in state["why"] + manager.http.get(f"{session}/report").text.split("<h2>Design")[0]
    manager.answer(last, label=TRUTH[last["row"]])
    state = manager.get(session)
    assert (state["stop"]["reason"], state["requests_used"], state["result"]["observed"]) == ("adequate", 30, 0)
    assert state["result"]["low"] <= ACCURACY <= state["result"]["high"]
    assert state["result"]["mean_loss"]["high"] == pytest.approx(4 * (1 - state["result"]["low"]))


def test_cases_without_a_prediction_or_set_aside_are_never_drawn(manager):
    rows = [{"predicted": ["cat", "Dog", None][row % 3], "confidence": None} for row in range(12)]
    known = [{"row": 0, "label": "cat"}, {"row": 3, "label": "dog"}]
    session = manager.start_audit(rows, labels=["cat", "dog"], excluded_rows=[0, 1], observations=known)
    assert sorted(query["row"] for query in manager.play_labels(session, ["cat"] * 12)) == [4, 6, 7, 9, 10]
    found = result(manager, session)
    assert found["population"] == {"size": 6, "set_aside": 2, "no_prediction": 4, "strata": 1}
    assert (found["low"], found["accuracy"], found["high"]) == (2 / 6, pytest.approx(2 / 6), 2 / 6)


def test_confidences_in_percent_and_with_gaps_give_the_same_draws(manager):
    def first_draws(spell):
        rows = [row | {"confidence": spell(round(row["confidence"], 2)) if n % 9 else ""} for n, row in enumerate(ROWS)]
        pool = manager.call("POST", "/pools", files={"file": ("pool.csv", as_csv(rows))})["id"]
        return [query["row"] for query in manager.play_labels(manager.start_audit(None, pool_id=pool), TRUTH, 8)]

    assert first_draws(str) == first_draws("{:.0%}".format) == first_draws(lambda share: round(100 * share))


def test_many_labels_fit(manager):
    labels = [f"class {number}" for number in range(300)]
    session = manager.start_audit([{"predicted": label, "confidence": 0.9} for label in labels], labels=labels)
    manager.play_labels(session, labels, 20)
    assert result(manager, session)["accuracy"] == 1


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_settings_that_cannot_work_are_refused_with_the_cause(manager):
    pool = manager.pool([row | {"logit": -1.5} for row in ROWS])
    for settings, cause in [
        ({"prediction_column": None}, "Say what to audit"),
        ({"prediction_column": "guess"}, 'no column "guess"'),
        ({"prediction_column": None, "confidence_column": None, "rule_id": 7}, "There is no rule 7"),
        ({"labels": None}, "needs `labels`"),
        ({"labels": ["0", "1"]}, "which is not a label"),
        ({"labels": [*LABELS, "1"]}, "more than once"),
        ({"confidence_column": "logit"}, "Row 0 has -1.5"),
        ({"confidence_column": "text"}, "must hold numbers"),
        ({"level": 95}, "level"),
        ({"half_width": 5}, "half_width"),
        ({"required_accuracy": 90}, "required_accuracy"),
        ({"sample_size": 9}, "is for the `fixed` strategy"),
        ({"strategy": "fixed", "max_requests": 9}, "but max_requests is 9"),
        ({"strategy": "bayes"}, "Use sequential, fixed or random"),
        ({"error_loss": {"0": {"1": 2}}}, "does not say what it costs"),
        ({"price": {"by_type": {"X": 2}}}, "has no types"),
        ({"excluded_rows": [600]}, "last row is 599"),
        ({"excluded_rows": list(range(600))}, "No case is left"),
        ({"observations": [{"row": 0, "label": "9"}]}, "observation of row 0"),
    ]:
        for path in "/sessions", "/audits/estimate":
            assert cause in manager.refused(422, path, **manager.audit_settings(None, pool_id=pool, **settings))
    session = manager.start_audit(None, pool_id=pool)
    assert "An answer in an audit" in manager.refused(422, f"/queries/{manager.next(session)['id']}/answer", values={})
    assert "cannot change" in manager.refused(422, session, "PATCH", half_width=0.2)
    assert "is a search session" in manager.refused(422, f"{manager.start_search()}/draws", "GET")


def test_a_label_stays_text_in_the_pages_and_the_draws(manager):
    labels = ["<b>bold</b>", "=1+1"]
    session = manager.start_audit([{"predicted": label, "confidence": 0.5} for label in labels], labels=labels)
    manager.play_labels(session, labels)
    for page in session, f"{session}/report":
        assert "&lt;b&gt;bold" in (text := manager.http.get(page).text)
        assert labels[0] not in text
    assert {draw["label"] for draw in manager.table(f"{session}/draws")} == {labels[0], "'=1+1"}
