"""Sessions on candidates and on learned families."""

import numpy as np
from pytest import approx

from app.services.snapshot import take_snapshot
from tests.support.fitted import TOPICS, clouds, plants, tickets, votes_of

PLANTS, PLANT_LABELS = plants()
KEEP_OR_CUT = ["keep", "cut"]


def models(errors=(0.3, 0.05, 0.25)):
    truth = clouds(200)[1]
    rows = [{"case": f"c{n}", "a": a, "b": b, "c": c} for n, (a, b, c) in enumerate(votes_of(errors, truth).T.tolist())]
    return rows, truth.astype(str).tolist(), {"kind": "candidates", "columns": ["a", "b", "c"]}


def test_the_best_candidate_is_named_and_specialists_see_no_candidate(manager, specialist):
    rows, truth, family = models()
    rows[3]["b"] = None
    session = manager.start_fitted(rows, [0, 1], family=family, max_requests=25)
    assert {tuple(query["values"]) for query in specialist.play_labels(session, truth)} == {("case",)}
    state = manager.get(session)
    best = state["result"]["candidates"]["b"]
    assert (state["result"]["best_rule"], state["stop"]["reason"]) == ("b", "resources_exhausted")
    assert best["chance_best"] > 0.9
    assert best["expected_loss"] == state["expected_loss"] == approx(10, abs=10)
    further = [{"a": 0, "b": "1", "c": 0}, {"a": 1, "b": None, "c": "1.0"}]
    assert manager.post(f"{session}/predict", rows=further)["labels"] == ["1", "1"]


def test_a_rule_is_learned_from_a_mix_of_columns_and_stops_by_itself(manager):
    budget = manager.budget(500)
    session = manager.start_fitted(PLANTS, KEEP_OR_CUT, price={"default": 1}, error_loss=4, budget_id=budget)
    asked = manager.play_labels(session, PLANT_LABELS)
    state, (further, truth) = manager.get(session), plants(seed=1)
    assert (state["stop"]["reason"], manager.money(budget)) == ("not_worth_cost", (len(asked), 0))
    assert "The model expects a loss of" in state["stop"]["detail"]
    assert list(state["result"]["features"])[:2] == ["height", "soil"]
    assert "id" not in state["result"]["features"]
    assert np.mean(np.array(manager.post(f"{session}/predict", rows=further)["labels"]) == truth) > 0.93


def test_text_is_told_from_categories_and_learned_with_no_download(manager):
    (rows, topics), (further, truth) = tickets(), tickets(seed=1)
    session = manager.start_fitted(rows, list(TOPICS), max_requests=20)
    manager.play_labels(session, topics)
    assert manager.get(session)["result"]["text_columns"] == ["text"]
    assert np.mean(np.array(manager.post(f"{session}/predict", rows=further)["labels"]) == truth) > 0.9


def test_a_column_of_answers_teaches_nothing_unless_it_is_named(manager, specialist):
    rows = [
        row | {"verdict": label if n % 2 else None}
        for n, (row, label) in enumerate(zip(PLANTS, PLANT_LABELS, strict=True))
    ]
    rows[1]["verdict"], rows[0]["verdict"] = rows[1]["verdict"].upper(), "?"
    hiding = manager.get(manager.start_fitted(rows, KEEP_OR_CUT, hidden_columns=["verdict"]))
    assert (hiding["expected_loss"], "verdict" in hiding["result"]["features"]) == (approx(100), False)
    session = manager.start_fitted(rows, KEEP_OR_CUT, label_column="verdict", max_requests=10)
    state = manager.get(session)
    assert (state["result"]["free_labels"], state["spent"], state["expected_loss"] < 20) == (100, 0, True)
    for query in specialist.play_labels(session, PLANT_LABELS):
        assert (query["row"] % 2, "verdict" in query["values"]) == (0, False)


def test_a_label_added_part_way_is_offered_and_learnt(manager, specialist):
    rows, topics = tickets()
    matrix = {"refund": {"delivery": 2}, "delivery": {"refund": 1}}
    session = manager.start_fitted(rows, ["refund", "delivery"], error_loss=matrix)
    while topics[(query := specialist.next(session))["row"]] != "broken":
        specialist.answer(query, label=topics[query["row"]])
    assert "`error_loss`" in manager.refused(422, f"{session}/labels", label="broken")
    for _ in range(2):
        state = manager.post(f"{session}/labels", label="broken", error_loss=3)
    assert (state["premises_version"], specialist.next(session)["labels"]) == (2, list(TOPICS))
    specialist.play_labels(session, topics, 15)
    assert manager.post(f"{session}/predict", rows=[rows[topics.index("broken")]])["labels"] == ["broken"]
    assert "must keep the labels" in manager.refused(422, session, "PATCH", added_labels=[], error_loss=1)


def test_overlaps_go_blind_to_someone_else_and_show_who_is_careless(manager, client_for):
    team = {name: client_for(name, "specialist") for name in ("first", "second", "careless")}
    session, asked = manager.start_fitted(PLANTS, KEEP_OR_CUT, overlap=0.5, strategy="random"), []
    for turn in range(40):
        for name, person in team.items():
            query, slips = person.next(session), name == "careless" and turn % 2
            person.answer(query, label=KEEP_OR_CUT[KEEP_OR_CUT.index(PLANT_LABELS[query["row"]]) ^ slips])
            asked.append((name, query["row"], query["phase"]))
    assert len(set(asked)) == 120
    assert {phase for *_, phase in asked} == {None}
    assert 60 <= len({row for _, row, _ in asked}) < 75
    review = manager.get(f"{session}/review")
    found = {one["user"]: one for one in review["specialists"]}
    assert found["careless"]["high"] < min(found[name]["reliability"] for name in ("first", "second"))
    assert [one["user"] for one in review["suspects"][:8]] == ["careless"] * 8
    worst = review["suspects"][0]
    manager.post(f"/answers/{worst['answer_id']}/correction", label=worst["likelier"])
    assert worst["answer_id"] not in [one["answer_id"] for one in manager.get(f"{session}/review")["suspects"]]


