"""From the chances of each label to predictions and their expected loss."""

import numpy as np

from app.engine.arrays import Floats, Ints
from app.engine.rule.options import TIE


def expect(chances: Floats, types: Ints, loss: Floats) -> Floats:
    """[case, prediction] -> its expected loss."""
    expected = np.empty((len(chances), loss.shape[2]))
    for type_ in np.unique(types):
        expected[types == type_] = chances[types == type_] @ loss[type_]
    return expected


def choose(expected: Floats) -> Ints:
    """A tie takes the first prediction."""
    return np.asarray((expected <= expected.min(axis=1, keepdims=True) * TIE).argmax(axis=1))


def normalise(masses: Floats) -> Floats:
    return np.asarray(masses / masses.sum(axis=-1, keepdims=True))


def compute_posterior(priors: Floats, likelihoods: Floats) -> Floats:
    """Return the [case, label] posterior. `priors` are floored, so that no observed label is impossible."""
    return normalise(np.maximum(priors, 1e-30) * likelihoods)


def weigh_rivals(chances: Floats, types: Ints, loss: Floats) -> tuple[Floats, Floats]:
    """Of each case's two best predictions: how close they are, from 0 to 1, and the loss that is at stake."""
    expected = expect(chances, types, loss)
    if expected.shape[1] < 2:
        return np.zeros(len(chances)), np.zeros(len(chances))
    best, cases = expected.argmin(axis=1), np.arange(len(chances))
    least = expected[cases, best]
    expected[cases, best] = np.inf
    second = expected.argmin(axis=1)
    swings = np.abs(loss[types, :, second] - loss[types, :, best])
    swing, gap = np.maximum((chances * swings).sum(axis=1), 1e-300), expected[cases, second] - least
    stake = (chances * swings**2).sum(axis=1) / swing
    return (1 - gap / np.maximum(stake, 1e-300)).clip(0), stake * (1 - (gap / swing) ** 2).clip(0)
