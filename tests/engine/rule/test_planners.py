import json
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pytest
from pytest import approx

from app.engine.play import play
from app.engine.rule import set_planner
from app.engine.rule.belief import learn
from app.engine.rule.comparison import OPTIONS_LISTED, compare
from app.engine.rule.problem import Transition
from app.engine.rule.standing import take_stock
from app.engine.rule.strategies import STRATEGIES
from app.engine.seam import Resources, Situation
from tests.engine.rule.brute_force import BruteForce
from tests.support.problems import (
    answerer,
    cost_of_playing,
    drawn_rule_problem,
    rule_problem,
    true_to,
    worked_example,
)


def draw(seed):
    rng = np.random.default_rng(seed)
    labels, requests = int(rng.integers(2, 4)), int(rng.integers(1, 4))
    problem = drawn_rule_problem(
        rng,
        rules=rng.integers(2, 8),
        types=rng.integers(2, 5),
        labels=labels,
        loss=rng.integers(1, 6, (labels, labels)) * (1 - np.eye(labels)),
        error=rng.choice([0, 0, 0.125, 0.25]),
        shared_error=float(rng.integers(2)),
        adequate_loss=rng.choice([0, 0, 3.3]),
        surprise_level=0,
    )
    money = int(rng.integers(2, 16)) if seed % 2 else None
    return Situation(problem, left=Resources(requests, money and Decimal(money))), BruteForce(problem, requests, money)


def draw_with_every_premise(seed):
    """Each premise is present in about a third of the draws."""
    rng = np.random.default_rng(seed)
    rules, types, labels = rng.integers(2, 7), int(rng.integers(2, 4)), 2 + (seed % 5 == 0)

    def sometimes(value, otherwise=0):
        return value if rng.random() < 0.35 else otherwise

    def someone(name):
        confusion = sometimes(rng.dirichlet(np.ones(labels), labels) / 3 + np.eye(labels) * 2 / 3, None)
        unable, delay = sometimes(rng.choice([0, 0.25], types)), float(rng.integers(1, 4))
        prices, error = rng.integers(0, 16, types) / 4, sometimes(0.125)
        return answerer(name, prices, labels=labels, error=error, likelihood=confusion, cannot_tell=unable, delay=delay)

    loss = rng.integers(1, 6, (types, labels, labels)) * (1 - np.eye(labels))
    loss = sometimes(np.concatenate([loss, np.full((types, labels, 1), 0.75)], axis=2), loss)
    counts, moves = rng.integers(1, 30, types), rng.dirichlet(np.full(rules, 0.4), rules).round(3)
    moves = Transition(*np.indices(moves.shape).reshape(2, -1), (moves / moves.sum(axis=1)[:, None]).ravel())
    transitions = {0: moves} if seed % 7 == 0 else {}
    counts[-1] = sometimes(rng.integers(2), counts[-1])
    problem = rule_problem(
        *(rng.integers(labels, size=(rules, types)), rng.integers(1, 20, rules), counts, np.zeros(types)),
        labels=labels,
        loss=loss,
        named=[someone(name) for name in "ab"[: rng.integers(1, 3)]],
        shared_error=0.0 if transitions else rng.choice([0, 0.4, 1, 1]),
        preparation_once=sometimes(Decimal("1.5"), Decimal(0)),
        preparation_each_round=sometimes(Decimal("0.75"), Decimal(0)),
        waiting_price=sometimes(0.25),
        examples=frozenset(sometimes([types - 1], [])),
        consumed=frozenset(sometimes([0, types - 1], [])),
        transitions=transitions,
        required_loss=sometimes(1.7, None),
        planning_seconds=3,
        receiving=np.where(counts, counts, 9).astype(float),
    )
    limits = int(rng.integers(2, 4)), sometimes(int(rng.integers(2, 10)), None), sometimes(rng.integers(1, 6), None)
    left = Resources(limits[0], limits[1] and Decimal(limits[1]), seconds=limits[2] and float(limits[2]))
    return Situation(problem, left=left), BruteForce(problem, *limits)


def compared(situation):
    standing = take_stock(situation)
    return compare(standing.look, standing.state)


def totals(options):
    return {option.ask: option.total for option in options.ranked}


def plan_of(situation, strategy="conditional"):
    return STRATEGIES[strategy](situation).figures["plan"]


def exactly(total):
    return approx({"total": total, "lower_bound": total, "exact": True})


