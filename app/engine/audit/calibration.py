"""How often each stratum is really right. It steers draws and bets, so a wrong guess costs labels, not coverage."""

import numpy as np
from scipy.special import expit, log_expit, logit

from app.engine.arrays import Floats, Ints

# On the scale of log odds, the truth is taken to be a line in the confidence. A slope of 1 is a calibrated rule.
SLOPES = {-1: 0.02, -0.5: 0.02, 0: 0.08, 0.25: 0.05, 0.5: 0.1, 0.75: 0.18, 1: 0.37, 1.4: 0.13, 2: 0.05}
HEIGHTS = np.arange(-10, 14, 0.2)
USUAL, USUAL_SPREAD = 1.5, 1.5  # the log odds of a rule that nothing is known of
CLAIM_SPREAD, TRUST = 0.35, 0.8  # around an accuracy that is claimed
MOST_CLAIMED = 0.98  # many rules claim certainty
ANSWERS_TO_OVERRULE = 60  # with so many, a stratum's own answers weigh as much as the line
NEAREST = 1e-5  # to 0 and 1


class Calibration:
    def __init__(self, confidence: Floats, sizes: Ints, expected_accuracy: float | None) -> None:
        shares, odds = sizes / sizes.sum(), np.zeros(len(sizes))
        claimed = expected_accuracy
        if (given := ~np.isnan(confidence)).any():
            said = confidence[given].clip(NEAREST, 1 - NEAREST)
            odds[given] = logit(said) - np.average(logit(said), weights=shares[given])
            claimed = claimed or min(np.average(said, weights=shares[given]), MOST_CLAIMED)
        self.is_guided = claimed is not None
        lines = np.array([HEIGHTS[:, None] + slope * odds for slope in SLOPES])  # [slope, height, stratum]
        overall = logit((expit(lines) @ shares).clip(1e-12, 1 - 1e-12))
        density = _bell(overall, USUAL, USUAL_SPREAD)
        if claimed is not None:
            density = (1 - TRUST) * density + TRUST * _bell(overall, logit(claimed), CLAIM_SPREAD)
        prior = density * np.gradient(overall, axis=1) * np.array(list(SLOPES.values()))[:, None]
        lines = lines.reshape(-1, len(sizes))
        self._chances, self._logs = expit(lines), np.hstack([log_expit(lines), log_expit(-lines)])
        self._prior, self._by_accuracy = np.log(prior.ravel() + 1e-300), np.argsort(overall.ravel(), kind="stable")

    def expect(self, right: Floats, tried: Floats) -> Floats:
        """[stratum] -> the chance that its next case is right."""
        return self._blend(self._weigh(right, tried) @ self._chances, right, tried)

    def imagine(self, right: Floats, tried: Floats, count: int) -> Floats:
        """[world, stratum]: equally likely truths, from the least accurate to the most."""
        reached = self._weigh(right, tried)[self._by_accuracy].cumsum()
        chosen = self._by_accuracy[np.searchsorted(reached, (np.arange(count) + 0.5) / count)]
        return self._blend(self._chances[chosen], right, tried)

    def _weigh(self, right: Floats, tried: Floats) -> Floats:
        logs = self._prior + self._logs @ np.concatenate([right, tried - right])
        weights = np.exp(logs - logs.max())
        return np.asarray(weights / weights.sum())

    @staticmethod
    def _blend(line: Floats, right: Floats, tried: Floats) -> Floats:
        blended = (right + ANSWERS_TO_OVERRULE * line) / (tried + ANSWERS_TO_OVERRULE)
        return np.asarray(blended.clip(NEAREST, 1 - NEAREST))


def _bell(at: Floats, middle: float, spread: float) -> Floats:
    return np.asarray(np.exp(-(((at - middle) / spread) ** 2) / 2) / spread)