def test_a_lone_specialist_is_not_held_up_by_overlaps(manager, specialist):
    session = manager.start_fitted(PLANTS, KEEP_OR_CUT, overlap=0.5, max_requests=12)
    assert len({query["row"] for query in specialist.play_labels(session, PLANT_LABELS)}) == 12
    assert manager.get(session)["status"] == "stopped"


def test_someone_who_cannot_take_the_second_opinion_still_gets_a_case(manager, specialist, colleague):
    session = manager.start_fitted(PLANTS, KEEP_OR_CUT, overlap=0.5)
    first = specialist.play_labels(session, PLANT_LABELS, 1)[0]
    manager.get(session)
    for person in specialist, colleague, manager:
        assert (person.next(session)["row"] == first["row"]) == (person is colleague)


def test_receiving_cases_types_and_referral_shape_the_rule(manager):
    other = manager.pool([row for row in plants(seed=2)[0] if row["soil"] == "clay"])
    settings = {"type_column": "soil", "error_loss_by_type": {"clay": 10}, "referral_loss": 1, "max_requests": 25}
    session = manager.start_fitted(PLANTS, KEEP_OR_CUT, receiving={"pool_id": other, "total": 1000}, **settings)
    assert manager.get(session)["expected_loss"] == approx(1000)
    asked = manager.play_labels(session, PLANT_LABELS)
    assert np.mean([query["values"]["soil"] == "clay" for query in asked]) > 0.4
    cases = [{"id": "n", "age": 3, "soil": "clay", "height": height} for height in (2, 50, 98)]
    assert manager.post(f"{session}/predict", rows=cases)["labels"] == ["cut", "send to a person", "keep"]


def test_a_stream_teaches_from_its_own_cases_in_any_process(manager, open_backend):
    session, (cases, truth) = manager.start_fitted(PLANTS, KEEP_OR_CUT, stream={"arrivals": 30}), plants(30, seed=3)
    assert 'no column "height"' in manager.refused(422, f"{session}/arrivals", values={"id": 1, "soil": "", "age": 1})
    for number, case in enumerate(cases):
        height = str(case["height"]).replace(".", ",") if number % 2 else case["height"]
        assert manager.post(f"{session}/arrivals", values=case | {"height": height})["verdict"] == "ask"
        manager.answer(manager.next(session), label=truth[number])
    state, elsewhere = manager.get(session), take_snapshot(open_backend(), 1)
    assert (state["stop"]["reason"], state["expected_loss"] < 50) == ("pool_exhausted", True)
    assert elsewhere.purpose.conclude(elsewhere.situation()).expected_loss == state["expected_loss"]


def test_a_what_if_saves_nothing_and_a_new_price_reopens_the_session(manager):
    session = manager.start_fitted(PLANTS, KEEP_OR_CUT, price={"default": 900})
    tried = manager.post(f"{session}/what-if", changes={"price": {"default": 1}})
    assert (len(tried["rows"]), tried["stop"], manager.get(session)["status"]) == (1, None, "stopped")
    manager.call("PATCH", session, json={"price": {"default": 1}})
    assert manager.next(session)["row"] == tried["rows"][0]


def test_settings_that_do_not_fit_the_family_are_refused_with_their_cause(manager):
    rows, _, candidates = models()
    for cause, family, settings in [
        ('no column "d"', candidates | {"columns": ["a", "d"]}, {}),
        ('"case" has "c0" at row 0 of the pool, which is not a label', candidates | {"columns": ["a", "case"]}, {}),
        ("takes no `referral_loss`", candidates, {"referral_loss": 1}),
        ("also among the family's `columns`", candidates, {"label_column": "a"}),
        ("takes no `consumes`", {}, {"consumes": ["x"]}),
        ("no column left to learn from", {}, {"hidden_columns": list(rows[0])}),
        ("is to be read as text", {"text_columns": ["case"]}, {"hidden_columns": ["case"]}),
        ("no strategy", {}, {"strategy": "coverage"}),
    ]:
        assert cause in manager.refused(
            422, "/sessions", **manager.fitted_settings(rows, [0, 1], family=family, **settings)
        )
    assert "too many for a `type_column`" in manager.refused(
        413, "/sessions", **manager.fitted_settings(rows, [0, 1], type_column="case")
    )
    assert "more than once" in manager.refused(
        422, "/families", name="f", labels=[0, 1], **candidates | {"columns": ["a", "a"]}
    )
    assert "at most 100" in manager.refused(422, "/families", name="f", kind="learned", labels=list(range(101)))
    assert "needs a `type_column`" in manager.refused(422, "/sessions", **manager.rule_settings(type_column=None))
    assert "takes no `overlap`" in manager.refused(422, "/sessions", **manager.rule_settings(overlap=0.1))
    session = manager.start_fitted(rows, [0, 1])
    assert "on a learned family" in manager.refused(422, f"{session}/comparison", "GET")
    assert "cannot change to a candidates" in manager.refused(
        422, session, "PATCH", family_id=manager.post("/families", name="f", labels=[0, 1], **candidates)["id"]
    )
