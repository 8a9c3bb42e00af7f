"""Each piece against a slow, plain way to the same figure."""

import itertools

import numpy as np
import pytest
from pytest import approx
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.special import log_softmax, logsumexp, softmax

from app.engine.rule.fitted.learned import fitting
from app.engine.rule.fitted.learned.axes import principal_axes
from app.engine.rule.fitted.learned.blend import pool
from app.engine.rule.fitted.learned.forest import grow
from app.engine.rule.fitted.leverage import Leverage
from app.engine.rule.fitted.logit import Prior, score
from app.engine.rule.fitted.losses import weigh_rivals
from app.engine.rule.fitted.reliability import estimate_reliability
from app.engine.rule.fitted.standing import take_stock
from app.engine.seam import Answer
from tests.support.fitted import clouds, fitted_problem, votes_of

SEEDS = pytest.mark.parametrize("seed", range(4))


def first_answers(truth, count):
    return tuple(Answer(row, str(truth[row])) for row in range(count))


@SEEDS
def test_a_gain_is_the_variance_that_the_answer_removes_given_the_earlier_ones(seed):
    root = np.random.default_rng(seed).normal(size=(9, 12))
    joint, decisions, asked = root @ root.T, [0, 1, 2], [4, 7]

    def variance_left(given):
        cross = joint[np.ix_(decisions, given)]
        return np.trace(joint[:3, :3] - cross @ np.linalg.solve(joint[np.ix_(given, given)], cross.T))

    gains = Leverage(joint[:3, 3:], joint[3:, 3:]).after(np.array(asked) - 3).gains()
    for case in 3, 5, 6, 8:
        assert gains[case - 3] == approx(variance_left(asked) - variance_left([*asked, case]))
    assert gains[np.array(asked) - 3] == approx(0, abs=1e-9)


@SEEDS
def test_the_logits_mode_and_covariance_are_those_of_its_posterior(seed):
    rng = np.random.default_rng(seed)
    votes, truth = rng.integers(-1, 3, (25, 4)).astype(np.int16), rng.integers(3, size=25)
    prior = Prior(votes, 3)
    precision = np.linalg.inv(prior.root @ prior.root.T)

    def scores(weights):
        return np.array(
            [[weights[:4][case == label].sum() + weights[4 + label] for label in range(3)] for case in votes]
        )

    def misfit(weights, likelihood):
        fit = logsumexp(log_softmax(scores(weights), axis=1), b=likelihood, axis=1).sum()
        return (weights - prior.mean) @ precision @ (weights - prior.mean) / 2 - fit

    sure, noisy = np.eye(3)[truth], 0.1 + 0.7 * np.eye(3)[truth]
    for likelihood in noisy, sure:
        weights, root = prior.update(votes, likelihood)
        assert weights == approx(minimize(misfit, weights, args=(likelihood,)).x, abs=0.03)
    assert score(votes, weights) == approx(scores(weights))
    steps = 1e-3 * np.eye(7)
    signs = list(itertools.product((1, -1), repeat=2))
    curvature = [
        [sum(s * t * misfit(weights + s * a + t * b, sure) for s, t in signs) / 4e-6 for a in steps] for b in steps
    ]
    assert root @ root.T == approx(np.linalg.inv(curvature), abs=1e-3)


@SEEDS
def test_candidates_losses_and_chances_match_a_simulation_of_the_model(seed):
    truth, loss = clouds(400, 3, seed=seed)[1], np.array([[0, 1, 3], [2, 0, 1], [1, 1, 0.5]])
    votes, rng = votes_of([0.2, 0.21, 0.22, 0.4], truth, 3, seed), np.random.default_rng(seed)
    votes[1, ::50] = -1
    standing = take_stock(problem := fitted_problem(votes, 3, loss=loss), first_answers(truth, 150))
    weights, root = problem.survey.learner.prior.update(standing.lesson.taught.points, standing.lesson.likelihood)
    charged = np.column_stack([loss, loss.max(axis=1)])
    chances = softmax(score(votes.T, weights), axis=1)
    chances[:150] = np.eye(3)[truth[:150]]
    assert standing.fit.losses == approx([(chances * charged[:, own].T).sum() for own in votes])

    wins = np.zeros(4)
    for _ in range(1500):
        drawn = score(votes.T, weights + root @ rng.normal(size=7)) + rng.gumbel(size=(400, 3))
        world = np.concatenate([truth[:150], drawn.argmax(axis=1)[150:]])
        wins[charged[world, votes].sum(axis=1).argmin()] += 1
    assert standing.fit.chance_best == approx(wins / 1500, abs=0.08)


