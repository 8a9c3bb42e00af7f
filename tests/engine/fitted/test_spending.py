"""Prices, limits and stops."""

import itertools
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pytest
from pytest import approx

from app.engine.play import play
from app.engine.rule.fitted.schedule import HEAD_START, Horizon, Planner
from app.engine.rule.fitted.standing import take_stock
from app.engine.rule.fitted.strategies import STRATEGIES
from app.engine.rule.premises import Stream
from app.engine.rule.prices import Prices
from app.engine.seam import NO_ROW, Answer, Ask, Resources, Situation, Stop, Wait, total_price
from tests.support.fitted import clouds, fitted_problem, run, telling, votes_of
from tests.support.problems import answerer

FEATURES, TRUTH = clouds(300, spread=0.7)
decide = STRATEGIES["conditional"]


@pytest.mark.parametrize("seed", range(12))
def test_a_schedule_is_within_a_little_of_the_best_of_all(seed):
    rng = np.random.default_rng(seed)
    price, once, each_round, delay = rng.integers(1, 5), *rng.integers(0, 12, 2), 10
    costs = {"preparation_once": Decimal(int(once)), "preparation_each_round": Decimal(int(each_round))}
    prices = Prices(fitted_problem(FEATURES[:, :60], price=price, delay=delay, waiting_price=0.1, **costs))
    resources = Resources(int(rng.integers(20, 80)), Decimal(int(rng.integers(60, 300))), seconds=rng.integers(10, 90))

    def outlook(more):
        return 500 / (1 + (more / 12) ** 2)  # the first few answers save next to nothing

    totals = [500]
    for answers, size in itertools.product(range(1, min(60, resources.requests) + 1), range(1, 61)):
        rounds = -(-answers // size)
        charge = once + answers * price + rounds * each_round
        if size <= answers and charge <= resources.money and rounds * delay <= resources.seconds:
            totals.append(charge + rounds + outlook(answers / (1 + (size - 1) / (2 * (5 + HEAD_START) + answers))))
    schedule = Planner(prices, outlook, Horizon(), 5, 0, np.array([60.0])).plan(prices.read(resources, prepared=False))
    assert min(totals) * 0.99 <= schedule.total <= min(totals) * 1.1


def test_dearer_answers_end_the_session_sooner_with_the_figures():
    runs = [run(fitted_problem(FEATURES, price=price), TRUTH) for price in (0.5, 2, 8, 1000)]
    counts = [len(answers) for answers, *_ in runs]
    assert counts[0] > counts[1] > counts[2] > counts[3] == 0
    assert {stop.reason for _, stop, _ in runs} == {"not_worth_cost"}
    assert "The model expects a loss of 150 (90% range" in runs[-1][1].why
    assert "50% of cases wrong; 10 more answers would cost 10,000 and save about" in runs[-1][1].why


def test_it_goes_on_where_no_single_answer_pays_but_several_do():
    votes = votes_of([0.2, 0.3, 0.35], TRUTH)
    for problem in (
        fitted_problem(FEATURES, preparation_once=Decimal(60)),
        fitted_problem(votes, price=0.02, preparation_once=Decimal("0.1")),
    ):
        assert isinstance(decide(Situation(problem)), Ask)
    assert (
        "No single answer"
        in STRATEGIES["one_step"](Situation(fitted_problem(FEATURES, preparation_once=Decimal(60)))).why
    )


@pytest.mark.parametrize(
    ("left", "resource"),
    [(Resources(3), "requests"), (Resources(money=Decimal(3)), "money"), (Resources(seconds=5), "time")],
)
def test_it_names_the_resource_that_ran_out(left, resource):
    stop = run(fitted_problem(FEATURES, delay=10 * (resource == "time")), TRUTH, left)[1]
    assert (stop.reason, stop.figures["resource"]) == ("resources_exhausted", resource)
    assert "more answers, costing" in stop.why


def test_an_adequate_level_ends_it_early_and_a_required_one_drives_it_on():
    stop = run(fitted_problem(FEATURES, price=0.01, adequate_loss=60), TRUTH)[1]
    assert (stop.reason, 10 < stop.prospect.loss <= 60) == ("adequate", True)
    dear = fitted_problem(FEATURES, price=1000, required_loss=60)
    assert run(dear, TRUTH)[1].prospect.loss <= 60
    assert "the required level of 60 is not met" in run(dear, TRUTH, Resources(1))[1].why


def test_a_price_on_rounds_makes_batches_that_are_waited_for():
    problem = fitted_problem(FEATURES, price=0.5, preparation_each_round=Decimal(10))
    first = decide(Situation(problem))
    assert len({request.row for request in first.requests}) == len(first.requests) > 5
    assert total_price(first.requests) == 10 + len(first.requests) / 2
    assert decide(Situation(problem, pending=first.requests[:2], memo=first.memo)).requests == first.requests[2:]
    assert isinstance(decide(Situation(problem, pending=first.requests, memo=first.memo)), Wait)


def test_a_deadline_that_leaves_time_for_two_rounds_gets_two():
    problem, rounds = fitted_problem(FEATURES, price=0.1, delay=10), []

    def counting(situation):
        rounds.append(decide(situation))
        return rounds[-1]

    end, _ = play(counting, Situation(problem, left=Resources(seconds=25)), telling(TRUTH))
    assert len(rounds) == 3
    assert len(end.answers) > 10


def test_cheap_types_are_preferred_and_those_past_the_budget_are_left():
    types = np.arange(300) % 2
    answers = run(fitted_problem(FEATURES, price=np.array([0.1, 3]), types=types), TRUTH, Resources(20))[0]
    assert np.mean([types[answer.row] for answer in answers]) < 0.15
    problem = fitted_problem(FEATURES, price=np.array([5, 0.5]), types=types)
    answers = run(problem, TRUTH, Resources(money=Decimal(3)), "random")[0]
    assert [types[answer.row] for answer in answers] == [1] * 6


@pytest.mark.parametrize(("error", "chosen"), [(0.05, "junior"), (0.45, "senior")])
def test_the_answerer_who_teaches_most_for_the_price_is_asked(error, chosen):
    named = answerer("junior", [0.5], error=error), answerer("senior", [2])
    assert decide(Situation(fitted_problem(FEATURES, named=named))).requests[0].answerer == chosen


def test_stated_noise_leaves_an_answered_case_in_doubt_until_a_second_opinion():
    problem = fitted_problem(FEATURES[:, :40], price=0, error=0.3, shared_error=0)
    rng, answers = np.random.default_rng(0), tuple(Answer(row, str(TRUTH[row])) for row in range(40))
    assert take_stock(problem, answers).estimate.loss > 2
    end, stop = play(decide, Situation(problem), lambda r: Answer(r.row, str(TRUTH[r.row] ^ (rng.random() < 0.3))))
    assert 40 < len(end.answers) <= 200
    assert stop.reason == "pool_exhausted"
    assert len(run(fitted_problem(FEATURES[:, :40], price=0, error=0.3), TRUTH)[0]) == 40


def test_probes_get_their_share_and_go_where_the_model_is_sure():
    features, truth = clouds(300, spread=0.3)
    answers = run(problem := fitted_problem(features, price=0, exploration=0.25), truth, Resources(40))[0]
    probes = [place for place, answer in enumerate(answers) if answer.phase == "probe"]
    assert (len(answers), len(probes)) == (40, 10)
    assert probes[0] < 25
    for place in probes:
        probed = problem.survey.read(np.array([answers[place].row]))
        assert take_stock(problem, answers[:place]).fit.chances(probed).max() >= 0.9 - 1e-6


def test_a_case_that_nobody_can_label_is_not_asked_again():
    end, stop = play(decide, Situation(fitted_problem(FEATURES[:, :12], price=0)), lambda request: Answer(request.row))
    assert sorted(answer.row for answer in end.answers) == list(range(12))
    assert stop.reason == "pool_exhausted"


def test_it_waits_for_answers_that_are_out_before_it_stops():
    answers = run(problem := fitted_problem(FEATURES, price=3), TRUTH)[0]
    last = decide(Situation(problem, answers[:-1])).requests
    assert isinstance(decide(Situation(problem, answers[:-1], last, Resources(0))), Wait)


def test_a_stream_is_sifted_for_the_cases_near_the_boundary():
    arriving, truth = clouds(200, spread=0.7, seed=5)
    situation = Situation(fitted_problem(FEATURES, price=0, stream=Stream(200, np.ones(1))), left=Resources(30))
    for number, values in enumerate(arriving.T.tolist(), 1):
        decision = decide(replace(situation, arrived=number, arriving="t0", arriving_case={"values": values}))
        if isinstance(decision, Ask):
            answer = Answer(NO_ROW, str(truth[number - 1]), type="t0", arrival=number, case={"values": values})
            situation = replace(
                situation, answers=(*situation.answers, answer), left=situation.left.after(1, Decimal(0))
            )
    taken = np.array([answer.arrival - 1 for answer in situation.answers])
    assert len(taken) == approx(30, abs=2)
    assert taken.max() > 150
    assert np.abs(arriving[0, taken[10:]]).mean() < 0.7 * np.abs(arriving[0]).mean()
    assert isinstance(decide(replace(situation, arrived=200)), Stop)
