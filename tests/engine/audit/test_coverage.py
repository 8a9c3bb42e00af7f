"""Whole audits, looked at after every answer. benchmarks/audits.py runs the like 2,000 times each."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binom

from app.engine.audit.breakdown import break_down
from app.engine.audit.strategies import measure
from app.engine.play import play
from app.engine.rule.fitted.standing import take_stock
from app.engine.rule.fitted.strategies import STRATEGIES
from app.engine.seam import Resources, Situation
from tests.support.audits import (
    audit_problem,
    drawn_cases,
    hard_ones,
    holds,
    pair_with_truths,
    run_audit,
    uniform_labels,
)
from tests.support.fitted import clouds, fitted_problem, telling

RUNS, LEVEL = 24, 0.8  # a low level makes misses common enough to count
TOO_MANY = binom.ppf(0.99, RUNS, 1 - LEVEL)


@pytest.mark.parametrize(
    ("accuracy", "confidences", "declined", "specialists", "settings"),
    [
        (0.5, "none", 0, 1, {"half_width": 0.16}),
        (0.5, "reversed", 0, 1, {"half_width": 0.15}),
        (0.8, "calibrated", 0.08, 1, {"half_width": 0.12}),
        (0.8, "overconfident", 0, 8, {"half_width": 0.1}),
        (0.95, "reversed", 0.03, 4, {"half_width": 0.07}),
        (0.995, "useless", 0, 1, {"half_width": 0.02}),
        (0.8, "reversed", 0.05, 4, {"fixed": True, "sample_size": 40}),
    ],
)
def test_every_interval_keeps_its_level(accuracy, confidences, declined, specialists, settings):
    predicted, confidence, truth = drawn_cases(1500, accuracy, confidences)
    problem, declines = (
        audit_problem(predicted, confidence, level=LEVEL, **settings),
        hard_ones(predicted, truth, declined),
    )
    runs = [run_audit(problem, truth, seed, declines=declines, specialists=specialists) for seed in range(RUNS)]
    assert sum(not all(holds(look, (predicted == truth).mean()) for look in run.looks) for run in runs) <= TOO_MANY
    missed = [[not holds(*pair) for pair in pair_with_truths(run.record, truth)] for run in runs]
    assert np.sum(missed, axis=0).max() <= TOO_MANY
    assert np.mean([run.looks[-1].high - run.looks[-1].low for run in runs]) < 0.35


def test_a_rule_just_short_of_the_required_level_is_seldom_passed():
    predicted, confidence, truth = drawn_cases(1500, 0.9, "overconfident")
    problem = audit_problem(predicted, confidence, level=LEVEL, required=(predicted == truth).mean() + 1e-4)
    verdicts = [problem.judge(run_audit(problem, truth, seed, left=Resources(50)).looks[-1]) for seed in range(RUNS)]
    assert verdicts.count("met") <= binom.ppf(0.99, RUNS, (1 - LEVEL) / 2)
    assert verdicts.count("unresolved") > RUNS / 2


def test_a_sessions_own_queries_misjudge_its_rule_and_an_audit_does_not():
    features, truth = clouds(1200)
    naive, audited = [], []
    for seed in range(4):
        problem = fitted_problem(features, loss=1000 - 1000 * np.eye(2))
        end, _ = play(STRATEGIES["conditional"], Situation(problem, left=Resources(60), seed=seed), telling(truth))
        # The rule as it stood halfway is scored on the later queries, so this is selection and not overfitting.
        chances = take_stock(problem, end.answers[:30]).fit.chances(problem.survey.read(np.arange(len(truth))))
        is_right = chances.argmax(axis=1) == truth
        naive.append(is_right[[answer.row for answer in end.answers[30:]]].mean() - is_right.mean())
        audit = audit_problem(chances.argmax(axis=1), chances.max(axis=1))
        audited.append(run_audit(audit, truth, seed).looks[-1].estimate - is_right.mean())
    assert np.mean(naive) < -0.1
    assert abs(np.mean(audited)) < 0.02


@pytest.mark.parametrize(("size", "accuracy"), [(300, 0.5), (5000, 0.6), (300, 0.9), (5000, 0.9), (5000, 0.995)])
def test_without_confidences_it_takes_fewer_labels_than_the_usual_sequence(size, accuracy):
    predicted, _, truth = drawn_cases(size, accuracy, "none")
    ours = sum(run_audit(audit_problem(predicted, half_width=0.08), truth, seed).record.draws for seed in range(6))
    assert ours < sum(uniform_labels(predicted == truth, 0.08, seed) for seed in range(6))


def test_good_confidences_save_labels():
    predicted, confidence, truth = drawn_cases(20_000, 0.8, "calibrated")
    directed, uniform = (
        np.mean([run_audit(audit_problem(predicted, given), truth, seed).record.draws for seed in range(2)])
        for given in (confidence, None)
    )
    assert directed < 0.7 * uniform


@pytest.mark.parametrize("settings", [{"half_width": 0.001}, {"fixed": True, "sample_size": 80}])
def test_with_every_case_labelled_each_figure_is_exact(settings):
    predicted, confidence, truth = drawn_cases(80, 0.7, "calibrated")
    run = run_audit(audit_problem(predicted, confidence, **settings), truth, specialists=3)
    for interval, true in [(run.looks[-1], (predicted == truth).mean()), *pair_with_truths(run.record, truth)]:
        assert interval == pytest.approx([true] * 3)


def test_the_figures_by_label_are_near_the_truth_and_wider_when_they_must_hold_together():
    predicted, confidence, truth = drawn_cases(20_000, 0.8, "calibrated")
    record = run_audit(audit_problem(predicted, confidence, half_width=0.025), truth).record
    jointly = pair_with_truths(replace(record, problem=replace(record.problem, together=True)), truth)
    for (alone, true), (joint, _) in zip(pair_with_truths(record, truth), jointly, strict=True):
        assert joint.low < alone.low <= true <= alone.high < joint.high
        assert alone.estimate == pytest.approx(true, abs=0.08)
        assert alone.high - alone.low < 0.35
    precisions = [interval.estimate for interval in break_down(record, measure(record)).precision]
    assert np.average(precisions, weights=np.bincount(predicted)) == pytest.approx(measure(record).estimate, abs=0.01)
