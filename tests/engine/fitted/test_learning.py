"""What the answers buy."""

import re
import unicodedata
from collections import Counter

import numpy as np
import pytest
from pytest import approx

from app.engine.rule.fitted.cases import Cases
from app.engine.rule.fitted.learned.blend import Kernels
from app.engine.rule.fitted.learned.space import FeatureSpace
from app.engine.rule.fitted.learned.words import Words
from app.engine.rule.fitted.review import find_suspects
from app.engine.rule.fitted.standing import take_stock
from app.engine.rule.fitted.strategies import STRATEGIES
from app.engine.seam import Answer, Resources, Situation
from tests.support.fitted import clouds, error_of, fitted_problem, run, tickets, votes_of


def test_chosen_cases_teach_more_than_random_ones():
    features = np.random.default_rng(0).random((5, 600))
    truth = ((features[0] > 0.3) & (features[1] > 0.4)).astype(int)
    problem, errors = fitted_problem(features, price=0), {}
    for strategy in "conditional", "random":
        fits = (run(problem, truth, Resources(35), strategy, seed)[2] for seed in range(2))
        errors[strategy] = np.mean([error_of(problem, fit, truth) for fit in fits])
    assert errors["conditional"] < 0.6 * errors["random"]


def test_a_cold_start_finds_each_of_many_clusters_with_about_one_answer():
    features, truth = clouds(600, 20, spread=0.08)
    answers, _, fit = run(problem := fitted_problem(features[:2], 20, price=0), truth, Resources(26))
    assert len({answer.label for answer in answers}) == 20
    assert error_of(problem, fit, truth) < 0.02


def test_a_rare_label_is_found_and_learnt():
    features = np.random.default_rng(1).normal(size=(4, 1000))
    truth = (np.arange(1000) < 15).astype(int)
    features[0, :15] += 6
    problem = fitted_problem(features, price=0, loss=[[0, 1], [20, 0]])
    fit = run(problem, truth, Resources(30))[2]
    is_rare = truth[problem.survey.cohort.sample.rows] == 1
    assert fit.choices[is_rare].mean() > 0.9
    assert fit.choices[~is_rare].mean() < 0.05


@pytest.mark.parametrize("spread", [0.6, 1.0])
def test_the_expected_loss_is_near_the_real_one(spread):
    expected = real = 0
    for seed in range(3):
        features, truth = clouds(500, 3, spread, seed)
        answers, _, fit = run(problem := fitted_problem(features, 3, price=0), truth, Resources(60), "batch")
        rows = problem.survey.cohort.sample.rows
        expected += take_stock(problem, answers).estimate.loss
        real += ((fit.choices != truth[rows]) & ~np.isin(rows, [answer.row for answer in answers])).sum()
    assert 1 / 1.5 < expected / real < 1.5


def test_a_large_pool_is_judged_by_a_sample_and_asked_about_beyond_it():
    features, truth = clouds(20_000)
    types = (np.arange(20_000) < 5).astype(int)
    answers, _, fit = run(problem := fitted_problem(features, price=0, types=types), truth, Resources(40))
    cohort = problem.survey.cohort
    assert np.bincount(cohort.sample.types, cohort.weights) == approx([19_995, 5])
    assert np.isin([answer.row for answer in answers], cohort.sample.rows).mean() < 0.4
    assert 0.4 < take_stock(problem, answers).estimate.loss / (20_000 * error_of(problem, fit, truth)) < 2.5


def test_free_labels_teach_and_are_never_bought():
    features, truth = clouds(300, 3, 0.4)
    known = np.where(np.arange(300) < 280, truth, -1)
    problem = fitted_problem(features, 3, price=0, known=known)
    assert error_of(problem, take_stock(problem, ()).fit, truth) < 0.05
    answers, stop, _ = run(problem, truth)
    assert sorted(answer.row for answer in answers) == list(range(280, 300))
    assert (stop.reason, stop.prospect.loss) == ("pool_exhausted", None)


@pytest.mark.parametrize("seed", range(3))
def test_the_best_candidate_is_found_when_most_share_a_mistake(seed):
    rng = np.random.default_rng(seed)
    truth = rng.integers(3, size=600)
    misled = np.where(rng.random(600) < 0.25, (truth + 1) % 3, truth)
    votes = np.vstack([votes_of([0.03] * 30, misled, 3, seed), votes_of([0.1, 0.3], truth, 3, seed + 9)])
    problem = fitted_problem(votes, 3, price=0)
    assert take_stock(problem, ()).fit.model.best < 30
    fit = run(problem, truth, Resources(40))[2]
    assert (fit.model.best, fit.chance_best.argmax()) == (30, 30)


def test_the_loss_matrix_decides_which_candidate_is_best():
    truth = clouds(400)[1]
    eager, shy = truth | (np.arange(400) % 5 == 0), truth & (np.arange(400) % 5 != 1)
    votes = np.vstack([eager, shy, votes_of([0.3], truth)])
    for loss, best in ([[0, 1], [5, 0]], 0), ([[0, 5], [1, 0]], 1):
        assert run(fitted_problem(votes, price=0, loss=loss), truth, Resources(25))[2].model.best == best