def test_the_worked_example_has_the_totals_worked_out_by_hand():
    found = compared(Situation(worked_example()))
    assert found.act_now == approx(11.75)
    assert totals(found.organisations["one_step"]) == approx({(): 11.75, (0,): 4.25, (1,): 12.5})
    assert totals(found.organisations["conditional"]) == approx({(): 11.75, (0,): 4.25, (1,): 4.10})
    assert totals(found.organisations["batch"]) == approx({(): 11.75, (0,): 4.25, (1,): 12.5, (0, 1): 5})


@pytest.mark.parametrize("seed", range(60))
def test_every_option_of_every_organisation_equals_enumeration(seed):
    situation, brute = draw(seed)
    found, batches = compared(situation).organisations, brute.first_rounds(brute.stop, 9)
    assert totals(found["one_step"]) == approx(brute.first_rounds(brute.stop, 1))
    assert totals(found["conditional"]) == approx(brute.first_rounds(brute.best, 1))
    assert totals(found["batch"]) == approx({members: batches[members] for members in totals(found["batch"])})
    assert list(totals(found["batch"]).values()) == approx(sorted(batches.values())[:OPTIONS_LISTED])
    assert all(options.exact for options in found.values())


@pytest.mark.parametrize("seed", range(60, 100))
def test_the_pruned_search_of_a_decision_finds_the_optimum(seed):
    situation, brute = draw(seed)
    assert plan_of(situation) == exactly(brute.best()[1])


@pytest.mark.parametrize("seed", range(60))
def test_under_any_mix_of_premises_the_planners_equal_enumeration(seed):
    situation, brute = draw_with_every_premise(seed)
    assert plan_of(situation) == exactly(brute.best()[1])
    found, batches = compared(situation), brute.first_rounds(brute.stop, 9)
    assert totals(found.organisations["one_step"]) == approx(brute.first_rounds(brute.stop, 1))
    listed = totals(found.organisations["batch"])
    assert listed == approx({members: batches[members] for members in listed})
    if situation.problem.required_loss is None:
        assert found.organisations["batch"].best.total == approx(min(batches.values()))
        assert found.strategies["one_step"].plan.total == approx(brute.one_step()[1])
    if found.second_round_fits and brute.act()[1]:
        assert found.organisations["conditional"].best.total == approx(brute.best()[1])


