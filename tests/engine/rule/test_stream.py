from dataclasses import replace
from decimal import Decimal
from functools import cache

import numpy as np
import pytest
from pytest import approx

from app.engine.rule.belief import learn, predict
from app.engine.rule.premises import Stream
from app.engine.rule.strategies import STRATEGIES
from app.engine.seam import NO_ROW, Answer, Ask, Resources, Situation, Stop, Wait
from tests.engine.rule.brute_force import BruteForce
from tests.support.problems import drawn_rule_problem, worked_example

decide = STRATEGIES["conditional"]


def streamed(problem, arrivals, shares):
    return replace(problem, stream=Stream(arrivals, np.array(shares) / np.sum(shares)))


def enumerate_stream(brute, shares):
    """(history, left, arrivals still to come) -> total, and the same for asking about a type now."""

    @cache
    def value(history, left, later):
        if not later:
            return brute.act(history)[1]
        passing = value(history, left, later - 1)
        return sum(share * min(passing, asking(history, left, later - 1, t)) for t, share in enumerate(shares))

    def asking(history, left, later, type_):
        def then(after, after_left):
            return (value(after, after_left, later),) * 2

        rounds = (members for members in brute.rounds(history, left, 1) if members[0][1] == type_)
        return min((brute.ask(members, then, history, left)[1] for members in rounds), default=np.inf)

    return value, asking


@pytest.mark.parametrize("seed", range(30))
def test_each_verdict_equals_enumeration(seed):
    rng = np.random.default_rng(seed)
    premises = {"error": rng.choice([0, 0.125]), "shared_error": float(rng.integers(2)), "planning_seconds": 2}
    problem = streamed(drawn_rule_problem(rng, 6, 3, **premises), int(rng.integers(1, 7)), rng.integers(1, 9, 3))
    requests, money = int(rng.integers(1, 4)), int(rng.integers(4, 20))
    brute, later = BruteForce(problem, requests, money), problem.stream.arrivals - 1
    value, asking = enumerate_stream(brute, problem.stream.shares)
    start = Situation(problem, left=Resources(requests, Decimal(money)))
    assert decide(start).figures["plan"]["total"] == approx(value((), brute.start, later + 1))
    for type_, name in enumerate(problem.types):
        decision = decide(replace(start, arrived=1, arriving=name))
        asks, passes = asking((), brute.start, later, type_), value((), brute.start, later)
        assert isinstance(decision, Ask) == (asks < passes) or asks == approx(passes)
        assert decision.figures["plan"]["total"] == approx(min(asks, passes))


@pytest.mark.parametrize(("arrivals", "asks"), [(1, True), (2, True), (200, False)])
def test_a_case_is_passed_only_if_a_better_one_is_likely_to_come(arrivals, asks):
    """Asking about X first totals 4.25 and Y first 4.10, but only one case in twenty is a Y."""
    problem = streamed(worked_example(), arrivals, [95, 5])
    decision = decide(Situation(problem, arrived=1, arriving="X"))
    assert isinstance(decision, Ask if asks else Wait)
    assert decision.figures["plan"]["total"] == approx(4.25 if asks else 4.1, abs=0.001)


def test_a_case_is_weighed_with_the_answers_that_are_still_out():
    problem = streamed(worked_example(), 2, [1, 1])
    first = decide(Situation(problem, arrived=1, arriving="X"))
    for out in first.requests, ():
        waiting = Situation(problem, pending=out, memo=first.memo, arrived=2)
        for type_ in "XY":
            assert all(
                request.arrival == 1 for request in getattr(decide(replace(waiting, arriving=type_)), "requests", ())
            )
    cheap_y = replace(waiting, problem=streamed(worked_example(prices=(2, 2.2)), 2, [1, 1]), arriving="Y")
    assert [request.arrival for request in decide(cheap_y).requests] == [1, 2]  # it saves 0.9 × 2.5 = 2.25


def test_a_case_that_is_needed_anyway_is_not_put_off():
    problem = streamed(worked_example(), 1000, [1, 1])
    assert isinstance(decide(Situation(problem, arrived=1, arriving="Y")), Ask)


def test_a_stream_too_long_to_work_through_waits_for_the_best_type():
    start = Situation(streamed(worked_example(), 10**9, [95, 5]), arrived=1)
    assert [isinstance(decide(replace(start, arriving=type_)), Ask) for type_ in "XY"] == [False, True]


def test_the_stream_ends_with_its_last_expected_case_or_when_nothing_would_pay():
    assert decide(Situation(streamed(worked_example(), 3, [1, 1]), arrived=3)).reason == "pool_exhausted"
    assert decide(Situation(streamed(worked_example(prices=(20, 20)), 3, [1, 1]))).reason == "not_worth_cost"


def test_too_large_to_be_exact_it_still_beats_asking_whatever_comes():
    rng = np.random.default_rng(0)
    problem = streamed(drawn_rule_problem(rng, 64, 30, least_price=1, planning_seconds=0.002), 60, np.ones(30))
    prices, planned, eager = problem.answerers[0].charges / 1e6, [], []
    for rule in range(12):
        types, situation = rng.integers(30, size=60).tolist(), Situation(problem, left=Resources(8))

        def answer(type_, rule=rule, **facts):
            return Answer(NO_ROW, str(problem.table[rule, type_]), type=problem.types[type_], **facts)

        for number, type_ in enumerate(types, 1):
            decision = decide(replace(situation, arrived=number, arriving=problem.types[type_]))
            if isinstance(decision, Stop):
                break
            if isinstance(decision, Ask):
                answers = (*situation.answers, answer(type_, price=decision.requests[0].price, arrival=number))
                situation = replace(situation, answers=answers, left=situation.left.after(1, 0), memo=decision.memo)
        left_over = predict(problem, learn(problem, situation.answers)).loss
        planned.append(float(sum(one.price for one in situation.answers)) + left_over)
        eager.append(prices[types[:8]].sum() + predict(problem, learn(problem, list(map(answer, types[:8])))).loss)
    assert np.mean(planned) < 0.7 * np.mean(eager)
