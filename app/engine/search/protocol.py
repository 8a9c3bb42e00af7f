"""What every search does: study the pool, hold some requests back, and spend those checking the most promising rows."""

from collections import Counter
from dataclasses import replace
from decimal import Decimal

import numpy as np

from app.engine.arrays import Flags
from app.engine.seam import Ask, Decision, Request, Resources, Situation, Wait
from app.engine.search import stops
from app.engine.search.goals import Measured, measure
from app.engine.search.problem import CHECK, SEARCH, SearchProblem
from app.engine.search.study import WAIT, Enough, Method, Pick, Study
from app.money import to_millionths

MOST_FAILURES = 2  # of one row; after that, only a manager can ask for it


def search(method: Method, situation: Situation[SearchProblem]) -> Decision:
    problem, pending, left = situation.problem, situation.pending, situation.left
    studied = problem.admit(situation.answers)
    measured = measure(problem.goals, studied)
    if (best := problem.find_best(measured)) is not None and measured.on_target[best]:
        return WAIT if pending else stops.adequate(situation, measured)

    askable = _askable(situation, measured)
    study = Study(problem, studied, askable, pending, situation.seed, situation.memo)
    requests = problem.features.size + problem.check if left.requests is None else left.requests
    checks = [answer for answer in situation.answers if answer.phase == CHECK]
    checks_out = sum(request.phase == CHECK for request in pending)
    checks_left = max(0, problem.check - checks_out - sum(not answer.failure for answer in checks))
    has_holdout, enough = problem.held_out is not None, None

    money = None if left.money is None else left.money - checks_left * problem.check_price
    if requests > checks_left and (free := _within(problem, askable & problem.may_study, money)).any():
        before_checks = [answer for answer in studied if not problem.is_held_out(answer.row)]
        most = _most(problem, requests - checks_left, money)
        picked = method.search(replace(study, answers=before_checks, free=free), most)
        if isinstance(picked, Enough):
            enough = picked
        # Going back to study after seeing held-out answers would make the holdout dishonest.
        elif picked and not (has_holdout and (checks or checks_out)):
            return _ask(problem, picked, SEARCH, money)
    if has_holdout and study.awaits_search:
        return WAIT
    # A holdout has no winner without its checks, so there they are worth having whatever they cost.
    wants_checks = min(checks_left, requests) > 0 and (has_holdout or not enough)
    if wants_checks and (free := _within(problem, askable & problem.may_check, left.money)).any():
        picked = method.check(replace(study, free=free), _most(problem, min(checks_left, requests), left.money))
        if isinstance(picked, Enough):
            enough = picked
        elif picked:
            return _ask(problem, picked, CHECK, left.money)
    if pending:
        return WAIT
    if enough:
        return stops.not_worth_cost(situation, measured, enough)
    return stops.exhausted(situation, measured, askable, checks_done=not checks_left)


def _askable(situation: Situation[SearchProblem], measured: Measured) -> Flags:
    askable = np.ones(situation.problem.features.size, dtype=bool)
    failures = Counter(answer.row for answer in situation.answers if answer.failure)
    askable[measured.rows] = False
    askable[[request.row for request in situation.pending]] = False
    askable[[row for row, count in failures.items() if count >= MOST_FAILURES]] = False
    # What was bought and has not failed has come back whole, or has the rest of its goals still to come.
    askable[[a.row for a in situation.answers if a.failure == "impossible" or (a.bought and not a.failure)]] = False
    return askable


def _within(problem: SearchProblem, rows: Flags, money: Decimal | None) -> Flags:
    return rows if money is None else rows & (problem.prices <= to_millionths(money))


def _most(problem: SearchProblem, requests: int, money: Decimal | None) -> int:
    return Resources(money=money).count_affordable(problem.price, requests) if problem.row_prices is None else requests


def _ask(problem: SearchProblem, pick: Pick | Wait, phase: str, money: Decimal | None) -> Ask | Wait:
    """Each row is within the money, but where prices differ they may not all be together."""
    if isinstance(pick, Wait):
        return pick
    requests, total = [], Decimal(0)
    for row in pick.rows:
        total += (price := problem.price_of(row))
        if money is None or total <= money:
            requests.append(Request(row, price, phase))
    return Ask(tuple(requests), pick.why, pick.figures, pick.memo, outlasts_pending=True)
