"""What every strategy must do. A new strategy is tested here by being in its purpose's registry."""

import json
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pytest

from app.engine.audit.strategies import STRATEGIES as AUDIT_STRATEGIES
from app.engine.play import play
from app.engine.rule.fitted.strategies import STRATEGIES as FITTED_STRATEGIES
from app.engine.rule.strategies import STRATEGIES as RULE_STRATEGIES
from app.engine.seam import Ask, Resources, Situation, Stop, total_price
from app.engine.search.strategies import STRATEGIES as SEARCH_STRATEGIES
from tests.support.audits import answering, audit_problem, drawn_cases
from tests.support.fitted import clouds, fitted_problem, telling, votes_of
from tests.support.problems import drawn_rule_problem, search_problem, true_to


def a_rule_problem():
    problem = drawn_rule_problem(np.random.default_rng(3), rules=30, types=12, planning_seconds=0.005)
    own = replace(problem.answerers[0], charges=problem.answerers[0].charges // 8 + 10**6)
    return replace(problem, answerers=(own,)), true_to(problem, 7)


def a_learned_problem():
    features, truth = clouds(150)
    return fitted_problem(features, loss=3 - 3 * np.eye(2)), telling(truth)


def a_candidates_problem():
    truth = clouds(300)[1]
    return fitted_problem(votes_of([0.2, 0.22, 0.25], truth), loss=9 - 9 * np.eye(2)), telling(truth)


def an_audit(confidences="calibrated", **settings):
    predicted, confidence, truth = drawn_cases(300, 0.8, confidences)
    return audit_problem(predicted, confidence, **settings), answering(truth)


AUDITS = {
    "sequential": an_audit,
    "fixed": lambda: an_audit(fixed=True, sample_size=3),
    "random": lambda: an_audit("none"),
}
CASES = [
    *(pytest.param(strategy, AUDITS[name], id=f"audit-{name}") for name, strategy in AUDIT_STRATEGIES.items()),
    *(pytest.param(strategy, a_learned_problem, id=f"learned-{name}") for name, strategy in FITTED_STRATEGIES.items()),
    *(pytest.param(s, a_candidates_problem, id=f"candidates-{name}") for name, s in FITTED_STRATEGIES.items()),
    *(pytest.param(strategy, a_rule_problem, id=f"rule-{name}") for name, strategy in RULE_STRATEGIES.items()),
    *(pytest.param(strategy, search_problem, id=f"search-{name}") for name, strategy in SEARCH_STRATEGIES.items()),
]
pytestmark = pytest.mark.parametrize(("strategy", "make"), CASES)


def recorded(strategy, make, left=None):
    """Each situation of a whole session, with its decision."""
    steps, (problem, respond) = [], make()

    def recording(situation):
        steps.append((situation, strategy(situation)))
        return steps[-1][1]

    play(recording, Situation(problem, left=left or Resources(40), seed=4), respond)
    return steps


@pytest.mark.parametrize(
    "left", [Resources(0), Resources(3), Resources(money=Decimal("7.5")), Resources(4, Decimal(3))]
)
def test_it_stays_within_its_resources_and_says_why_it_stops(strategy, make, left):
    steps = recorded(strategy, make, left)
    asked = [request for _, decision in steps[:-1] for request in decision.requests]
    assert left.requests is None or len(asked) <= left.requests
    assert left.money is None or total_price(asked) <= left.money
    assert bool(asked) == (left.requests != 0)
    assert steps[-1][1].why.endswith(".")


def test_another_process_would_make_the_same_decisions(strategy, make):
    for situation, decision in reversed(recorded(strategy, make)):
        afresh = replace(situation, problem=make()[0], memo=json.loads(json.dumps(situation.memo)))
        assert strategy(afresh) == decision
        json.dumps(decision.figures, allow_nan=False)


def test_it_neither_repeats_a_pending_request_nor_stops_before_it_is_back(strategy, make):
    for situation, decision in recorded(strategy, make)[:-1]:
        out = decision.requests[:1]
        meanwhile = strategy(
            replace(situation, pending=out, left=situation.left.after(1, out[0].price), memo=decision.memo)
        )
        assert not isinstance(meanwhile, Stop)
        assert not isinstance(meanwhile, Ask) or out[0] not in meanwhile.requests


def test_requests_that_nobody_took_up_are_made_again(strategy, make):
    for situation, decision in recorded(strategy, make)[:-1]:
        assert strategy(replace(situation, memo=decision.memo)).requests == decision.requests


def test_it_goes_on_to_a_stop_after_an_answer_is_corrected(strategy, make):
    steps, respond = recorded(strategy, make), make()[1]
    situation = steps[len(steps) // 2][0]
    first, *rest = situation.answers
    corrected = replace(
        first, label=first.label and str(int(first.label == "0")), values=dict.fromkeys(first.values, -99.0)
    )
    end, _ = play(strategy, replace(situation, answers=(corrected, *rest)), respond)
    assert len({answer.row for answer in end.answers}) == len(end.answers) <= 40
