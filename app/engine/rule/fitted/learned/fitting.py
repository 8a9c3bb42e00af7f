"""Fitting the learned rule to a lesson, and what further answers would be worth to it."""

from collections.abc import Callable
from functools import cached_property, lru_cache

import numpy as np
from scipy.linalg import cholesky
from scipy.linalg.lapack import dtrtri

from app.engine.arrays import Floats, Ints
from app.engine.rule.fitted.cases import Cases, Sample
from app.engine.rule.fitted.learned.blend import Blend, Kernels, fit_weights, pool
from app.engine.rule.fitted.learned.curve import compute_decay, earlier_sizes, estimate_rate
from app.engine.rule.fitted.learned.forest import grow
from app.engine.rule.fitted.learned.space import FeatureSpace
from app.engine.rule.fitted.learner import Lesson, Outlook
from app.engine.rule.fitted.leverage import Leverage
from app.engine.rule.fitted.losses import choose, expect, weigh_rivals
from app.engine.rule.fitted.temperature import TemperaturePrior

NOISE = (0.1, 0.04)  # of each process
MOST_IN_SUPPORT, MOST_DECISIONS = 500, 600
TRIES_FOR_A_TEXT, MOST_TRIES = 12, 40
BASE_IMPORTANCE = 0.1  # shared among the features, whatever the forest finds
VARIETY, BY_LOSS, FOUND_ENOUGH = 0.3, 0.7, 10
RANDOM_ANSWER_DISCOUNT = 0.5  # a randomly drawn answer moves the model less far along its learning curve
DIRECT_SAVING_SHARE = 0.4  # of the greatest case losses, which selected cases do not all have
# The prior on the log inverse temperature: its mode for two labels, and the change per log label count and for text.
TEMPERATURE_MODE, TEMPERATURE_LABEL_SLOPE, TEMPERATURE_TEXT_SHIFT = 0.16, -0.11, -0.08
TEMPERATURE_LOWER_SCALE, TEMPERATURE_UPPER_SCALE = 0.15, 0.07


class FeatureLearner:
    most_in_cohort, most_free_labels = 2000, 20_000
    needs_examples = True

    def __init__(self, sample: Cases) -> None:
        self.space = FeatureSpace.of(sample)
        encoding = self.space.encoding
        self.groups, self.variances = encoding.groups, self.space.anchors.var(axis=0) + 1e-12
        self.features = encoding.plain_features + len(encoding.texts) + len(encoding.embeddings)
        is_plain, spreads = self.groups < encoding.plain_features, np.sqrt(self.variances)
        # A text's leading dimensions are tried most, and each text about as often as a dozen plain columns.
        self.odds = np.where(is_plain, 1, TRIES_FOR_A_TEXT * spreads / self.by_feature(spreads)[self.groups])
        self.tries = int(np.clip(round(self.odds.sum()), 2, MOST_TRIES))

    def by_feature(self, values: Floats) -> Floats:
        return np.asarray(np.bincount(self.groups, values, self.features), dtype=float)

    def get_temperature_prior(self, label_count: int) -> TemperaturePrior:
        """Return a narrow prior, because the blend also fits its weights to the validation answers."""
        is_multiclass_text = bool(self.space.encoding.texts) and label_count > 2
        mode = TEMPERATURE_MODE + TEMPERATURE_LABEL_SLOPE * np.log(label_count / 2)
        mode += TEMPERATURE_TEXT_SHIFT * is_multiclass_text
        return TemperaturePrior(float(mode), TEMPERATURE_LOWER_SCALE, TEMPERATURE_UPPER_SCALE)

    def fit(self, lesson: Lesson) -> FeatureFit:
        return FeatureFit(self, lesson)


