import numpy as np
import pytest
from pytest import approx

from app.engine.rule.belief import Belief, learn, predict
from tests.support.problems import drawn_rule_problem, rule_problem, said, worked_example


def posterior_after(problem, *answers):
    belief = learn(problem, [said(problem, *answer) for answer in answers])
    return belief.posterior if isinstance(belief, Belief) else None


def test_an_answer_keeps_the_rules_that_agree_with_it():
    assert posterior_after(worked_example(), "Y1") == approx([0, 9 / 11, 2 / 11])


def test_a_repeat_counts_only_if_answers_are_independent():
    once, twice = np.array([0.45 * 0.2, 0.45 * 0.8, 0.1 * 0.8]), np.array([0.45 * 0.04, 0.45 * 0.64, 0.1 * 0.64])
    assert posterior_after(worked_example(error=0.2), "Y1", "Y1") == approx(once / once.sum())
    assert posterior_after(worked_example(error=0.2, shared_error=0), "Y1", "Y1") == approx(twice / twice.sum())


def test_thousands_of_noisy_answers_do_not_underflow_into_a_contradiction():
    problem = worked_example(error=0.1, shared_error=0, surprise_level=0)
    assert posterior_after(problem, *["Y1", "Y0"] * 2000) == approx(problem.prior)


def test_a_rule_with_no_prior_cannot_explain_an_answer():
    assert posterior_after(rule_problem([[0], [1]], [1, 0], [5], [1]), "X1") is None


def test_the_prediction_follows_the_loss_and_not_the_likeliest_label():
    problem = worked_example(loss=np.array([[0, 1], [20, 0]]))
    prediction = predict(problem, learn(problem, []))
    assert prediction.choices.tolist() == [1, 1]
    assert prediction.losses == approx([95 * 0.9, 5 * 0.45])


def test_a_tie_that_rounding_would_break_takes_the_first_label():
    problem = rule_problem([[1], [1], [0]], [1, 1, 1], [1], [1])
    assert 0.1 + 0.2 > 0.3
    assert predict(problem, Belief(np.array([0.1, 0.2, 0.3]), (), (), False)).choices.tolist() == [0]


@pytest.mark.parametrize("seed", range(10))
def test_a_conflict_is_impossible_and_has_no_answer_to_spare(seed):
    rng = np.random.default_rng(seed)
    problem = drawn_rule_problem(rng, rules=6, types=16)
    answers = [said(problem, type_, rng.integers(2)) for type_ in problem.types]
    conflict = [heard.answer for heard in learn(problem, answers).conflict]
    assert not isinstance(learn(problem, conflict), Belief)
    for spared in conflict:
        assert isinstance(learn(problem, [answer for answer in conflict if answer != spared]), Belief)
