"""Default sessions on generated data: the expected loss at the stop, and what the stop says."""

import json
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pytest
from pytest import approx

from app.engine.play import as_bought, play
from app.engine.rule.fitted.standing import compute_baseline_loss, take_stock
from app.engine.rule.fitted.strategies import STRATEGIES
from app.engine.rule.premises import Stream
from app.engine.seam import NO_ROW, Answer, Ask, Resources, Situation
from tests.support.fitted import clouds, fitted_problem, run, telling, votes_of

decide = STRATEGIES["conditional"]


def run_to_stop(problem, truth, left=None, seed=0):
    """Return the final fit_state, the stop, and the actual loss."""
    answers, stop, _ = run(problem, truth, left, seed=seed)
    fit_state = take_stock(problem, answers)
    actual_loss = problem.loss[0, truth[problem.survey.cohort.sample.rows], fit_state.estimate.risk.choices].sum()
    return fit_state, stop, actual_loss


def make_rare_label_pool(shift, seed=0):
    """Return 1,000 cases of which the first 25 are positive, and lie `shift` away in one feature."""
    features = np.random.default_rng(seed).normal(size=(4, 1000))
    features[0, :25] += shift
    return features, (np.arange(1000) < 25).astype(int)


def make_shared_error_votes(seed):
    """Return two candidates that share errors on a fifth of 1,200 cases, and the truth."""
    rng = np.random.default_rng(seed)
    truth = rng.integers(4, size=1200)
    return votes_of([0.03, 0.08], np.where(rng.random(1200) < 0.2, (truth + 1) % 4, truth), 4, seed), truth


def test_unseen_labels_get_their_share_of_the_cases():
    rng = np.random.default_rng(0)
    truth = np.arange(1200) % 60
    features = rng.normal(size=(8, 60))[:, truth] + rng.normal(0, 0.55, (8, 1200))
    problem = fitted_problem(features, 60, price=0)
    fit_state, stop, actual_loss = run_to_stop(problem, truth, Resources(40))
    unseen_labels = np.flatnonzero(fit_state.estimate.example_counts == 0)
    assert len(unseen_labels) >= 20
    assert fit_state.estimate.risk.belief[:, unseen_labels].sum(axis=0) == approx(20, rel=0.35)
    assert 1 / 1.5 < fit_state.estimate.loss / actual_loss < 1.5
    assert all(f'"{label}"' in stop.why for label in unseen_labels)


@pytest.mark.parametrize("spread", [0.5, 1.2])
def test_expected_loss_at_the_stop_is_near_the_actual_loss(spread):
    expected_loss = actual_loss = 0
    for seed in range(3):
        features, truth = clouds(1000, 3, spread, seed)
        fit_state, stop, loss = run_to_stop(fitted_problem(features, 3), truth, seed=seed)
        assert "corrected with" in stop.why
        expected_loss += fit_state.estimate.loss
        actual_loss += loss
    assert 1 / 2 < expected_loss / actual_loss < 1.5


def test_validation_queries_record_the_prediction_made_before_the_answer():
    features, truth = clouds(600, 3, 0.9)
    problem = fitted_problem(features, 3)
    answers = run(problem, truth)[0]
    indices = [index for index, answer in enumerate(answers) if answer.phase == "validation"]
    assert len(indices) >= 10
    for index in indices[::4]:
        case = problem.survey.read(np.array([answers[index].row]))
        assert answers[index].ticket == approx(take_stock(problem, answers[:index]).fit.chances(case)[0], rel=0.01)


def test_validation_sample_shrinks_as_its_price_rises():
    votes, truth = make_shared_error_votes(0)
    runs = [run(fitted_problem(votes, 4, price=price), truth) for price in (1, 6, 500)]
    counts = [sum(answer.phase == "validation" for answer in answers) for answers, *_ in runs]
    assert counts[0] > counts[1] > counts[2] == 0
    assert "has not been checked" in runs[2][1].why


def test_session_continues_when_validation_refutes_an_adequate_loss():
    features, truth = clouds(600, spread=0.3)
    problem = fitted_problem(features, price=0.2, adequate_loss=40)
    answers = tuple(Answer(row, str(truth[row])) for row in range(30))
    assert take_stock(problem, answers).estimate.loss < 40
    assert decide(Situation(problem, answers)).requests[0].phase == "validation"
    confirmed, stop = play(decide, Situation(problem, answers), telling(truth))
    assert stop.reason == "adequate"
    assert {answer.phase for answer in confirmed.answers[30:]} == {"validation"}
    noisy_truth = truth ^ (np.random.default_rng(0).random(600) < 0.3)
    refuted, _ = play(decide, Situation(problem, answers, left=Resources(90)), telling(noisy_truth))
    assert None in {answer.phase for answer in refuted.answers[30:]}
    assert take_stock(problem, refuted.answers).estimate.loss > 80


