"""Shared errors, unlikely runs and the cheaper indicators."""

from collections import Counter

import numpy as np
import pytest
from pytest import approx

from app.engine.rule.belief import Belief, learn
from app.engine.rule.shared_errors import likelihood_after
from app.engine.rule.strategies import STRATEGIES
from app.engine.seam import Resources, Situation
from tests.support.problems import answerer, rule_problem, said, worked_example


def two_answerers(shared_error):
    named = [answerer("junior", [1], error=0.2), answerer("senior", [1], error=0.05)]
    return rule_problem([[0], [1]], [1, 1], [100], [1], named=named, shared_error=shared_error)


@pytest.mark.parametrize(
    ("shared_error", "both_wrong", "both_right"), [(1, 0.05, 0.8), (0, 0.01, 0.76), (0.25, 0.02, 0.77)]
)
def test_two_answers_that_agree_count_for_less_the_more_error_they_share(shared_error, both_wrong, both_right):
    problem = two_answerers(shared_error)
    belief = learn(problem, [said(problem, "X", 1, "junior"), said(problem, "X", 1, "senior")])
    assert belief.posterior[0] == approx(both_wrong / (both_wrong + both_right))


@pytest.mark.parametrize("seed", range(10))
def test_whatever_is_shared_each_answerer_keeps_their_confusion_matrix(seed):
    rng = np.random.default_rng(seed)
    named = [answerer(name, [1], likelihood=rng.dirichlet(np.ones(4), 4)) for name in "ab"]
    problem = rule_problem([[0], [1]], [1, 1], [1], [1], labels=4, named=named, shared_error=rng.choice([0.3, 1]))
    first, second = (one.likelihood for one in named)
    overall = sum(first[:, [label]] * likelihood_after(problem, Counter({(1, label): 1}), 2) for label in range(4))
    assert overall == approx(second)


def sure_of_zero(**premises):
    return rule_problem([[0] * 40, [0] * 39 + [1]], [1, 1], [1] * 40, [1] * 40, error=0.1, **premises)


def test_a_run_of_unlikely_answers_halts_and_names_only_that_run():
    problem = sure_of_zero()
    answers = [said(problem, type_, label) for type_, label in zip(problem.types, "0" * 10 + "1" * 9, strict=False)]
    assert isinstance(learn(problem, answers[:14]), Belief)
    stop = STRATEGIES["conditional"](Situation(problem, tuple(answers)))
    assert (stop.reason, [one["row"] for one in stop.figures["conflict"]]) == ("contradiction", list(range(10, 19)))
    assert "once in 1,000 sessions" in stop.why
    assert isinstance(learn(sure_of_zero(surprise_level=0), answers), Belief)


def test_while_the_premises_hold_it_halts_no_more_often_than_its_level():
    problem, rng = sure_of_zero(surprise_level=0.2), np.random.default_rng(0)

    def halts(error):
        answers = [said(problem, type_, int(rng.random() < error)) for type_ in problem.types[:39]]
        return any(not isinstance(learn(problem, answers[:count]), Belief) for count in (1, 2, 3, 5, 8, 13, 21, 39))

    assert 0 < np.mean([halts(0.1) for _ in range(150)]) <= 0.2
    assert np.mean([halts(0.5) for _ in range(30)]) > 0.9


@pytest.mark.parametrize(("strategy", "type_"), [("uncertainty", "X"), ("disagreement", "Y"), ("coverage", "Z")])
def test_the_indicators_estimate_different_things(strategy, type_):
    """X splits the prior in half, Y splits the six rules in half, and Z has most cases."""
    columns = ["100000", "011100", "010000"]
    table = np.array([list(map(int, column)) for column in columns]).T
    problem = rule_problem(table, [50, 4, 4, 4, 19, 19], [10, 10, 50], [1] * 3)
    request = STRATEGIES[strategy](Situation(problem)).requests[0]
    assert problem.types[problem.query_of(request)] == type_


def test_expected_change_prefers_the_answer_that_carries_other_types_with_it():
    """X is 1 with chance 0.45. Independently, Y and Z are both 1 with chance 0.3."""
    table, prior = [[0, 0, 0], [0, 1, 1], [1, 0, 0], [1, 1, 1]], np.outer([55, 45], [7, 3]).ravel()
    situation = Situation(rule_problem(table, prior, [10] * 3, [1] * 3))
    assert [STRATEGIES[name](situation).requests[0].row for name in ("uncertainty", "expected_change")] == [0, 10]


@pytest.mark.parametrize(("strategy", "total"), [("uncertainty", 4.1), ("coverage", 4.25)])
def test_an_indicator_has_its_true_total_and_not_that_of_its_first_query(strategy, total):
    assert STRATEGIES[strategy](Situation(worked_example())).figures["plan"]["total"] == approx(total)


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_every_strategy_asks_past_the_economic_stop_for_a_required_level(strategy):
    problem = worked_example(required_loss=1)
    after_x = Situation(problem, (said(problem, "X", 0),))
    assert [request.row for request in STRATEGIES[strategy](after_x).requests] == [95]
    stop = STRATEGIES[strategy](Situation(problem, after_x.answers, left=Resources(0)))
    assert (stop.reason, stop.figures["resource"], stop.figures["unresolved"]) == (
        "resources_exhausted",
        "requests",
        ["Y"],
    )