def test_people_asking_at_once_get_cases_from_different_clusters():
    features, truth = clouds(400, 8, spread=0.05)
    problem, pending = fitted_problem(features[:2], 8, price=0), ()
    for _ in range(8):
        decision = STRATEGIES["conditional"](Situation(problem, pending=pending))
        assert decision.outlasts_pending
        pending += decision.requests
    assert len({truth[request.row] for request in pending}) == 8


def test_mistaken_answers_are_listed_and_sound_ones_are_not():
    features, truth = clouds(200, 3, 0.25)
    answers = tuple(Answer(row, str((truth[row] + (row in (7, 30))) % 3), by=1) for row in range(80))
    suspects = find_suspects(take_stock(fitted_problem(features, 3), answers))
    assert {(one.saying, one.likelier) for one in suspects} == {(7, truth[7]), (30, truth[30])}


def test_an_unreliable_person_is_outweighed_where_two_disagree():
    features, truth = clouds(200, 3, 5)
    careful = [Answer(row, str(truth[row]), by=person) for person in (1, 2) for row in range(30)]
    careless = [Answer(row, str((truth[row] + row % 2) % 3), by=3) for row in range(32)]
    evidence = take_stock(fitted_problem(features, 3), (*careful, *careless, Answer(31, str(truth[31]), by=1))).evidence
    assert evidence.likelihood[31, truth[31]] > 0.95
    assert evidence.likelihood[30].max() == approx(0.55, abs=0.1)


def test_a_case_lies_in_the_same_place_whatever_cases_come_with_it():
    texts, rng = [row["text"] for row in tickets(90)[0]], np.random.default_rng(0)
    numbers, codes = rng.integers(3, size=(2, 90)).astype(float), rng.integers(-1, 3, (2, 90))
    for written in (), (texts,):
        space = FeatureSpace.of(cases := Cases(numbers, codes, written))
        alone = [Cases(numbers[:, [i]], codes[:, [i]], tuple(some[i : i + 1] for some in written)) for i in range(90)]
        assert np.array_equal(space.place(cases), np.vstack([space.place(case) for case in alone]))


@pytest.mark.parametrize(
    "values",
    [[[1.0]], [[2.0, 2.0, 2.0]], [[np.nan, np.nan]], [[-1.7e308, 0, 1e-320, 1.7e308]], [[0, 0], [0, 0]], [[-1], [1]]],
)
def test_a_pool_with_nothing_to_go_on_is_simply_asked_about(values):
    values = np.array(values)
    answers, stop, _ = run(fitted_problem(values, price=0), np.arange(9) % 2)
    assert len(answers) == values.shape[1] or stop.reason == "adequate"
    assert stop.reason in ("adequate", "pool_exhausted")


@pytest.mark.parametrize("width", [1, 3, 300])
def test_the_nearest_anchors_are_those_that_sorting_finds(width):
    rng = np.random.default_rng(width)
    anchors, points = (np.round(rng.normal(size=(rows, width)) + 3, 1).astype(np.float32) for rows in (400, 150))
    apart = ((points[:, None].astype(float) - anchors) ** 2).sum(axis=2)
    found = FeatureSpace(None, anchors, None)._link(points).indices.reshape(150, -1)
    assert np.allclose(np.take_along_axis(apart, found, axis=1), np.sort(apart, axis=1)[:, :10], rtol=1e-6, atol=2e-6)


def test_the_compiled_kernel_is_the_matern_of_order_three_halves():
    rng = np.random.default_rng(0)
    points, others = (
        (rng.normal(size=(n, 5)) * np.geomspace(0.01, 30, n)[:, None]).astype(np.float32) for n in (90, 40)
    )
    stretch = rng.random(5).astype(np.float32)
    apart = 1.5**0.5 * np.linalg.norm((points[:, None].astype(float) - others) * stretch / 2, axis=2)
    assert Kernels(stretch)(points, others)[1] == approx((1 + apart) * np.exp(-apart), abs=1e-5)


def test_a_texts_vector_is_that_of_its_counted_runs_whatever_stands_beside_it():
    texts = [row["text"] for row in tickets(60)[0]] + ["", "\uff32EFUND naïve", "a", "返金してください"] * 2
    words = Words.of(texts)
    for text, vector in zip(texts[55:63], words(texts)[55:63], strict=True):
        padded = [f" {word} " for word in re.findall(r"\w+|[?!]", unicodedata.normalize("NFKC", text).lower())]
        runs = Counter(word[at : at + n] for word in padded for n in (3, 4, 5) for at in range(len(word) - n + 1))
        weights = np.array([1 + np.log(runs[run]) if runs[run] else 0 for run in words.runs]) * words.rarity
        wanted = weights @ words.axes
        assert vector == approx(wanted / (np.linalg.norm(wanted) or 1), abs=1e-5)
        assert (words([text])[0] == vector).all()