def test_shared_errors_of_two_candidates_enter_the_expected_loss():
    expected_loss = actual_loss = unvalidated_loss = 0
    for seed in range(3):
        votes, truth = make_shared_error_votes(seed)
        fit_state, _, loss = run_to_stop(fitted_problem(votes, 4), truth, seed=seed)
        unvalidated_loss += take_stock(fitted_problem(votes, 4), ()).estimate.loss
        expected_loss += fit_state.estimate.loss
        actual_loss += loss
    assert unvalidated_loss / actual_loss < 0.7
    assert 0.8 < expected_loss / actual_loss < 1.5


def test_stop_names_a_label_that_was_never_found_and_claims_no_saving():
    features = make_rare_label_pool(0)[0]
    problem = fitted_problem(features)
    fit_state, stop, _ = run_to_stop(problem, np.zeros(1000, dtype=int))
    assert len(fit_state.answers) > 15
    assert 'No example of "1" has been found.' in stop.why
    assert 'no better than predicting "0" for every case' in stop.why
    assert fit_state.estimate.loss < 40
    assert stop.prospect.baseline_loss == approx(stop.prospect.loss)


def test_higher_loss_on_an_unseen_label_reopens_the_search():
    features, truth = make_rare_label_pool(0)[0], np.zeros(1000, dtype=int)
    answers = run(fitted_problem(features), truth)[0]
    decision = decide(Situation(fitted_problem(features, loss=[[0, 1], [10, 0]]), answers))
    assert decision.requests[0].phase == "label_search"


def test_budget_that_ends_a_paying_search_is_reported_as_exhausted():
    problem = fitted_problem(make_rare_label_pool(0)[0])
    stop = run(problem, np.zeros(1000, dtype=int), Resources(money=Decimal(15)))[1]
    assert (stop.reason, stop.figures["resource"]) == ("resources_exhausted", "money")


@pytest.mark.parametrize("known_rows", [[], [0]])
def test_costly_rare_label_is_learned_without_flagging_every_case(known_rows):
    features, truth = make_rare_label_pool(3.5)
    known = np.where(np.isin(np.arange(1000), known_rows), truth, -1)
    problem = fitted_problem(features, loss=[[0, 1], [100, 0]], known=known)
    fit_state, _, actual_loss = run_to_stop(problem, truth)
    is_positive = truth[problem.survey.cohort.sample.rows] == 1
    assert fit_state.estimate.risk.choices[is_positive].mean() > 0.85
    assert fit_state.estimate.risk.choices[~is_positive].mean() < 0.3
    assert len(fit_state.answers) + actual_loss < 0.7 * compute_baseline_loss(problem, fit_state)


def test_examples_of_one_label_do_not_rule_out_the_other():
    features, truth = clouds(600)
    known = np.where((truth == 1) & (np.arange(600) < 200), 1, -1)
    assert "0" in {answer.label for answer in run(fitted_problem(features, known=known), truth)[0]}


@pytest.mark.parametrize(("label_count", "max_answer_count"), [(9, 90), (2, 200)])
def test_uninformative_features_end_the_session_with_that_reason(label_count, max_answer_count):
    rng = np.random.default_rng(0)
    problem = fitted_problem(rng.normal(size=(6, 1000)), label_count)
    fit_state, stop, actual_loss = run_to_stop(problem, rng.integers(label_count, size=1000))
    assert len(fit_state.answers) < max_answer_count
    assert "features do not predict the label" in stop.why
    assert fit_state.estimate.loss == approx(actual_loss, rel=0.25)


def test_validation_corrects_an_understated_error_rate_of_free_labels():
    features, truth = clouds(800, spread=0.5)
    known = np.where(features[2] > 0.25, 1 - truth, truth)  # systematic errors, which the model learns too
    problem = fitted_problem(features, known=known, label_error=0.1)
    fit_state, _, actual_loss = run_to_stop(problem, truth)
    assert take_stock(problem, ()).estimate.loss < actual_loss / 3
    assert fit_state.estimate.loss > actual_loss / 2


def test_validation_in_rounds_survives_a_reload_of_the_memo():
    votes, truth = make_shared_error_votes(0)
    problem = fitted_problem(votes, 4, preparation_each_round=Decimal(1))
    state = Situation(problem)
    while (decision := decide(state)).requests[0].ticket is None:
        answers = [as_bought(telling(truth)(request), request) for request in decision.requests]
        state = replace(state, answers=(*state.answers, *answers), memo=decision.memo)
    memo = json.loads(json.dumps(decision.memo))
    assert len(decision.requests) > 1
    assert decide(replace(state, pending=decision.requests[:1], memo=memo)).requests == decision.requests[1:]


def test_stream_validates_on_arrivals_before_it_stops():
    arriving, truth = clouds(300, spread=0.9, seed=5)
    state = Situation(fitted_problem(clouds(600, spread=0.9)[0], stream=Stream(300, np.ones(1))))
    for number, values in enumerate(arriving.T.tolist(), 1):
        decision = decide(replace(state, arrived=number, arriving="t0", arriving_case={"values": values}))
        if isinstance(decision, Ask):
            answer = as_bought(Answer(NO_ROW, str(truth[number - 1]), case={"values": values}), decision.requests[0])
            state = replace(state, answers=(*state.answers, answer))
    assert "corrected with" in decide(replace(state, arrived=300)).why
