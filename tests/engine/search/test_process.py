"""The Gaussian process against its textbook formulas, and what is built directly on it."""

import math

import numpy as np
import pytest
from pytest import approx
from scipy import stats

from app.engine.search import process
from app.engine.search.models import expected_improvement
from app.engine.search.process import Process, kernel_at, learn_kernel, likelihood_slopes

GROUPS = np.array([0, 1, 1, 2])


def drawn(seed, size=12):
    rng = np.random.default_rng(seed)
    return rng.normal(size=6) - 1, rng.normal(size=(size, 4)), rng.normal(size=size)


def covariance(kernel, points, others):
    def one(a, b):
        reach = math.sqrt(3 * sum(w * (x - y) ** 2 for w, x, y in zip(kernel.weights, a, b, strict=True)))
        return 1 + kernel.signal * (1 + reach) * math.exp(-reach) + kernel.trend * sum(kernel.weights * a * b)

    return np.array([[one(a, b) for b in others] for a in points])


@pytest.mark.parametrize("seed", range(4))
def test_the_slopes_are_those_of_the_likelihood(seed):
    logs, points, targets = drawn(seed)

    def likelihood(logs):
        kernel = kernel_at(logs, GROUPS)
        return stats.multivariate_normal.logpdf(
            targets, cov=covariance(kernel, points, points) + kernel.noise * np.eye(len(points))
        )

    wanted = [(likelihood(logs + step) - likelihood(logs - step)) / 2e-5 for step in 1e-5 * np.eye(6)]
    assert likelihood_slopes(logs, points, targets, GROUPS) == approx(wanted, rel=1e-4, abs=1e-5)


@pytest.mark.parametrize("kind", [np.float64, np.float32])
def test_predictions_are_the_conditional_normal(kind, monkeypatch):
    monkeypatch.setattr(process, "CELLS_AT_ONCE", 1)
    (logs, points, targets), others = drawn(0), drawn(1, 300)[1]
    kernel = kernel_at(logs, GROUPS)
    cross = covariance(kernel, others, points)
    gain = cross @ np.linalg.inv(covariance(kernel, points, points) + kernel.noise * np.eye(12))
    priors = [covariance(kernel, [point], [point]).item() for point in others]
    means, variances = Process(kernel, points, targets).predict(others.astype(kind))
    assert means == approx(gain @ targets, abs=1e-4)
    assert variances == approx(priors - (gain * cross).sum(axis=1), abs=1e-4)


def test_believing_a_prediction_keeps_the_means_and_removes_the_doubt():
    (logs, points, targets), others = drawn(0), drawn(1)[1]
    model = Process(kernel_at(logs, GROUPS), points, targets)
    means, variances = model.believing(others[:2]).predict(others)
    assert means == approx(model.predict(others)[0])
    assert (variances[:2] < model.kernel.noise).all()


def test_learning_finds_the_feature_that_matters():
    points = np.random.default_rng(0).normal(size=(40, 10))
    weights = learn_kernel(points, 1.5 * np.sin(2 * points[:, 3]), np.arange(10)).weights
    assert weights[3] > 20 * np.delete(weights, 3).max()


def test_expected_improvement_equals_its_integral():
    means, sds = np.array([-2, 0.3, 1, 4]), np.array([0.5, 1, 3, 1])
    wanted = [stats.norm(mean, sd).expect(lambda x: 0.3 - x, ub=0.3) for mean, sd in zip(means, sds, strict=True)]
    assert expected_improvement(0.3, means, sds**2) == approx(wanted, rel=1e-4)
