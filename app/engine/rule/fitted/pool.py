"""The next requests, where any case of the pool may be asked about."""

from dataclasses import replace

import numpy as np

from app.engine.arrays import Ints
from app.engine.rule.exploration import PROBE
from app.engine.rule.fitted.checks import Check, describe_check, draw_rows, end_session, make_tickets, plan_check
from app.engine.rule.fitted.choosing import find_probe
from app.engine.rule.fitted.repeats import OVERLAP, find_overlaps
from app.engine.rule.fitted.schedule import Schedule
from app.engine.rule.fitted.turn import Turn
from app.engine.rule.prices import Left
from app.engine.rule.requests import remember
from app.engine.seam import Ask, Decision, Request, Wait
from app.money import from_millionths
from app.wording import chance, counted


def in_pool(turn: Turn) -> Decision:
    in_rounds = turn.planner.goes_in_rounds(turn.left)
    if turn.rest:
        figures = turn.figures(turn.planner.plan(turn.left))
        return Ask(turn.rest, "The rest of the round is still to be answered.", figures, turn.situation.memo)
    schedule, left = turn.plan()
    if turn.out and in_rounds:
        return Wait("The next round depends on answers that are still out.", turn.figures(schedule))
    if turn.problem.exploration and (probe := _probe(turn, schedule)):
        return probe
    schedule, left = turn.reclaim_share(schedule, left)
    check = plan_check(turn, schedule, left)
    requests, why = _draw_check(turn, check, schedule, left) if check else ((), "")
    if not (requests or schedule.answers):
        return end_session(turn, schedule)
    if schedule.answers:
        requests, why = _choose(turn, schedule, left, requests, why)
        why = f"{why} {turn.explain(schedule)}"
    elif check:
        schedule = check.as_schedule(turn.loss)
    memo = remember(turn.situation, requests) if in_rounds else {}
    delay = turn.problem.answerers[schedule.answerer].delay
    return Ask(requests, why, turn.figures(schedule), memo, outlasts_pending=not in_rounds, delay=delay)


def _count_slots(turn: Turn, schedule: Schedule) -> int:
    """Return how many requests of `schedule` go out now."""
    return (
        schedule.first_round if turn.planner.goes_in_rounds(turn.left) else min(turn.situation.askers, schedule.answers)
    )


def _draw_check(turn: Turn, check: Check, schedule: Schedule, left: Left) -> tuple[tuple[Request, ...], str]:
    """Return the requests of `check`, each with its prediction as the ticket. They take up to half of the slots."""
    if schedule.answers:
        count, answerer = min(check.count, -(-_count_slots(turn, schedule) // 2)), schedule.answerer
    else:
        count, answerer = _count_slots(turn, check.as_schedule(turn.loss)), check.answerer
    rows = draw_rows(turn, check, turn.choice(answerer, left), count)
    requests = _requests(turn, rows, answerer, left, check.phase)
    if not requests:
        return (), ""
    tickets = make_tickets(turn, turn.problem.survey.look_up(np.array([request.row for request in requests])))
    requests = tuple(replace(request, ticket=ticket) for request, ticket in zip(requests, tickets, strict=True))
    return requests, f"Asking about {_name_rows([request.row for request in requests])}, {describe_check(turn, check)}."


def _choose(
    turn: Turn, schedule: Schedule, left: Left, drawn: tuple[Request, ...], drawn_why: str
) -> tuple[tuple[Request, ...], str]:
    """Fill the slots that the `drawn` requests leave with actively selected cases.

    A repeat is offered beside the new cases and not in their place, since not everyone may take it.
    """
    if (count := _count_slots(turn, schedule) - len(drawn)) <= 0:
        return drawn, drawn_why
    drawn_rows = np.array([request.row for request in drawn], dtype=int)
    choice = turn.choice(schedule.answerer, left).exclude_rows(drawn_rows)
    again = choice.filter_affordable(turn.in_doubt)
    again = again[~np.isin(again, drawn_rows)][:count]
    fresh = turn.way.choose(choice, max(1, count - len(again)))
    overlap = find_overlaps(turn.problem, turn.situation.answers, turn.out, len(fresh) * (not len(again)), turn.rng)
    # The drawn rows come first and are priced again, so that the whole round stays within what is left.
    rows = np.concatenate([drawn_rows, again, fresh, overlap])
    selected = _requests(turn, rows, schedule.answerer, left)[len(drawn) :]
    selected = tuple(replace(one, phase=OVERLAP) if one.row in overlap else one for one in selected)
    why = "Asking again where the labels so far leave a case in doubt."
    if new_rows := [request.row for request in selected if request.row in fresh]:
        why = f"Asking about {_name_rows(new_rows)}, {turn.way.which}."
    selected = tuple(sorted(selected, key=lambda request: request.row in fresh))
    return (*drawn, *selected), f"{why} {drawn_why}".strip() if selected else drawn_why


def _name_rows(rows: list[int]) -> str:
    return f"row {rows[0]}" if len(rows) == 1 else counted(len(rows), "row")


def _probe(turn: Turn, schedule: Schedule) -> Ask | None:
    left = turn.allowance.for_probes
    affordable = turn.prices.affordable(left).reshape(len(turn.problem.answerers), -1).any(axis=1)
    if not affordable.any():
        return None
    answerer = int(np.argmax(affordable * np.array([one.accuracy for one in turn.problem.answerers])))
    if not (found := find_probe(turn.choice(answerer, left))):
        return None
    query = turn.problem.number_query(answerer, turn.problem.type_of_row[found[0]])
    if schedule.answers and not turn.allowance.is_due(turn.prices.charge(left, (query,))):
        return None
    why = f"Asking about row {found[0]} tests the model, which is {chance(found[1])} sure of the label."
    requests = _requests(turn, np.array(found[:1]), answerer, left, PROBE)
    delay = turn.problem.answerers[answerer].delay
    return Ask(requests, f"{why} The exploration share pays.", turn.figures(schedule), delay=delay)


def _requests(turn: Turn, rows: Ints, answerer: int, left: Left, phase: str | None = None) -> tuple[Request, ...]:
    """As many as can be paid for. The first carries the preparation."""
    prices, problem, ask, requests = turn.prices, turn.problem, tuple[int, ...](), []
    for row in rows.tolist():
        if prices.affordable(left, ask)[query := problem.number_query(answerer, problem.type_of_row[row])]:
            charge = prices.charge(left, (*ask, query)) - prices.charge(left, ask)
            requests.append(Request(row, from_millionths(charge), phase, problem.answerers[answerer].name))
            ask = (*ask, query)
    return tuple(requests)