class FeatureFit:
    def __init__(self, learner: FeatureLearner, lesson: Lesson) -> None:
        self._lesson, points, likelihood = lesson, lesson.taught.points, lesson.likelihood
        labels = likelihood.shape[1]
        forest, in_bag, removed = grow(points, likelihood.argmax(axis=1), labels, learner.odds, learner.tries)
        self.importance = learner.by_feature(removed) / max(float(removed.sum()), 1e-9)
        spreads = learner.by_feature(learner.variances)
        weights = (self.importance + BASE_IMPORTANCE / len(spreads)) / np.maximum(spreads, spreads.mean() / 2 + 1e-12)
        kernels = Kernels(np.sqrt(weights / (weights @ spreads + 1e-300))[learner.groups].astype(np.float32))

        unseen = np.empty((len(points), labels, 3))  # each member's scores for cases that it was not shown
        unseen[:, :, 2] = forest.vote(points, labels, in_bag)
        kept = _choose_support(unseen[:, :, 2])
        support, targets, doubt = points[kept], likelihood[kept] - 1 / labels, 1 - likelihood[kept].max(axis=1)
        self._whiteners, pulls = np.empty((2, len(kept), len(kept)), np.float32), []
        for member, (near, noise) in enumerate(zip(kernels(support, support), NOISE, strict=True)):
            factor = cholesky(near + np.diag(noise + doubt), lower=True)
            whitener = dtrtri(factor, lower=1)[0] if len(kept) else factor
            pulls.append(whitener.T @ (whitener @ targets))
            unseen[kept, :, member] = targets - pulls[-1] / (whitener**2).sum(axis=0)[:, None]
            self._whiteners[member] = whitener
        if len(rest := np.setdiff1d(np.arange(len(points)), kept)):
            for member, near in enumerate(kernels(points[rest], support)):
                unseen[rest, :, member] = near @ pulls[member].astype(np.float32)
        mix = fit_weights(unseen, likelihood)
        self.model = model = Blend(kernels, support, np.array(pulls, np.float32), forest, mix)
        self._in_view = lru_cache(1)(lambda view: model.chances(view.points))
        self.held_out = pool(unseen, mix)

        cohort = lesson.cohort
        self._in_cohort = self.model.chances(cohort.sample.points)
        self.choices = choose(expect(self._in_cohort, cohort.sample.types, lesson.loss)).astype(np.int16)
        self.loss_matrix = lesson.loss

    def choose_for_cohort(self, belief: Floats) -> Ints:
        return choose(expect(belief, self._lesson.cohort.sample.types, self._lesson.loss))

    def chances(self, sample: Sample) -> Floats:
        if sample is self._lesson.cohort.sample:
            return self._in_cohort
        return self._in_view(sample) if len(sample) > MOST_DECISIONS else self.model.chances(sample.points)

    def shortlist(self, sample: Sample, rng: np.random.Generator) -> Floats:
        return np.asarray(self._doubt(sample) + VARIETY * rng.random(len(sample)))

    def leverage(self, sample: Sample) -> tuple[list[Leverage], Floats]:
        decisions, explained, weights = self._open_decisions
        kernels, known = self.model.kernels, self._explain(sample.points)
        cross = (kernels(decisions, sample.points) - explained @ known.swapaxes(1, 2)) * weights[:, :, None]
        among = kernels(sample.points, sample.points) - known @ known.swapaxes(1, 2)
        among += np.multiply.outer(np.array(NOISE, np.float32), np.eye(len(sample), dtype=np.float32))
        leverages = list(map(Leverage, cross, among, strict=True))
        # The processes expect every answer to surprise alike, but a sure case seldom does.
        return leverages, self._doubt(sample) ** 2 + 1e-9

    def outlook(self, case_losses: Floats, choices_at: Callable[[int], Ints], *, can_learn: bool) -> Outlook:
        """If the pool is to be labelled, each answer also saves the loss of its own case and its duplicates."""
        lesson, cohort = self._lesson, self._lesson.cohort
        loss = float(cohort.weights @ case_losses)
        blind = cohort.weights * lesson.loss.mean(axis=1).min(axis=1)[cohort.sample.types] + 1e-300
        sizes = earlier_sizes(lesson.size)
        changed = sum(np.average(choices_at(earlier) != self.choices, weights=blind) for earlier in sizes[1:])
        size = lesson.size - RANDOM_ANSWER_DISCOUNT * lesson.random_answer_count
        rate = estimate_rate(size, loss / float(blind.sum()), float(changed) / len(sizes)) if can_learn else 0
        direct_losses = case_losses * lesson.is_askable
        order = np.argsort(-direct_losses * lesson.group_sizes, kind="stable")
        answer_counts = np.cumsum(np.append(0, (cohort.weights / lesson.group_sizes)[order]))
        direct_savings = np.cumsum(np.append(0, (cohort.weights * direct_losses)[order]))

        def forecast_loss(answer_count: Floats) -> Floats:
            saved = np.interp(answer_count, answer_counts, direct_savings)
            after_learning = (loss - DIRECT_SAVING_SHARE * saved) * compute_decay(size, rate, answer_count)
            return np.asarray(np.minimum(after_learning, loss - saved).clip(0))

        return forecast_loss

    def _doubt(self, sample: Sample) -> Floats:
        """From 0 to 1: how close the two likeliest labels are, and how close the two best predictions.

        Where a rare label is costly, the closest predictions are at first on the most ordinary cases. So the losses
        count only once some cases of other labels than the commonest have been found.
        """
        counts = self._lesson.likelihood.sum(axis=0)
        share = BY_LOSS * min(1, float(counts.sum() - counts.max()) / FOUND_ENOUGH)
        chances = self.chances(sample)
        second, first = np.partition(chances, -2, axis=1)[:, -2:].T
        closeness = weigh_rivals(chances, sample.types, self._lesson.loss)[0]
        return np.asarray((1 - share) * (1 - first + second) + share * closeness)

    @cached_property
    def _open_decisions(self) -> tuple[Floats, Floats, Floats]:
        """A draw of the receiving cases whose predictions are close; what is explained of each; and its weight."""
        cohort, rng = self._lesson.cohort, np.random.default_rng(self._lesson.size)
        belief = self._lesson.condition_on_labels(self._lesson.substitute_held_out(self._in_cohort, self.held_out))
        urgency = cohort.weights * weigh_rivals(belief, cohort.sample.types, self._lesson.loss)[1]
        drawn = np.argsort(-urgency * rng.random(len(urgency)), kind="stable")[:MOST_DECISIONS]
        explained = self._explain(points := cohort.sample.points[drawn])
        unknown = (1 - (explained**2).sum(axis=2)).clip(0) + np.array(NOISE)[:, None]
        weights = self.model.weights[:2, None] * urgency[drawn] / (urgency.max() or 1) / unknown
        return points, explained, np.sqrt(weights).astype(np.float32)

    def _explain(self, points: Floats) -> Floats:
        """[kernel, case, support]. The product of two rows is the covariance that the answers have removed."""
        return np.asarray(self.model.kernels(points, self.model.support) @ self._whiteners.swapaxes(1, 2))


def _choose_support(votes: Floats) -> Ints:
    """The processes take time as the cube of their cases. Of many, they get those nearest a boundary and a draw."""
    if len(votes) <= MOST_IN_SUPPORT:
        return np.arange(len(votes))
    clearness = votes.max(axis=1) + np.random.default_rng(len(votes)).random(len(votes)) / 4
    clearness[:: len(votes) // (MOST_IN_SUPPORT // 4)] = -1
    return np.sort(np.argsort(clearness, kind="stable")[:MOST_IN_SUPPORT])
