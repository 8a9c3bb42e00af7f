"""Drawing a case, and asking for it until it is answered."""

from collections.abc import Callable

import numpy as np

from app.engine.arrays import Floats
from app.engine.audit.problem import AuditProblem
from app.engine.audit.record import CHANCE, OUT, Bet, Record, write_ticket
from app.engine.seam import Ask, Request, Situation
from app.wording import figure


def draw(record: Record, seed: int, weights: Floats, bets: Callable[[int], tuple[Bet, Bet]]) -> Request:
    """`weights` and `bets` go by stratum, and must not depend on which case is drawn."""
    untouched, rng = record.untouched, np.random.default_rng([seed, record.draws])
    chances = weights / (weights @ untouched)
    stratum = int(rng.choice(len(untouched), p=chances * untouched))
    row = record.problem.population.pick(stratum, int(rng.integers(untouched[stratum])), record.rows)
    chance, least = float(chances[stratum]), float(chances[untouched > 0].min())
    return _request(record.problem, row, write_ticket(record.draws, record.horizon, chance, least, bets(stratum)))


def find_dropped(situation: Situation[AuditProblem], record: Record) -> list[Request]:
    """The draws that nobody holds or has answered, earliest first."""
    held, out = {request.row for request in situation.pending}, record.rows[record.labels == OUT].tolist()
    return [_request(record.problem, row, record.unfiled[row]) for row in out if row not in held]


def ask(record: Record, request: Request, state: str) -> Ask:
    assert request.ticket
    why = f"{state} Row {request.row} is drawn, with a chance of 1 in {figure(1 / request.ticket[CHANCE])}."
    unfiled = [[row, *ticket] for row, ticket in (record.unfiled | {request.row: request.ticket}).items()]
    return Ask((request,), why, memo={"unfiled": unfiled}, outlasts_pending=True)


def _request(problem: AuditProblem, row: int, ticket: tuple[float, ...]) -> Request:
    return Request(row, problem.prices[problem.population.types[row]], ticket=ticket)
