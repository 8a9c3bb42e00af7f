"""Each premise on the worked example: 95 X at price 2, 5 Y at price 3, and totals worked out by hand."""

from datetime import timedelta

import pytest
from pytest import approx

from tests.support.api import ROW_OF_X, ROW_OF_Y

PRICES = {"by_type": {"X": 2, "Y": 3}}
CHEAP = {"by_type": {"X": 1, "Y": 1.5}}


def first_round(api, session):
    rows = [query["row"] for query in api.items(f"{session}/queries")]
    return "".join("?" if row is None else "X" if row < ROW_OF_Y else "Y" for row in rows)


CASES = {
    "none": ({}, 11.75, "Y", 3 + 0.55 * 2),
    "counts": ({"receiving": {"counts": {"X": 5, "Y": 95}}}, 0.5 + 95 * 0.45, "Y", 3 + 0.5),
    "total": ({"receiving": {"total": 10}}, 1.175, "", 1.175),
    "loss by type": ({"error_loss_by_type": {"Y": 0.2}}, 9.5 + 0.45, "X", 2 + 0.45),
    "matrix by type": ({"error_loss_by_type": {"Y": {"0": {"1": 1}, "1": {"0": 0}}}}, 9.5, "X", 2),
    "one prediction": ({"predictions": ["0"]}, 9.5 + 2.75, "", 12.25),
    "referral": ({"referral_loss": 0.05}, 5, "X", 2 + 0.9 * 0.25),
    "preparation": ({"price": PRICES | {"preparation": 7}}, 11.75, "Y", 11.1),
    "too much preparation": ({"price": PRICES | {"preparation": 8}}, 11.75, "", 11.75),
    "each round": ({"price": PRICES | {"preparation_per_round": 1}}, 11.75, "X", 5.25),
    "a batch saves a round": ({"price": CHEAP | {"preparation_per_round": 1}}, 11.75, "XY", 3.5),
    "waiting": ({"price": PRICES | {"waiting_per_hour": 2}, "delay_seconds": 1800}, 11.75, "X", 5.25),
    "cannot tell": ({"cannot_tell": {"Y": 0.1}}, 11.75, "X", 4.25),
    "may not tell": ({"cannot_tell": {"Y": 0.01}}, 11.75, "Y", 3 + 0.99 * 1.1 + 0.01 * 4.25),
    "confusion": ({"confusion": {"1": {"0": 0.5, "1": 0.5}}, "max_requests": 1}, 11.75, "X", 2 + 4.75 + 2.25),
    "consumed": ({"consumes": ["X", "Y"], "max_requests": 1}, 11.75, "X", 4.25),
    "a consumed case needs no label": ({"consumes": ["Y"], "price": {"by_type": {"X": 99, "Y": 2}}}, 11.75, "Y", 11.5),
    "moves": ({"moves": {"X": {"h2": {"h1": 1}}}}, 11.75, "X", 2),
    "required": ({"required_loss": 1, "price": {"by_type": {"X": 2, "Y": 3.2}}}, 11.75, "Y", 4.3),
    "dear planning": ({"planning_price": 1e4}, 11.75, "X", 4.25),
    "existing rule": ({"existing_rule": "h1", "adequate_loss": 12.3}, 12.25, "", 12.25),
    "inadequate rule": ({"existing_rule": {"X": 1, "Y": 1}, "adequate_loss": 3}, 11.75, "Y", 4.1),
}


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
@pytest.mark.parametrize(("settings", "loss", "asks", "total"), CASES.values(), ids=CASES)
def test_each_premise_changes_the_plan(manager, settings, loss, asks, total):
    session = manager.start_rule(**settings)
    state = manager.get(session)
    assert (state["expected_loss"], state["plan"]["total"]) == approx((loss, total))
    assert first_round(manager, session) == asks


def test_the_rule_can_be_for_another_pool(manager):
    session = manager.start_rule(receiving={"pool_id": manager.pool([{"type": t} for t in "XYYY"]), "total": 40})
    assert manager.get(session)["expected_loss"] == approx(10 * 0.1 + 30 * 0.45)


def test_a_rule_may_send_a_type_to_a_person(manager):
    session = manager.start_rule(referral_loss=0.2)
    manager.play_rule(session, X="0")
    assert manager.post(f"{session}/predict", rows=[{"type": "X"}, {"type": "Y"}])["labels"] == [
        "0",
        "send to a person",
    ]
    assert "send to a person" in manager.http.get(session).text


