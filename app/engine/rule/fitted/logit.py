"""The true label given the candidates' votes: a conditional logit, with a weight for each candidate and for each label.

The prior expects the candidates to share one total weight, and copies of a candidate to share its part. Any one of them
may turn out to hold all of it, so a few answers outweigh a majority.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.special import softmax

from app.engine.arrays import Floats, Ints
from app.engine.rule.fitted.calibration import IDENTITY, Calibration
from app.engine.rule.fitted.cases import Cases
from app.engine.rule.fitted.losses import choose, expect, normalise

# The total weight for one independent voice and two labels, and what it gains with the log of the number of voices.
TOTAL_WEIGHT, VOICE_WEIGHT = 2.5, 1.0
TOTAL_SPREAD, OWN_SPREAD, MOST_OWN_SPREAD, LABEL_SPREAD = 0.35, 4.0, 1.0, 0.5
LIKELIEST = 4  # labels of a case that count in covariances


@dataclass(frozen=True)
class Votes:
    def place(self, cases: Cases) -> Ints:
        return np.ascontiguousarray(cases.codes.T, dtype=np.int16)


@dataclass(frozen=True, eq=False)
class Logit:
    weights: Floats  # the candidates', then the labels'
    best: int = 0
    calibration: Calibration = IDENTITY

    def with_calibration(self, calibration: Calibration) -> Self:
        return replace(self, calibration=calibration)

    def chances(self, votes: Ints) -> Floats:
        return np.asarray(softmax(score(votes, self.weights), axis=1))

    def predict(self, points: Ints, types: Ints, loss: Floats) -> tuple[Ints, Floats]:
        """The others fill in where the best candidate says nothing."""
        chances, own = self.calibration.transform_probabilities(self.chances(points)), points[:, self.best]
        return np.where(own < 0, choose(expect(chances, types, loss)), own), chances


def score(votes: Ints, weights: Floats) -> Floats:
    size, count = votes.shape
    width = len(weights) - count + 1  # the first slot of each case takes the missing votes
    slots = (votes + 1 + width * np.arange(size)[:, None]).ravel()
    tallies = np.bincount(slots, np.tile(weights[:count], size), size * width).reshape(size, width)
    return np.asarray(tallies[:, 1:] + weights[count:])


def find_slopes(votes: Ints, chances: Floats) -> tuple[Ints, Floats, Floats]:
    """Each case's likeliest labels, their chances, and [case, label, weight] -> the slope of the log chance."""
    labels = np.argsort(-chances, axis=1, kind="stable")[:, :LIKELIEST]
    masses = normalise(np.take_along_axis(chances, labels, axis=1)).astype(np.float32)
    columns = np.hstack([votes, np.broadcast_to(np.arange(chances.shape[1], dtype=votes.dtype), chances.shape)])
    slopes = (columns[:, None, :] == labels[:, :, None].astype(votes.dtype)).astype(np.float32)
    slopes -= masses[:, None, :] @ slopes
    return labels, masses, slopes


class Prior:
    def __init__(self, votes: Ints, labels: int) -> None:
        by_candidate = np.ascontiguousarray(votes.T)
        apart = np.array([np.count_nonzero(by_candidate != own, axis=1) for own in by_candidate])
        near = np.median(apart[apart > 0]) / 2 if apart.any() else 1
        shares = normalise(1 / np.exp(-((apart / near) ** 2)).sum(axis=1))
        count, roots, voices = len(shares), np.sqrt(shares), 1 / (shares @ shares)
        total, own = TOTAL_WEIGHT + VOICE_WEIGHT * np.log(voices), np.minimum(OWN_SPREAD, MOST_OWN_SPREAD * voices**0.5)
        self.mean = np.concatenate([shares * (total + np.log(labels - 1)), np.zeros(labels)])
        self.root = np.diag(np.concatenate([own * roots, np.full(labels, LABEL_SPREAD)]))
        self.root[:count, :count] += (TOTAL_SPREAD * total - own) * np.outer(shares, roots)

    def update(self, votes: Ints, likelihood: Floats) -> tuple[Floats, Floats]:
        """Laplace's approximation: the likeliest weights, and a root of their covariance."""
        from scipy.optimize import minimize  # here, since it takes 14 MB and only candidates need it

        cases, logs = np.arange(len(votes))[:, None], np.log(np.maximum(likelihood, 1e-300))

        def misfit(shift: Floats) -> tuple[float, Floats]:
            scores = score(votes, self.mean + self.root @ shift)
            (before, chances), (after, truth) = _log_sum(scores), _log_sum(scores + logs)
            excess = np.pad(chances - truth, ((0, 0), (0, 1)))
            slope = np.concatenate([excess[cases, votes].sum(axis=0), excess[:, :-1].sum(axis=0)])
            return float(before - after + shift @ shift / 2), self.root.T @ slope + shift

        found = minimize(misfit, np.zeros(len(self.mean)), jac=True, method="L-BFGS-B", options={"ftol": 1e-7})
        weights = self.mean + self.root @ found.x
        _, masses, slopes = find_slopes(votes, Logit(weights).chances(votes))
        # An answer that may be wrong tells less.
        telling = masses * likelihood.max(axis=1, keepdims=True) ** 2
        rows = (slopes * np.sqrt(telling)[:, :, None]).reshape(-1, len(weights)) @ self.root
        factor = cholesky(np.eye(len(weights)) + rows.T @ rows, lower=True)
        return weights, solve_triangular(factor, self.root.T, lower=True).T


def _log_sum(scores: Floats) -> tuple[float, Floats]:
    """Summed over the cases, with the chances that the scores give."""
    most = scores.max(axis=1, keepdims=True)
    masses = np.exp(scores - most)
    sums = masses.sum(axis=1, keepdims=True)
    return float((np.log(sums) + most).sum()), masses / sums
