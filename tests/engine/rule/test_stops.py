from decimal import Decimal

import numpy as np
import pytest

from app.engine.play import play
from app.engine.rule.strategies import STRATEGIES
from app.engine.seam import Ask, Resources, Situation
from tests.support.problems import rule_problem, said, true_to, worked_example


def decide(problem, *answers, strategy="conditional", **left):
    answers = tuple(said(problem, *answer) for answer in answers)
    return STRATEGIES[strategy](Situation(problem, answers, left=Resources(**left, unit="minutes")))


def test_a_contradiction_names_the_answers_and_reports_no_loss():
    stop = decide(worked_example(), "X1", "Y0")
    assert stop.reason == "contradiction"
    assert "X = 1 and Y = 0" in stop.why
    assert "plan" not in stop.figures


def test_under_noise_only_repeats_that_should_agree_can_contradict():
    assert decide(worked_example(error=0.1), "X1", "Y0").reason != "contradiction"
    assert "a repeat gives the same answer" in decide(worked_example(error=0.1), "X1", "X0").why
    assert isinstance(decide(worked_example(error=0.1, shared_error=0), "X1", "X0", requests=2), Ask)


def test_a_rule_that_is_already_adequate_costs_nothing():
    assert decide(worked_example(adequate_loss=11.75)).reason == "adequate"
    assert isinstance(decide(worked_example(adequate_loss=11.74)), Ask)


@pytest.mark.parametrize(
    ("left", "resource", "words"),
    [
        ({"money": Decimal("1.5")}, "money", "only 1.5 minutes left"),
        ({"money": Decimal("1.5"), "requests": 9}, "money", "only 1.5 minutes left"),
        ({"money": Decimal(99), "requests": 0}, "requests", "requests are used up"),
    ],
)
def test_running_out_says_which_resource_and_what_is_unresolved(left, resource, words):
    stop = decide(worked_example(), **left)
    assert (stop.reason, stop.figures["resource"], stop.figures["unresolved"]) == (
        "resources_exhausted",
        resource,
        ["X", "Y"],
    )
    assert words in stop.why
    assert "11.75 minutes" in stop.why


def test_a_limit_is_not_blamed_when_asking_would_not_pay_anyway():
    stop = decide(worked_example(), "X0", requests=0)
    assert stop.reason == "not_worth_cost"
    assert "Y is unresolved, with an expected loss of 2.5 minutes; asking about Y would cost 3 minutes" in stop.why


def test_a_tie_between_stopping_and_asking_stops():
    assert decide(worked_example(prices=(2, 2.5)), "X0").reason == "not_worth_cost"
    assert isinstance(decide(worked_example(prices=(2, 2.499999)), "X0"), Ask)


def test_noise_can_leave_loss_when_every_type_has_been_asked():
    assert decide(worked_example(error=0.1), "X0", "Y1").reason == "pool_exhausted"


def test_a_loss_that_no_answer_lowers_is_not_called_unresolved():
    stop = decide(worked_example(loss=np.array([[1, 2], [2, 1]])), "Y0")
    assert (stop.reason, stop.figures["unresolved"]) == ("not_worth_cost", [])


def test_a_planner_that_ran_out_of_time_does_not_claim_certainty():
    # One noisy answer cannot overturn this prior, but two can.
    premises = {"error": 0.2, "shared_error": 0}
    assert isinstance(decide(rule_problem([[0], [1]], [6, 1], [100], [0.5], **premises), requests=3), Ask)
    stop = decide(rule_problem([[0], [1]], [6, 1], [100], [0.5], planning_seconds=1e-9, **premises), requests=3)
    assert "though one may exist" in stop.why
    assert not stop.figures["plan"]["exact"]
    assert stop.figures["certain"] is False


def test_a_batch_pays_for_a_member_that_an_earlier_answer_made_needless():
    problem = worked_example(prices=(1, 1))
    first = STRATEGIES["batch"](Situation(problem))
    rest = STRATEGIES["batch"](Situation(problem, (said(problem, "Y", 0),), memo=first.memo))
    assert [request.row for request in first.requests] == [0, 95]
    assert rest.requests == first.requests[:1]
    assert rest.figures["plan"]["total"] == pytest.approx(1)


def test_a_type_with_one_case_can_be_asked_several_times():
    problem = rule_problem([[0], [1]], [1, 1], [1], [0.01], error=0.2, shared_error=0)
    end, _ = play(STRATEGIES["batch"], Situation(problem, left=Resources(3)), true_to(problem, 1))
    assert [answer.row for answer in end.answers] == [0, 0, 0]
