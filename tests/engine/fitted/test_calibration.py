"""The calibration mathematics, against direct computation."""

import numpy as np
import pytest
from pytest import approx
from scipy import integrate, stats

from app.engine.rule.fitted import validation
from app.engine.rule.fitted.calibration import Calibration, compute_unseen_log_odds, solve_unseen_offset
from app.engine.rule.fitted.duplicates import find_conflicts
from app.engine.rule.fitted.standing import take_stock
from app.engine.rule.fitted.temperature import LOG_EXPONENTS, TemperaturePrior, ValidationSample, estimate_temperature
from app.engine.seam import Answer
from tests.support.fitted import clouds, fitted_problem

SEEDS = pytest.mark.parametrize("seed", range(4))


@SEEDS
def test_calibration_keeps_the_order_of_seen_labels_and_gives_unseen_labels_their_share(seed):
    rng = np.random.default_rng(seed)
    probabilities, weights = rng.dirichlet(np.ones(5), 200), rng.uniform(1, 3, 200)
    target_share, exponent = rng.uniform(0.01, 0.6), rng.uniform(0.2, 3)
    offset = solve_unseen_offset(compute_unseen_log_odds(probabilities, [1, 3]), weights, target_share)
    calibrated = Calibration(exponent, (1, 3), (0.75, 0.25), offset).transform_probabilities(probabilities)
    assert calibrated.sum(axis=1) == approx(1)
    mean_shares = np.average(calibrated[:, [1, 3]], axis=0, weights=weights)
    assert mean_shares == approx([0.75 * target_share, 0.25 * target_share], rel=1e-3)
    assert calibrated[:, 0] / calibrated[:, 4] == approx((probabilities[:, 0] / probabilities[:, 4]) ** exponent)


@SEEDS
def test_temperature_posterior_matches_numerical_integration(seed):
    rng = np.random.default_rng(seed)
    predictions, is_correct = rng.dirichlet(np.full(3, 0.5), 12), rng.random(12) < 0.7
    weights = rng.uniform(0.5, 1, 12)
    answer_likelihoods = np.where(np.eye(3)[predictions.argmax(axis=1)], 0.9, 0.05)

    def compute_density(log_exponent):
        density = stats.t.pdf((log_exponent - 0.2) / (0.5 if log_exponent < 0.2 else 0.3), 3)
        for prediction, correct, weight in zip(predictions, is_correct, weights, strict=True):
            scaled = prediction ** np.exp(log_exponent)
            agreement = 0.05 + 0.85 * scaled.max() / scaled.sum()
            density *= (agreement if correct else 1 - agreement) ** weight
        return density

    def compute_integral(function, end=LOG_EXPONENTS[-1]):
        return integrate.quad(function, LOG_EXPONENTS[0], end, epsabs=0, epsrel=1e-4)[0]

    sample = ValidationSample(predictions, np.ones((12, 3)), answer_likelihoods, is_correct * 1.0, weights)
    posterior = estimate_temperature(TemperaturePrior(0.2, 0.5, 0.3).compute_log_density(), sample)
    total = compute_integral(compute_density)
    assert np.log(posterior.exponent) == approx(compute_integral(lambda x: x * compute_density(x)) / total, abs=0.01)
    quantiles = [compute_integral(compute_density, np.log(end)) / total for end in (posterior.low, posterior.high)]
    assert quantiles == approx([0.05, 0.95], abs=0.02)


@pytest.mark.parametrize("true_exponent", [0.3, 1.0, 1.8])
def test_temperature_is_recovered_from_a_large_sample(true_exponent):
    rng = np.random.default_rng(0)
    predictions = rng.dirichlet(np.full(4, 0.3), 3000) + 1e-9
    scaled = predictions**true_exponent
    is_correct = rng.random(3000) < scaled.max(axis=1) / scaled.sum(axis=1)
    answer_likelihoods = np.eye(4)[predictions.argmax(axis=1)]
    sample = ValidationSample(predictions, np.ones((3000, 4)), answer_likelihoods, is_correct * 1.0, np.ones(3000))
    posterior = estimate_temperature(TemperaturePrior(0.1, 0.15, 0.07).compute_log_density(), sample)
    assert posterior.exponent == approx(true_exponent, rel=0.15)


@pytest.mark.parametrize(("loss", "price", "marginal_saving"), [(5, 1, 0), (60, 1, 0), (40, 1, 0.9), (300, 0, 9)])
def test_validation_sample_size_minimises_net_price_plus_estimation_error(loss, price, marginal_saving):
    sizes = np.arange(validation.MAX_SAMPLE_SIZE + 1)
    errors = loss * validation.UNIT_LOG_SD / np.sqrt(sizes + validation.PRIOR_SAMPLE_SIZE)
    net_prices = sizes * (max(price, marginal_saving) - validation.TRAINING_VALUE * marginal_saving)
    expected_size = (net_prices + validation.ESTIMATE_ERROR_PRICE * errors).argmin()
    size = validation.compute_sample_size(loss, price, marginal_saving, trains_model=True)
    assert size == approx(expected_size, abs=0.6)


def test_weighted_draws_follow_their_shares():
    rng, shares = np.random.default_rng(0), np.array([0.6, 0.3, 0.1])
    draws = [validation.draw_weighted(np.arange(3), shares, 1, rng)[0] for _ in range(3000)]
    assert np.bincount(draws) / 3000 == approx(shares, abs=0.03)


@SEEDS
def test_conflicts_are_the_groups_with_two_rows_of_different_labels(seed):
    rng = np.random.default_rng(seed)
    first_rows, rows, labels = np.arange(60) // 3 * 3, rng.integers(60, size=40), rng.integers(2, size=40)
    expected = {
        first_rows[row]
        for row, label in zip(rows, labels, strict=True)
        for other_row, other_label in zip(rows, labels, strict=True)
        if first_rows[row] == first_rows[other_row] and row != other_row and label != other_label
    }
    assert set(find_conflicts(first_rows, rows, labels)) == expected


@SEEDS
def test_expected_loss_and_error_share_match_a_loop_over_the_predictions(seed):
    features, truth = clouds(200, 3, seed=seed)
    loss = np.array([[0, 1, 3], [2, 0, 1], [1, 4, 0]])
    problem = fitted_problem(features, 3, loss=loss)
    fit_state = take_stock(problem, tuple(Answer(row, str(truth[row])) for row in range(30)))
    unanswered = problem.survey.read(np.arange(30, 200))
    choices, probabilities = fit_state.model.predict(unanswered.points, unanswered.types, problem.loss)
    cases = list(zip(probabilities, choices, strict=True))
    estimate = fit_state.estimate
    assert estimate.loss == approx(sum(case @ loss[:, choice] for case, choice in cases), rel=1e-4)
    assert estimate.error_share == approx(sum(1 - case[choice] for case, choice in cases) / 200, rel=1e-4)
    assert estimate.interval[0] < estimate.loss < estimate.interval[1]