def test_copies_of_a_candidate_share_its_chance():
    truth = clouds(200)[1]
    votes = votes_of([0.1, 0.3, 0.3], truth)
    chances = take_stock(fitted_problem(votes[[0, 1, 2, 0]]), first_answers(truth, 60)).fit.chance_best
    assert chances[0] == approx(chances[3])
    assert (chances[0], chances.sum()) == approx((0.5, 1), abs=0.05)


@pytest.mark.parametrize("most_in_support", [600, 24])
def test_held_out_scores_are_those_of_processes_refitted_without_the_case(monkeypatch, most_in_support):
    monkeypatch.setattr(fitting, "MOST_IN_SUPPORT", most_in_support)
    features, truth = clouds(120, 3)
    standing = take_stock(problem := fitted_problem(features, 3), first_answers(truth, 40))
    model, points, learner = standing.fit.model, standing.lesson.taught.points, problem.survey.learner
    in_support = (points[:, None] == model.support).all(axis=2).any(axis=1)
    assert in_support.sum() == min(40, most_in_support)
    scores, targets = np.empty((40, 3, 3)), np.eye(3)[truth[:40]] - 1 / 3
    for member, near in enumerate(model.kernels(points, points)):
        for case in range(40):
            rest = np.flatnonzero(in_support & (np.arange(40) != case))
            among = near[np.ix_(rest, rest)] + fitting.NOISE[member] * np.eye(len(rest))
            scores[case, :, member] = near[case, rest] @ np.linalg.solve(among, targets[rest])
    forest, in_bag, _ = grow(points, truth[:40], 3, learner.odds, learner.tries)
    scores[:, :, 2] = forest.vote(points, 3, in_bag)
    assert standing.fit.held_out == approx(pool(scores, model.weights), abs=2e-3)


@SEEDS
def test_each_tree_fits_its_bag_and_votes_as_a_walk_down_it_does(seed):
    rng = np.random.default_rng(seed)
    points, said = rng.normal(size=(70, 4)).astype(np.float32), rng.integers(5, size=70)
    forest, in_bag, removed = grow(points, said, 5, np.ones(4), 3)

    def walk(node, point):
        while forest.lefts[node] != node:
            node = forest.lefts[node] + (point[forest.columns[node]] > forest.thresholds[node])
        return forest.labels[node]

    walked = np.array([[walk(root, point) for point in points] for root in forest.roots])
    assert (walked == said)[in_bag].all()
    assert forest.vote(points, 5) == approx(np.eye(5)[walked].mean(axis=0), abs=1e-3)
    unseen = (np.eye(5)[walked] * ~in_bag[:, :, None]).sum(axis=0) + 1e-3
    assert forest.vote(points, 5, in_bag) == approx(unseen / unseen.sum(axis=1, keepdims=True), abs=1e-4)
    assert removed.sum() == approx(sum(bag.sum() - (np.bincount(said[bag]) ** 2).sum() / bag.sum() for bag in in_bag))


def test_a_decision_is_closest_at_the_threshold_that_the_losses_set():
    rare = np.linspace(0.01, 0.99, 99)
    closeness, at_stake = weigh_rivals(
        np.column_stack([1 - rare, rare]), np.zeros(99, int), np.array([[[0, 1], [9, 0.0]]])
    )
    assert rare[closeness.argmax()] == approx(0.1)
    assert closeness.max() == approx(1)
    assert at_stake[9] > 10 * at_stake[-1]


@SEEDS
def test_reliability_is_recovered_from_overlaps_alone(seed):
    rng, real = np.random.default_rng(seed), np.array([0.97, 0.9, 0.75, 0.5, 0.9])
    truth = rng.integers(3, size=900)
    people = np.concatenate([*(rng.permutation(4)[:2] for _ in range(800)), np.full(100, 4)])
    cases = np.concatenate([np.repeat(np.arange(800), 2), np.arange(800, 900)])
    said = (truth[cases] + (rng.random(1700) > real[people]) * rng.integers(1, 3, 1700)) % 3
    found = estimate_reliability(cases, people, said, np.ones(5), 3)
    assert found.estimate[:4] == approx(real[:4], abs=0.08)
    assert (found.overlaps[4], found.estimate[4]) == (0, 1)


@pytest.mark.parametrize("shape", [(60, 40), (40, 60), (30, 4)])
def test_principal_axes_are_those_of_the_full_decomposition(shape):
    matrix = np.random.default_rng(0).normal(size=shape) * 0.8 ** np.arange(shape[1])
    _, values, axes = np.linalg.svd(matrix)
    for given in matrix, csr_array(matrix):
        found_values, found_axes = principal_axes(given, 5)
        assert found_values == approx(values[:5], rel=1e-4)
        assert abs(axes[:5] @ found_axes) == approx(np.eye(len(found_values)), abs=1e-3)
