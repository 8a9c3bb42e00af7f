import pytest
from pytest import approx

EITHER = [{"name": label, "labels": {"X": label}} for label in "01"]


@pytest.fixture
def start(manager, specialist, colleague):
    """A hundred cases of one type, which is as likely 0 as 1."""

    def start_with(**settings):
        pool, family = manager.pool([{"type": "X"}] * 100), manager.family(EITHER)
        return manager.start_rule(**{"pool_id": pool, "family_id": family, "price": {}} | settings)

    return start_with


def junior_and_senior(senior_price):
    return {
        "junior": {"people": ["specialist"], "price": {"default": 1}, "answer_error": 0.1},
        "senior": {"people": ["colleague"], "price": {"default": senior_price}, "answer_error": 0.01},
    }


@pytest.mark.parametrize(("senior_price", "asked", "total"), [(9, "senior", 9 + 1), (11, "junior", 1 + 10)])
def test_the_planner_chooses_whom_to_ask(start, manager, specialist, colleague, senior_price, asked, total):
    session = start(answerers=junior_and_senior(senior_price))
    assert manager.get(session)["plan"]["total"] == approx(total)
    chosen, other = (colleague, specialist) if asked == "senior" else (specialist, colleague)
    assert [person.items("/desk")[0]["unclaimed"] for person in (chosen, other)] == [1, 0]
    assert (
        other.post(f"{session}/next") == manager.post(f"{session}/next") == {"status": "wait", "waiting_for": "others"}
    )
    assert chosen.answer(chosen.next(session), label="1")["answerer"] == asked


def test_second_opinions_are_bought_only_if_declared_independent(start, manager):
    twins = {name: {"answer_error": 0.1} for name in "abc"}
    assert manager.get(start(answerers=twins))["plan"]["total"] == approx(1 + 10)
    # Two answers agree with chance 0.82. If not, a third decides, and the majority errs with chance 0.028.
    independent = start(answerers=twins, repeat_answers="independent", max_requests=3)
    assert manager.get(independent)["plan"]["total"] == approx(2 + 0.18 + 2.8)
    # With half the errors shared, three answers err with chance 0.064, and a third is needed half as often.
    shared = start(answerers={"a": twins["a"]}, shared_error=0.5, max_requests=3)
    assert manager.get(shared)["plan"]["total"] == approx(2 + 0.09 + 6.4)


def test_a_second_opinion_is_blind_and_goes_to_someone_else(start, specialist, colleague):
    session = start(
        specialists=["specialist", "colleague"], answer_error=0.1, repeat_answers="independent", max_requests=3
    )
    first = specialist.next(session)
    specialist.answer(first, label="1")
    assert specialist.post(f"{session}/next") == {"status": "wait", "waiting_for": "others"}
    second = colleague.next(session)
    assert (second.keys(), second["values"]) == (first.keys(), first["values"])
    assert colleague.items(f"{session}/answers") == []
    colleague.answer(second, label="0")
    assert specialist.next(session)  # everyone has now had a turn


def test_a_result_that_rests_on_a_source_model_says_so(start, manager, specialist):
    session = start(answerers={"simulator": {"kind": "model", "people": ["specialist"]}})
    assert manager.get(session)["result"]["basis"] is None
    specialist.play_rule(session, X="1")
    state, predicted = manager.get(session), manager.post(f"{session}/predict", rows=[{"type": "X"}])
    for sentence in state["result"]["basis"], state["stop"]["detail"], predicted["basis"]:
        assert "simulator, so it measures agreement with that model" in sentence


def test_what_one_answerer_cannot_tell_goes_to_another(start, specialist, colleague):
    session = start(answerers=junior_and_senior(11))
    specialist.answer(specialist.next(session), failure="cannot_tell")
    assert specialist.next(session) is None
    assert colleague.next(session)["price"] == 11


def test_an_answerer_can_be_stood_down_but_not_forgotten(start, manager, specialist, colleague):
    session = start(answerers=junior_and_senior(11))
    assert "`available`" in manager.refused(422, session, "PATCH", answerers={"junior": None})
    manager.call("PATCH", session, json={"answerers": {"junior": {"available": False}}})
    assert specialist.next(session) is None
    assert colleague.next(session)["answerer"] == "senior"
