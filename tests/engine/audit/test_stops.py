from dataclasses import replace
from decimal import Decimal

import numpy as np
import pytest

from app.engine.audit.forecast import forecast
from app.engine.audit.record import read_record
from app.engine.audit.sequential import decide_sequential
from app.engine.seam import Answer, Ask, Resources, Situation, Wait
from tests.support.audits import LABELS, audit_problem, drawn_cases, hard_ones, holds, run_audit

PREDICTED, CONFIDENCE, TRUTH = drawn_cases(5000, 0.85, "calibrated")
ACCURACY = (PREDICTED == TRUTH).mean()


def audited(left=None, declined=0, specialists=1, **settings):
    problem, declines = audit_problem(PREDICTED, CONFIDENCE, **settings), hard_ones(PREDICTED, TRUTH, declined)
    return run_audit(problem, TRUTH, 1, left=left, declines=declines, specialists=specialists)


def test_it_stops_at_the_first_answer_that_reaches_the_width():
    run = audited()
    widths = [look.high - look.low for look in run.looks]
    assert widths == sorted(widths, reverse=True)
    assert widths[-1] <= 0.1 + 1e-12 < widths[-2]
    assert run.stop.reason == "adequate"


@pytest.mark.parametrize(
    ("required", "reason", "said"),
    [
        (0.7, "adequate", "70% is met."),
        (0.95, "adequate", "95% is not met."),
        (0.851, "resources_exhausted", "unresolved"),
    ],
)
def test_a_verdict_ends_it_or_is_left_unresolved(required, reason, said):
    run = audited(Resources(120), required=required)
    assert (run.stop.reason, said in run.stop.why) == (reason, True)
    assert (run.record.draws < 80) == (reason == "adequate")


def test_a_few_declined_cases_cost_labels_and_many_end_it():
    none, few, many = (audited(declined=share) for share in (0, 0.02, 0.14))
    assert [run.stop.reason for run in (few, many)] == ["adequate", "not_worth_cost"]
    assert none.record.draws < few.record.draws
    assert many.record.draws < 400
    assert holds(many.looks[-1], ACCURACY)
    assert "declined" in many.stop.why
    assert audited(declined=0.14, required=0.92).stop.reason == "not_worth_cost"


def test_a_small_pool_with_declined_cases_runs_out():
    run = run_audit(audit_problem([0] * 4), [0] * 4, declines=[True, False, False, False])
    assert (run.stop.reason, run.looks[-1][1:]) in [("pool_exhausted", (0.75, 1))]


def test_it_takes_about_the_labels_forecast_and_few_more_with_many_specialists():
    problem = audit_problem(PREDICTED, CONFIDENCE)
    one, many = (
        np.mean([run_audit(problem, TRUTH, seed, specialists=count).record.draws for seed in range(6)])
        for count in (1, 12)
    )
    expected = forecast(read_record(Situation(problem)))
    assert expected.fewest < one == pytest.approx(expected.answers, rel=0.25)
    assert many < 1.25 * one


def test_it_waits_for_an_answer_that_may_be_the_last():
    end = audited().end
    last, earlier = end.answers[-1], end.answers[:-1]
    request = decide_sequential(replace(end, answers=earlier, memo={})).requests[0]
    assert request.ticket == last.ticket
    waiting = replace(end, answers=earlier, pending=(request,))
    assert isinstance(decide_sequential(waiting), Wait)
    assert isinstance(decide_sequential(replace(waiting, problem=replace(end.problem, half_width=0.03))), Ask)


def test_a_small_budget_is_bet_so_as_to_narrow_what_it_can():
    tuned = audited(Resources(60), half_width=0.01)
    untuned = audited(Resources(900), half_width=0.01).looks[59]
    assert tuned.stop.figures == {"resource": "requests"}
    assert tuned.looks[-1].high - tuned.looks[-1].low < 0.7 * (untuned.high - untuned.low)


def test_money_that_would_buy_only_the_cheap_cases_buys_none():
    problem = audit_problem(PREDICTED)
    population = replace(problem.population, types=np.arange(5000) % 2)
    problem = replace(problem, population=population, prices=(Decimal(1), Decimal(5)))
    stops = [decide_sequential(Situation(problem, left=Resources(money=Decimal(4)), seed=seed)) for seed in range(9)]
    assert {stop.figures["resource"] for stop in stops} == {"money"}


def test_labels_known_beforehand_count_only_for_themselves():
    easy = np.flatnonzero(PREDICTED == TRUTH)[:2500].tolist()
    known = tuple(Answer(row, LABELS[TRUTH[row]], bought=False) for row in easy)
    problem = audit_problem(PREDICTED, CONFIDENCE)
    why = decide_sequential(Situation(problem, known)).why
    assert "(50.0% to 100.0%" in why


def test_a_fixed_sample_shows_nothing_until_its_end_and_is_cheaper_than_looking():
    predicted, _, truth = drawn_cases(20_000, 0.8, "none")
    fixed = run_audit(audit_problem(predicted, fixed=True, expected=0.8), truth, specialists=4)
    assert len(fixed.looks) == 1
    assert fixed.looks[0].high - fixed.looks[0].low == pytest.approx(0.1, abs=0.008)
    assert (
        fixed.record.draws
        == fixed.end.problem.sample_size
        < 0.85 * run_audit(audit_problem(predicted), truth).record.draws
    )
    assert 385 <= audit_problem(predicted, fixed=True).sample_size <= 405


def test_a_fixed_sample_that_cannot_be_finished_is_not_begun():
    run = audited(Resources(money=Decimal(49)), fixed=True, sample_size=50)
    assert (run.stop.reason, run.stop.figures, run.record.draws) == ("resources_exhausted", {"resource": "money"}, 0)


def test_an_audit_that_falls_behind_does_not_forecast_an_end_that_it_cannot_reach():
    flattering = audit_problem(PREDICTED, 1 - (1 - CONFIDENCE) / 4)
    misses = []
    for seed in range(6):
        end = run_audit(flattering, TRUTH, seed).end
        part = Situation(flattering, end.answers[: len(end.answers) * 3 // 4])
        misses.append(forecast(read_record(part)).answers / len(end.answers))
    assert min(misses) > 0.8
    assert np.mean(misses) == pytest.approx(1, abs=0.12)
