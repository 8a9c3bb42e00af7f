"""Choosing among candidate rules, none of which need be right. The unknown is each case's true label."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy.special import ndtr

from app.engine.arrays import Floats, Ints
from app.engine.rule.fitted.cases import Cases, Sample
from app.engine.rule.fitted.learner import Lesson, Outlook
from app.engine.rule.fitted.leverage import Leverage
from app.engine.rule.fitted.logit import Logit, Prior, Votes, find_slopes
from app.engine.rule.fitted.losses import choose, expect
from app.engine.rule.fitted.temperature import TemperaturePrior

COHORT_CELLS, FREE_CELLS = 300_000, 1_000_000
MOST_RIVALS = 32
SURPRISE = 1.5  # answers move the comparisons further than a normal approximation expects
DRAWS_FOR_OUTLOOK, DRAWS_FOR_CHANCES = 400, 4000
TEMPERATURE_MODE, TEMPERATURE_COUNT_SLOPE = -0.1, 0.1  # for two candidates, and per log candidate count


class CandidateLearner:
    needs_examples = False

    def __init__(self, sample: Cases, labels: int) -> None:
        self.space = Votes()
        self.prior = Prior(self.space.place(sample), labels)
        self.most_in_cohort = int(np.clip(COHORT_CELLS // len(self.prior.mean), 1000, 6000))
        self.most_free_labels = FREE_CELLS // len(self.prior.mean)

    def get_temperature_prior(self, label_count: int) -> TemperaturePrior:
        """Return a prior whose mode rises with the candidate count, since few candidates often share an error."""
        candidate_count = len(self.prior.mean) - label_count
        mode = TEMPERATURE_MODE + TEMPERATURE_COUNT_SLOPE * np.log(min(candidate_count, 32) / 2)
        return TemperaturePrior(float(mode), lower_scale=0.25, upper_scale=0.1)

    def fit(self, lesson: Lesson) -> CandidateFit:
        return CandidateFit(self.prior, lesson)


class CandidateFit:
    def __init__(self, prior: Prior, lesson: Lesson) -> None:
        self._lesson, sample = lesson, lesson.cohort.sample
        weights, root = prior.update(lesson.taught.points, lesson.likelihood)
        self._root = root.astype(np.float32)
        self.held_out = Logit(weights).chances(lesson.taught.points)  # one answer hardly moves so few weights
        self._cohort_probabilities = Logit(weights).chances(sample.points)
        self._belief = lesson.condition_on_labels(lesson.substitute_held_out(self._cohort_probabilities, self.held_out))
        # A candidate that says nothing of a case is charged as for the worst prediction.
        self.loss_matrix = np.concatenate([lesson.loss, lesson.loss.max(axis=2, keepdims=True)], axis=2)
        each = np.take_along_axis(expect(self._belief, sample.types, self.loss_matrix), sample.points, axis=1)
        self.losses: Floats = lesson.cohort.weights @ each
        best = int(choose(self.losses[None])[0])
        self.model = Logit(weights, best)
        self.excess_losses: Floats = self.losses - self.losses[best]
        self._excess = each - each[:, [best]]
        self.choices: Ints = sample.points[:, best].copy()

    def choose_for_cohort(self, belief: Floats) -> Ints:
        return self.choices

    def chances(self, sample: Sample) -> Floats:
        if sample is self._lesson.cohort.sample:
            return self._cohort_probabilities
        return self.model.chances(sample.points)

    @cached_property
    def chance_best(self) -> Floats:
        """[candidate]. Those that are the same on every case share their chance."""
        cohort, everyone = self._lesson.cohort, np.arange(len(self.losses))
        covariance = self._compare(everyone)[1]
        if not cohort.is_whole:  # a sample of the receiving cases adds doubt that no answer removes
            spread = np.sqrt((cohort.weights * (cohort.weights - 1)).clip(0))[:, None]
            apart = (self._excess - self._excess.mean(axis=0)) * spread
            covariance = covariance + apart.T @ apart
        drawn = self.excess_losses + _draw(covariance, DRAWS_FOR_CHANCES)
        wins = drawn <= drawn.min(axis=1, keepdims=True) + 1e-4 * np.sqrt(covariance.diagonal().max()) + 1e-9
        return np.asarray((wins / wins.sum(axis=1, keepdims=True)).mean(axis=0))

    def shortlist(self, sample: Sample, rng: np.random.Generator) -> Floats:
        cross, directions, noise = self._moves(sample)
        return np.asarray((cross**2).sum(axis=0) / ((directions**2).sum(axis=1) + noise))

    def leverage(self, sample: Sample) -> tuple[list[Leverage], Floats]:
        cross, directions, noise = self._moves(sample)
        return [Leverage(cross, directions @ directions.T + np.diag(noise))], np.ones(len(sample))

    def outlook(self, case_losses: Floats, choices_at: Callable[[int], Ints], *, can_learn: bool) -> Outlook:
        """More answers reveal a growing share of what is unknown of the rivals' losses, and the best is then taken."""
        rivals, _, covariance, urgency = self._rivals
        loss = self._lesson.cohort.weights @ case_losses
        gaps, spreads = self.excess_losses[rivals], np.sqrt(covariance.diagonal()) + 1e-12
        unknown = np.flatnonzero(self._lesson.settled.min(axis=1) > 0.01 * self._lesson.settled.max(axis=1))
        gains = self.shortlist(self._lesson.cohort.sample[unknown], np.random.default_rng(0))
        rate = np.sort(gains)[-10:].mean() / max(float(urgency @ spreads**2), 1e-300) if len(unknown) else 0
        drawn = _draw(covariance, DRAWS_FOR_OUTLOOK)

        def outlook(more: Floats) -> Floats:
            revealed = SURPRISE * np.sqrt(more * rate / (1 + more * rate))[:, None] + 1e-12
            together = (revealed[:, :, None] * drawn - gaps).max(axis=2).clip(0).mean(axis=1)
            z = gaps / (revealed * spreads)  # too few draws reach a distant rival, so each is also weighed alone
            alone = revealed * spreads * (np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi) - z * ndtr(-z))
            return np.asarray((loss - np.maximum(together, alone.max(axis=1))).clip(0))

        return outlook

    @cached_property
    def _rivals(self) -> tuple[Ints, Floats, Floats, Floats]:
        """The closest to the best, how they compare with it, and how much it matters to know each comparison."""
        rivals = np.argsort(self.losses, kind="stable")[:MOST_RIVALS]
        slopes, covariance = self._compare(rivals)
        spreads = np.sqrt(covariance.diagonal())
        is_open = spreads > 1e-9 * spreads.max()
        z = self.excess_losses[rivals] / np.where(is_open, spreads, 1)
        logs = np.where(is_open, -(z**2) / 2 - np.log(spreads + 1e-300), -1e300)
        return rivals, slopes, covariance, np.exp(logs - logs.max()) * is_open

    def _compare(self, rivals: Ints) -> tuple[Floats, Floats]:
        """Of each rival's loss less the best's: its slope in the whitened weights, and its covariance."""
        sample, weights = self._lesson.cohort.sample, self._lesson.cohort.weights[:, None, None]
        labels, masses, slopes = find_slopes(sample.points, self._belief)
        excess = self._excess_loss(sample, labels, rivals)
        excess -= masses[:, None, :] @ excess
        weighted = (excess * (weights * masses[:, :, None]).astype(np.float32)).reshape(-1, len(rivals))
        by_weights = (weighted.T @ slopes.reshape(len(weighted), -1) @ self._root).astype(float)
        return by_weights, by_weights @ by_weights.T + weighted.T.astype(float) @ excess.reshape(weighted.shape)

    def _excess_loss(self, sample: Sample, labels: Ints, rivals: Ints) -> Floats:
        """[case, label, rival] -> what it loses more than the best, if that label is true."""
        rows = self.loss_matrix[sample.types[:, None], labels].astype(np.float32)
        losses = np.take_along_axis(rows, sample.points[:, None, [self.model.best, *rivals]], axis=2)
        return np.asarray(losses[:, :, 1:] - losses[:, :, :1])

    def _moves(self, sample: Sample) -> tuple[Floats, Floats, Floats]:
        """An answer is read as a noisy look at the odds between the case's two likeliest labels."""
        rivals, by_weights, _, urgency = self._rivals
        labels, masses, slopes = find_slopes(sample.points, self.chances(sample))
        directions = ((slopes[:, 0] - slopes[:, 1]) @ self._root).astype(float)
        noise = 1 / masses[:, 0] + 1 / np.maximum(masses[:, 1], 1e-12).astype(float)
        cross = by_weights @ directions.T
        if self._lesson.cohort.is_pool:
            own = self._excess_loss(sample, labels[:, :2], rivals)
            cross += (own[:, 0] - own[:, 1]).T * (1 + (directions**2).sum(axis=1) / noise)
        return cross * np.sqrt(urgency)[:, None], directions, noise


def _draw(covariance: Floats, count: int) -> Floats:
    """In opposite pairs, which halves the noise."""
    values, vectors = np.linalg.eigh(covariance)
    values[values < 1e-10 * values.max()] = 0
    half = np.random.default_rng(0).standard_normal((count // 2, len(values))) @ (vectors * np.sqrt(values)).T
    return np.vstack([half, -half])