def test_a_consumed_case_is_not_asked_again_and_leaves_the_receiving_cases(manager):
    pool = manager.pool([{"type": "X"}, {"type": "X"}, {"type": "Y"}])
    noisy = {"answer_error": 0.3, "repeat_answers": "independent", "price": {"default": 0}, "max_requests": 9}
    session = manager.start_rule(pool_id=pool, consumes=["X", "Y"], **noisy)
    manager.play_rule(session, X="0", Y="1")
    assert sorted(answer["row"] for answer in manager.items(f"{session}/answers")) == [0, 1, 2]
    assert manager.get(session)["result"]["types"]["X"]["cases"] == 0


def test_asking_moves_the_rule_and_observing_does_not(manager):
    asked, observed = (manager.start_rule(moves={"X": {"h2": {"h1": 0.5, "h2": 0.5}}}) for _ in range(2))
    manager.answer(manager.next(asked), label="0")
    manager.post(f"{observed}/observations", row=ROW_OF_X, label="0")
    assert [manager.get(session)["result"]["posterior"]["h1"] for session in (asked, observed)] == approx([0.75, 0.5])


def test_preparation_is_charged_to_the_budget_and_waiting_is_not(manager):
    budget = manager.budget(20)
    prices = PRICES | {"preparation": 4, "preparation_per_round": 0.125, "waiting_per_hour": 0.01}
    session = manager.start_rule(budget_id=budget, price=prices, delay_seconds=3600)
    manager.play_rule(session, X="0", Y="1")
    assert [answer["price"] for answer in manager.items(f"{session}/answers")] == [7.125, 2.125]
    assert manager.money(budget) == (9.25, 0)


def with_deadline(manager, clock, minutes, **settings):
    return manager.start_rule(
        deadline=(clock.now + timedelta(minutes=minutes)).isoformat(), delay_seconds=3600, **settings
    )


def test_with_time_for_one_round_the_conditional_policy_is_unavailable(manager, clock):
    roomy, tight = (with_deadline(manager, clock, minutes) for minutes in (120, 119))
    assert [first_round(manager, session) for session in (roomy, tight)] == ["Y", "X"]
    assert [manager.get(f"{s}/comparison")["conditional"]["available"] for s in (roomy, tight)] == [True, False]
    batch = with_deadline(manager, clock, 119, price=CHEAP)
    assert (first_round(manager, batch), manager.get(batch)["plan"]["total"]) == ("XY", 2.5)


def test_the_plan_follows_the_clock_though_nobody_answers(manager, clock):
    session = with_deadline(manager, clock, 150)
    for minutes, asks in (29, "Y"), (2, "X"), (60, ""):
        clock.advance(minutes=minutes)
        state = manager.get(session)
        assert first_round(manager, session) == asks
    assert (state["stop"]["reason"], state["stop"]["figures"]["resource"]) == ("resources_exhausted", "time")


@pytest.mark.parametrize("noticed", [True, False])
def test_an_answer_after_the_deadline_is_recorded_as_late(manager, clock, noticed):
    session = with_deadline(manager, clock, 150)
    query = manager.next(session)
    clock.advance(minutes=151)
    if noticed:
        assert "deadline has passed" in manager.get(session)["why"]
    else:
        assert query["expires_at"] == "2030-01-01T03:00:00Z"  # so it is the deadline that makes it late
    answer = manager.answer(query, label="1")
    assert (answer["late"], answer["unpaid"]) == (True, False)
    assert manager.get(session)["stop"]["figures"] == {"resource": "time", "unresolved": ["X"]}


def test_observed_delays_stand_beside_assumed_ones_and_can_replace_them(manager, clock):
    session = with_deadline(manager, clock, 70)
    assert "no delay" in manager.refused(409, f"{session}/observed-delays")
    manager.call("PATCH", session, json={"price": {"by_type": {"Y": 2.4}}, "strategy": "one_step"})
    query = manager.next(session)
    clock.advance(minutes=20)
    manager.answer(query, label="0")
    state = manager.get(session)
    (delays,) = state["result"]["answerers"]
    assert (delays["assumed_delay_seconds"], delays["observed_delay_seconds"], state["status"]) == (
        3600,
        1200,
        "stopped",
    )
    assert manager.post(f"{session}/observed-delays")["status"] == "running"


def test_cannot_tell_is_paid_for_and_is_no_label(manager):
    session = manager.start_rule()
    answer = manager.answer(manager.next(session), failure="cannot_tell")
    state = manager.get(session)
    assert (answer["label"], state["spent"], state["expected_loss"]) == (None, 3, approx(11.75))
    assert manager.play_rule(session, X="0") == "X"
    assert manager.get(session)["stop"]["reason"] == "pool_exhausted"


