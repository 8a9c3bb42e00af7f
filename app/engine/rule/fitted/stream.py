"""Whether to take a case that arrives, before it is gone."""

from dataclasses import replace

import numpy as np

from app.engine.rule.exploration import CONFIDENT, PROBE
from app.engine.rule.fitted.checks import Check, describe_check, end_session, make_tickets, plan_check
from app.engine.rule.fitted.choosing import SHORTLIST, Worth
from app.engine.rule.fitted.evidence import place_arrivals
from app.engine.rule.fitted.schedule import Schedule
from app.engine.rule.fitted.turn import Turn
from app.engine.rule.premises import Stream
from app.engine.rule.prices import Left
from app.engine.rule.requests import remember
from app.engine.seam import NO_ROW, Answer, Ask, Decision, Request, Wait
from app.money import from_millionths
from app.wording import chance, counted


def in_stream(turn: Turn, stream: Stream) -> Decision:
    situation, later = turn.situation, max(0, stream.arrivals - turn.situation.arrived)
    schedule, left = turn.plan()
    expects_probe = bool(later) and turn.prices.affordable(turn.allowance.for_probes).any() and turn.allowance.share
    if not expects_probe:
        schedule, left = turn.reclaim_share(schedule, left)
    check = plan_check(turn, schedule, left)
    if check and not schedule.answers:
        schedule = check.as_schedule(turn.loss)
    taken, why = _weigh_arrival(turn, schedule, check, left, later)
    if taken or turn.rest:
        memo, delay = remember(situation, (*turn.out, *taken)), turn.problem.answerers[schedule.answerer].delay
        return Ask((*turn.rest, *taken), why, turn.figures(schedule), memo, delay=delay)
    if later and (schedule.answers or expects_probe):
        return Wait(why, turn.figures(schedule))
    return end_session(turn, schedule)


def _weigh_arrival(
    turn: Turn, schedule: Schedule, check: Check | None, left: Left, later: int
) -> tuple[tuple[Request, ...], str]:
    """It is taken if fewer better cases are expected to come than there are answers still worth buying."""
    situation, problem = turn.situation, turn.problem
    expected = f"{counted(later, 'more case')} expected"
    if situation.arriving is None:
        return (), f"{expected}. {turn.explain(schedule)}"
    case = place_arrivals(problem, [Answer(NO_ROW, type=situation.arriving, case=situation.arriving_case)])
    query = problem.number_query(schedule.answerer, case.types[0])
    charge = turn.prices.charge(left, (query,))
    name = problem.answerers[schedule.answerer].name
    request = Request(NO_ROW, from_millionths(charge), None, name, situation.arriving, situation.arrived)
    sure = float(turn.standing.fit.chances(case).max())
    may_probe = turn.prices.affordable(turn.allowance.for_probes)[query] and turn.allowance.share
    if may_probe and sure >= CONFIDENT and (turn.allowance.is_due(charge) or not schedule.answers):
        why = f"Asking about this case tests the model, which is {chance(sure)} sure of the label."
        return (replace(request, phase=PROBE),), f"{why} The exploration share pays."
    if not schedule.answers or not turn.prices.affordable(left)[query]:
        return (), f"Passing this case, with {expected}. Its answer is not worth its price, or cannot be paid for."
    if check:  # an arrival is a random case
        request = replace(request, phase=check.phase, ticket=make_tickets(turn, case)[0])
        return (request,), f"Asking about this case, {describe_check(turn, check)}."
    usual = problem.survey.cohort.sample
    worth = Worth(turn.choice(schedule.answerer, left), case + usual[np.arange(min(SHORTLIST, len(usual)))]).for_price()
    better = float((worth[1:] > worth[0]).mean())
    takes = better * later < schedule.answers
    why = f"{'Asking about' if takes else 'Passing'} this case, with {expected}, of which {chance(better)} would"
    return (request,) * takes, f"{why} teach more. {turn.explain(schedule)}"