@pytest.mark.parametrize("seed", range(20))
def test_the_compiled_search_and_the_general_one_agree(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    labels, types = int(rng.integers(2, 5)), int(rng.integers(4, 8))
    problem = drawn_rule_problem(
        rng,
        rules=rng.integers(8, 50),
        types=types,
        labels=labels,
        least_price=rng.choice([0, 2]),
        loss=rng.integers(1, 9, (types, labels, labels + seed % 2))
        / np.where(np.eye(labels, labels + seed % 2), 20, 2),
        adequate_loss=rng.choice([0, 0, 60]),
        preparation_once=Decimal(int(rng.integers(3))),
        required_loss=rng.choice([None, None, 70]),
    )
    left = Resources(rng.choice([None, 2, 3, 4]), rng.choice([None, Decimal(14)]))
    compiled = plan_of(Situation(problem, left=left))
    monkeypatch.setattr(set_planner, "MOST_COST_CELLS", 0)
    assert compiled == exactly(plan_of(Situation(problem, left=left))["total"])


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("seed", range(3))
def test_the_plans_total_is_what_playing_it_costs_on_average(strategy, seed):
    problem = drawn_rule_problem(np.random.default_rng(seed), rules=9, types=5, labels=3)
    start = Situation(problem, left=Resources(4, Decimal(15)), seed=seed)
    mean = problem.prior @ [cost_of_playing(STRATEGIES[strategy], start, rule) for rule in range(9)]
    assert plan_of(start, strategy) == exactly(mean)


@pytest.mark.parametrize("organisation", ["conditional", "batch"])
@pytest.mark.parametrize("error", [0, 0.1])
@pytest.mark.parametrize("seconds", [1e-6, 0.002])
def test_with_too_little_time_the_optimum_lies_between_the_bound_and_the_total(organisation, error, seconds):
    problem = drawn_rule_problem(np.random.default_rng(5), 40, 8 if error else 14, least_price=1, error=error)
    full, short = (
        compared(Situation(replace(problem, planning_seconds=time), left=Resources(4))).organisations
        for time in (30, seconds)
    )
    assert full[organisation].exact
    assert not short[organisation].exact
    assert short[organisation].lower_bound <= full[organisation].best.total <= short[organisation].best.total + 1e-9
    assert short[organisation].best.total <= short["one_step"].best.total


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("compiled", [True, False])
def test_with_too_little_time_a_session_costs_no_more_than_one_step_choice(seed, compiled, monkeypatch):
    if not compiled:
        monkeypatch.setattr(set_planner, "MOST_COST_CELLS", 0)
    seconds = [1e-6, 0.001][seed % 2] if compiled else [0.003, 0.02][seed % 2]
    problem = drawn_rule_problem(np.random.default_rng(seed), 24, 12, least_price=1, planning_seconds=seconds)
    start = Situation(problem, left=Resources(3 + seed // 2))
    planned, one_step = (
        problem.prior @ [cost_of_playing(STRATEGIES[name], start, rule) for rule in range(24)]
        for name in ("conditional", "one_step")
    )
    plan = plan_of(start)
    assert not plan["exact"]
    assert plan["lower_bound"] <= planned <= one_step + 1e-9
    assert planned <= plan["total"] + 1e-9 or "policy" not in STRATEGIES["conditional"](start).memo


def test_where_rounds_are_dear_a_hurried_planner_still_departs_from_one_step_choice():
    premises = {"preparation_each_round": Decimal(20), "planning_seconds": 0.05}
    situation = Situation(drawn_rule_problem(np.random.default_rng(0), 64, 24, least_price=1, **premises))
    assert not plan_of(situation)["exact"]
    assert len(STRATEGIES["conditional"](situation).requests) > 1
    assert plan_of(situation)["total"] < 0.7 * plan_of(situation, "one_step")["total"]


def test_a_policy_deeper_than_the_search_goes_is_cut_short_and_not_called_exact():
    """Each of 260 rules has a type to itself, so finding the true one takes 130.5 queries on average, less 1/260."""
    problem = rule_problem(np.eye(260, dtype=int), [1] * 260, [1] * 260, [1] * 260, planning_seconds=0.3)
    plan = plan_of(Situation(replace(problem, receiving=np.full(260, 1e4))))
    assert plan["lower_bound"] <= 130.5 - 1 / 260 <= plan["total"] < 10_000
    assert not plan["exact"]


def test_a_promised_policy_is_kept_where_a_later_search_finds_less():
    problem = drawn_rule_problem(np.random.default_rng(1), 120, 18, least_price=1, planning_seconds=0.02)
    first = STRATEGIES["conditional"](Situation(problem, left=Resources(6)))
    hurried = Situation(replace(problem, planning_seconds=1e-6), left=Resources(6))
    promised = replace(hurried, memo=json.loads(json.dumps(first.memo)))
    assert plan_of(promised)["total"] == approx(first.figures["plan"]["total"])
    played = problem.prior @ [cost_of_playing(STRATEGIES["conditional"], promised, rule) for rule in range(120)]
    assert played <= first.figures["plan"]["total"] + 1e-9 < plan_of(hurried)["total"]


@pytest.mark.parametrize("seed", range(12))
def test_the_bound_of_a_hurried_search_holds_where_rules_lie_far_apart_or_close(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    table = rng.random((30, 14)) < rng.choice([0.15, 0.5])
    problem = rule_problem(table.astype(int), rng.integers(1, 99, 30), rng.integers(1, 60, 14), rng.integers(1, 9, 14))
    left = Resources(rng.choice([None, 3, 5]))
    monkeypatch.setattr(set_planner, "find_crowding", lambda table, _: np.zeros(len(table)))
    without_bound = plan_of(Situation(problem, left=left))
    hurried = Situation(replace(problem, planning_seconds=1e-6), left=left)
    weak = plan_of(hurried)["lower_bound"]
    monkeypatch.undo()
    monkeypatch.setattr("app.engine.rule.crowding.MOST_PRODUCTS", 0 if seed % 2 else 1e9)
    assert plan_of(Situation(problem, left=left)) == exactly(without_bound["total"])
    assert weak <= plan_of(hurried)["lower_bound"] <= without_bound["total"]
    assert weak < plan_of(hurried)["lower_bound"] or seed % 2


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_free_noisy_repeats_with_no_limit_still_come_to_a_stop(strategy):
    problem = worked_example(prices=(0, 0), error=0.1, shared_error=0, planning_seconds=0.005)
    end, _ = play(STRATEGIES[strategy], Situation(problem), true_to(problem, 1))
    assert learn(problem, end.answers).posterior.argmax() == 1