def test_where_repeats_are_independent_cannot_tell_is_tried_again_but_not_for_ever(manager):
    session = manager.start_rule(repeat_answers="independent")
    while query := manager.next(session):
        manager.answer(query, failure="cannot_tell")
    assert [answer["row"] for answer in manager.items(f"{session}/answers")] == [95, 96, 97, 0, 1, 2]


def test_a_type_with_no_case_is_asked_through_its_written_example(manager, specialist):
    settings = {"pool_id": manager.pool([{"type": "X"}]), "receiving": {"counts": {"X": 95, "Y": 5}}}
    assert manager.get(manager.start_rule(**settings))["plan"]["total"] == approx(4.25)
    session = manager.start_rule(**settings, examples={"Y": "A letter with no date"})
    query = specialist.next(session)
    manager.call("PATCH", session, json={"examples": {"Y": "Something else"}})
    assert specialist.next(session) == query
    assert (query["row"], query["values"]) == (None, {"type": "Y", "written example": "A letter with no date"})
    answer = specialist.answer(query, label="1")
    specialist.post(f"/answers/{answer['id']}/correction", label="0")
    assert (answer["row"], answer["type"], manager.get(session)["stop"]["reason"]) == (None, "Y", "adequate")
    assert "example of Y" in manager.http.get(session).text


def test_exploration_finds_what_a_confident_family_missed(manager):
    trusting, exploring = (manager.start_rule(max_requests=4, exploration=share) for share in (0, 0.25))
    assert manager.play_rule(trusting, X="1", Y="0") == "Y"
    assert manager.play_rule(exploring, X="1", Y="0") == "YX"
    assert [manager.get(session)["stop"]["reason"] for session in (trusting, exploring)] == [
        "adequate",
        "contradiction",
    ]
    assert [answer["phase"] for answer in manager.items(f"{exploring}/answers")] == [None, "probe"]


def test_exploration_keeps_to_its_share(manager):
    rules = [{"name": "only", "labels": {f"t{t}": "0" for t in range(20)}}]
    pool, budget = manager.pool([{"type": f"t{t}"} for t in range(20) for _ in range(t + 1)]), manager.budget(20)
    settings = {"pool_id": pool, "family_id": manager.family(rules), "budget_id": budget, "price": {"default": 2}}
    session, asked = manager.start_rule(**settings, exploration=0.35), []
    while query := manager.next(session):
        asked.append(query["values"]["type"])
        manager.answer(query, label="0")
    assert (asked, manager.money(budget)) == (["t19", "t18", "t17"], (6, 0))


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_premises_that_make_no_sense_are_refused_with_their_cause(manager):
    settings, noisy = manager.rule_settings(), {"answer_error": 0.1}
    for given, cause in [
        ({"receiving": {"counts": {"Z": 1}}}, 'type "Z" is unknown, in `receiving.counts`'),
        ({"receiving": {"counts": {"X": 0}}}, "has no cases"),
        ({"receiving": {"pool_id": 99}}, "no pool 99"),
        ({"receiving": {"pool_id": manager.pool([{"kind": "X"}])}}, 'no column "type" in the receiving pool'),
        ({"receiving": {"pool_id": manager.pool([{"type": "Z"}])}}, "row 0 of the receiving pool"),
        ({"predictions": []}, "permits nothing"),
        ({"confusion": {"0": {"0": 0.7, "1": 0.2}}}, "add up to 0.9"),
        ({"confusion": {"0": {"0": 1}}, **noisy}, "not both"),
        ({"moves": {"X": {"h1": {"h9": 1}}}}, 'rule "h9" is unknown'),
        ({"moves": {"X": {"h1": {"h2": 1}}}, **noisy}, "must be `independent`"),
        ({"answerers": {"gpu": {"kind": "model"}}}, "a model needs `people`"),
        ({"answerers": {"a": {"people": ["nobody"]}}}, 'no user "nobody"'),
        ({"exploration": 0.1}, "needs a budget or `max_requests`"),
        ({"required_loss": 1, "adequate_loss": 2}, "above `required_loss`"),
        ({"existing_rule": {"X": "0"}}, 'no label to the type "Y"'),
        ({"existing_rule": "h3", "predictions": ["0"]}, 'permitted prediction "1" is unknown'),
        ({"deadline": "2030-01-01T10:00:00"}, "timezone"),
        ({"deadline": "0001-01-01T00:00:00+10:00"}, "deadline"),
        ({"stream": {"arrivals": 5}, "strategy": "batch"}, "`conditional` strategy only"),
    ]:
        assert cause in manager.refused(422, "/sessions", **settings | given)
    wide = manager.family([{"name": "h", "labels": dict.fromkeys(["X", "Y", *range(24)], 0)}], list(range(1000)))
    assert "labels × labels" in manager.refused(413, "/sessions", **settings | {"family_id": wide})
