"""Rehearsing a rule session: on a rule drawn from a table's prior, or on a pool whose labels are known."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import lru_cache

import numpy as np

from app.engine.arrays import Floats, Ints
from app.engine.rehearsal.buying import Figures, Purchase, Trial, buy
from app.engine.rehearsal.respondent import JUDGED, TRUTH, Respondent
from app.engine.rule.belief import Belief, count_receiving, learn, predict
from app.engine.rule.fitted.cases import Source
from app.engine.rule.fitted.caveats import get_reported_loss
from app.engine.rule.fitted.pool_predictions import condition_predictions
from app.engine.rule.fitted.problem import FittedProblem
from app.engine.rule.fitted.standing import take_stock
from app.engine.rule.fitted.survey import Survey, draw_cases
from app.engine.rule.premises import Premises
from app.engine.rule.problem import RuleProblem
from app.engine.seam import Answer, Request, Situation, Strategy
from app.engine.search.problem import random_half

MOST_JUDGED = 4000
GOLDEN = Fraction(0x9E3779B97F4A7C15, 2**64)


@dataclass(frozen=True, eq=False)
class Outcomes:
    """A rule's predictions beside the truth. The arrays are indexed by case, or by type in a table family."""

    types: Ints
    truth: Ints
    choices: Ints
    weights: Floats  # how many receiving cases each stands for
    expected_loss: float | None  # as the session reports it


def draw_rule(prior: Floats, seed: int) -> int:
    """Successive seeds step by the golden ratio, so even twenty meet each rule about as often as its prior says."""
    edges = prior.cumsum()
    return int(edges[:-1].searchsorted(float((seed + 1) * GOLDEN % 1) * edges[-1], side="right"))


def rehearse_table(strategy: Strategy[RuleProblem], start: Situation[RuleProblem], most: int | None) -> Trial:
    problem, rng = start.problem, np.random.default_rng([start.seed, TRUTH])
    respondent = Respondent(problem, start.seed)
    rules = [draw_rule(problem.prior, start.seed)]  # [answers] -> the true rule after so many

    def reveal(request: Request) -> Answer:
        type_, rule = problem.type_of(problem.query_of(request)), rules[-1]
        if moves := problem.transitions.get(type_):
            rules.append(int(rng.choice(moves.ends[moves.origins == rule], p=moves.chances[moves.origins == rule])))
        else:
            rules.append(rule)
        return respondent.answer(request, type_, int(problem.table[rule, type_]))

    def judge(answers: int) -> Outcomes:
        """A session that halts on a surprise is left with the rule that it had before."""
        beliefs = (learn(problem, purchase.end.answers[:some]) for some in range(answers, -1, -1))
        belief = next(one for one in beliefs if isinstance(one, Belief))
        prediction, weights = predict(problem, belief), count_receiving(problem, belief.used)
        truth = problem.table[rules[answers]]
        return Outcomes(np.arange(len(problem.types)), truth, prediction.choices, weights, prediction.loss)

    purchase = buy(strategy, start, reveal, most)
    return _trace(problem, purchase, judge)


def rehearse_fitted(
    strategy: Strategy[FittedProblem], start: Situation[FittedProblem], truth: Ints, most: int | None, *, holdout: bool
) -> Trial:
    """With a holdout it asks about a random half, and the other half stands for the receiving cases."""
    problem, pool = start.problem, start.problem.survey.pool
    asked = judged = np.arange(len(truth))
    if holdout:
        held_out = random_half(len(truth), start.seed)
        asked, judged = asked[~held_out], asked[held_out]
        problem = _divide(problem, asked, judged, start.seed)
    respondent = Respondent(problem, start.seed)

    def reveal(request: Request) -> Answer:
        return respondent.answer(request, request.row, int(truth[asked[request.row]]))

    purchase = buy(strategy, replace(start, problem=problem), reveal, most)
    # Drawn apart from the session's own sample of the receiving cases, which its queries were chosen to suit.
    rng = np.random.default_rng([start.seed, JUDGED])
    places, weights = draw_cases(pool.types[judged], problem.receiving, MOST_JUDGED, rng)
    rows = judged[places]
    types, points = pool.types[rows], problem.survey.learner.space.place(pool.take(rows))

    def judge(answers: int) -> Outcomes:
        standing = take_stock(problem, purchase.end.answers[:answers])
        choices, probabilities = standing.model.predict(points, types, problem.loss)
        if problem.survey.cohort.is_pool:
            choices = condition_predictions(problem, standing, rows, choices, probabilities)[0]
        return Outcomes(types, truth[rows], choices, weights, get_reported_loss(problem, standing))

    return _trace(problem, purchase, judge)


def _divide(problem: FittedProblem, asked: Ints, receiving: Ints, seed: int) -> FittedProblem:
    whole = problem.survey

    def part(rows: Ints) -> Source:
        return Source(whole.pool.types[rows], lambda some: whole.pool.take(rows[some]))

    survey = Survey(
        whole.learner,
        part(asked),
        problem.receiving,
        receiving=part(receiving),
        receives_pool=False,
        known=whole.known[asked],
        duplicates=whole.duplicates and whole.duplicates.select_rows(asked),
        seed=seed,
    )
    return replace(problem, survey=survey, type_of_row=survey.pool.types)


def _trace(problem: Premises, purchase: Purchase, judge: Callable[[int], Outcomes]) -> Trial:
    """Sending a case to a person has its loss, but is no error."""
    label_of = problem.label_of_prediction
    judge = lru_cache(1)(judge)  # the final outcomes give both the last score and the recall

    def score(answers: int) -> Figures:
        outcomes = judge(answers)
        weights, predicted = outcomes.weights, label_of[outcomes.choices]
        loss = float(weights @ problem.loss[outcomes.types, outcomes.truth, outcomes.choices])
        wrong = float(weights @ ((predicted != outcomes.truth) & (predicted >= 0)))
        waiting = problem.waiting_price * purchase.waits[answers - 1] if answers else 0
        total = purchase.count(answers)["spent"] + waiting + loss
        error = wrong / float(weights.sum() or 1)
        expected = {} if outcomes.expected_loss is None else {"expected_loss": outcomes.expected_loss}
        return {"error": error, "loss": loss, **expected, "total": total}

    return replace(purchase.trace(score), recall=_compute_recall(problem, judge(len(purchase.end.answers))))


def _compute_recall(problem: Premises, outcomes: Outcomes) -> Figures:
    """Return, for each label that has a receiving case, the share of its cases that the rule gives that label."""
    is_correct = problem.label_of_prediction[outcomes.choices] == outcomes.truth
    totals = np.bincount(outcomes.truth, outcomes.weights, len(problem.labels))
    correct = np.bincount(outcomes.truth, outcomes.weights * is_correct, len(problem.labels))
    return {problem.labels[label]: float(correct[label] / totals[label]) for label in np.flatnonzero(totals)}
