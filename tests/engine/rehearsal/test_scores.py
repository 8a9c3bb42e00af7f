import math
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from app.engine.audit.strategies import STRATEGIES as AUDITS
from app.engine.rehearsal.audit import rehearse_audit
from app.engine.rehearsal.respondent import Respondent
from app.engine.rehearsal.rule import draw_rule, rehearse_fitted, rehearse_table
from app.engine.rehearsal.search import KnownGoals, rehearse_search, sweep
from app.engine.rule.fitted.strategies import STRATEGIES as FITTED
from app.engine.rule.strategies import STRATEGIES as RULES
from app.engine.seam import Request, Resources, Situation
from app.engine.search.goals import Goal
from app.engine.search.problem import random_half
from app.engine.search.strategies import STRATEGIES as SEARCHES
from tests.support.audits import audit_problem, drawn_cases, holds, run_audit
from tests.support.fitted import clouds, error_of, fitted_problem, run
from tests.support.problems import search_problem, worked_example


def known_search(**premises):
    problem, respond = search_problem(120, **premises)
    return problem, KnownGoals(problem.goals, np.array([[*respond(Request(r, 0)).values.values()] for r in range(120)]))


def mean_of(figure, strategy, problem, runs):
    return np.mean([rehearse_table(strategy, Situation(problem, seed=s), 99).figures[figure] for s in range(runs)])


def test_a_win_is_the_share_of_the_way_from_the_median_row_to_the_best():
    values = np.random.default_rng(0).lognormal(size=(31, 2))

    def squashed(column, value):
        return 1 / (1 + math.exp(-1.702 * min(3, max(-3, (value - column.mean()) / column.std(ddof=1)))))

    distances = [math.hypot(squashed(values[:, 0], low), 1 - squashed(values[:, 1], high)) for low, high in values]
    best, median = min(distances), sorted(distances)[15]
    wins = [max(-100, 100 * (median - distance) / (median - best)) for distance in distances]
    assert KnownGoals((Goal("cost", "min"), Goal("speed", "max")), values).wins == approx(wins)


def test_a_row_outside_the_limits_has_the_worst_win():
    wins = KnownGoals((Goal("cost", "min", at_least=2),), np.arange(7.0)[:, None]).wins
    assert wins[[0, 1, 2, 4]] == approx([-100, -100, 100, 0])


@pytest.mark.parametrize("name", SEARCHES)
@pytest.mark.parametrize("held_out", [None, random_half(120, 2)])
def test_each_pair_of_a_sweep_is_a_whole_session(name, held_out):
    problem, known = known_search(held_out=held_out)

    def alone(budget, check):
        start = Situation(replace(problem, check=check), left=Resources(budget), seed=2)
        return rehearse_search(SEARCHES[name], start, known).figures["win"]

    found = sweep(SEARCHES[name], Situation(problem, left=Resources(3), seed=2), known, [7, 14], [1, 4])
    assert found == [[alone(budget, check) for check in (1, 4)] for budget in (7, 14)]


@pytest.mark.parametrize("first", [0, 977, 2**61])
def test_twenty_seeds_meet_each_rule_about_as_often_as_its_prior_says(first):
    met = Counter(draw_rule(np.array([0, 0.45, 0.45, 0, 0.1, 0]), seed) for seed in range(first, first + 20))
    assert met.keys() == {1, 2, 4}
    assert [met[rule] for rule in (1, 2, 4)] == approx([9, 9, 2], abs=1)


@pytest.mark.parametrize(("name", "total"), [("conditional", 4.10), ("one_step", 4.25)])
def test_the_worked_example_costs_what_its_plans_expect(name, total):
    assert mean_of("total", RULES[name], worked_example(), 200) == approx(total, abs=0.03)


def test_a_curve_starts_at_the_loss_of_acting_now_and_waiting_is_charged():
    problem = worked_example(delay=60, waiting_price=0.01)
    trials = [rehearse_table(RULES["coverage"], Situation(problem, seed=seed), 99) for seed in range(200)]
    assert np.mean([trial.curve[0]["total"] for trial in trials]) == approx(11.75, abs=0.5)
    for figures in (trial.figures for trial in trials):
        assert figures["total"] == approx(figures["spent"] + 0.6 * figures["requests"] + 100 * figures["error"])
        assert figures["requests"]


def test_a_respondent_errs_and_declines_as_the_premises_say():
    respondent = Respondent(worked_example(error=0.25, cannot_tell=0.2), seed=0)
    said = Counter(respondent.answer(Request(0, 0), subject, 1).label for subject in range(3000))
    assert [said[label] / 3000 for label in ("1", "0", None)] == approx([0.6, 0.2, 0.2], abs=0.025)


def test_a_learned_rule_is_scored_by_its_real_errors():
    features, truth = clouds(150)
    problem = fitted_problem(features, price=0.25, loss=3 - 3 * np.eye(2))
    start = Situation(problem, left=Resources(12), seed=1)
    figures = rehearse_fitted(FITTED["uncertainty"], start, truth, None, holdout=False).figures
    answers, _, fit = run(problem, truth, Resources(12), "uncertainty", seed=1)
    assert figures["error"] == approx(error_of(problem, fit, truth))
    assert figures["total"] == approx(0.25 * len(answers) + 3 * 150 * figures["error"])
    assert figures["error"] > 0


def test_a_holdout_learns_from_one_half_and_is_judged_on_the_other():
    features, truth = clouds(200, spread=0.2)
    start = Situation(fitted_problem(features, price=0), left=Resources(15), seed=1)
    for labels, error in [(truth, 0), (truth ^ random_half(200, 1), 1)]:
        assert rehearse_fitted(FITTED["random"], start, labels, None, holdout=True).figures["error"] == error


def test_an_audit_needs_the_labels_that_it_would_live():
    predicted, confidence, truth = drawn_cases(400, 0.85, "calibrated")
    problem = audit_problem(predicted, confidence, half_width=0.08)
    live, start = run_audit(problem, truth, seed=3), Situation(problem, seed=3)
    figures = rehearse_audit(AUDITS["sequential"], start, truth, None).figures
    assert (figures["requests"], figures["reached"]) == (len(live.end.answers), 1)
    assert figures["held"] == holds(live.looks[-1], (predicted == truth).mean())
    assert rehearse_audit(AUDITS["sequential"], replace(start, left=Resources(9)), truth, None).figures["reached"] == 0
