"""From a round of queries to requests about cases, and keeping track of a round until all of it is answered."""

from collections import Counter
from dataclasses import asdict
from decimal import Decimal
from typing import Any

import numpy as np

from app.engine.rule.options import Round
from app.engine.rule.premises import Premises
from app.engine.rule.prices import Prices
from app.engine.rule.problem import RuleProblem
from app.engine.rule.terms import State, Terms
from app.engine.seam import NO_ROW, Answer, Request, Situation, total_price
from app.money import from_millionths


def make_requests(
    situation: Situation[RuleProblem], terms: Terms, state: State, ask: Round, phase: str | None = None
) -> tuple[Request, ...]:
    """One case of each type: the first of those asked least often. The first request carries the preparation."""
    problem, requests = situation.problem, list[Request]()
    asked = Counter[int]()
    for answer in situation.answers:
        asked[answer.row] += 1000 if answer.bought else 1  # an observed case has not been used up
    for query in ask:
        type_, answerer = problem.type_of(query), problem.answerer_of(query).name
        price = from_millionths(int(terms.charges[query]) + (0 if requests else terms.overhead(state.left)))
        if problem.stream or not problem.cases[type_]:
            arrival = situation.arrived if problem.stream else None
            requests.append(Request(NO_ROW, price, phase, answerer, problem.types[type_], arrival))
            continue
        rows = problem.rows_of_type[type_][: len(asked) + 1].tolist()
        row = rows[int(np.argmin([asked[row] for row in rows]))]
        asked[row] += 1000
        requests.append(Request(row, price, phase, answerer))
    return tuple(requests)


def remember[PremisesT: Premises](situation: Situation[PremisesT], requests: tuple[Request, ...]) -> dict[str, Any]:
    owed = [asdict(request) | {"price": str(request.price)} for request in requests]
    return {"owed": owed, "bought_before": sum(answer.bought for answer in situation.answers)}


def is_committed[PremisesT: Premises](situation: Situation[PremisesT]) -> bool:
    """A batch pays for every member, and a case taken from a stream is kept. A lone query may be chosen afresh."""
    return len(situation.memo.get("owed", ())) > 1 or bool(situation.problem.stream)


def find_out[PremisesT: Premises](
    situation: Situation[PremisesT], terms: Prices
) -> tuple[tuple[Request, ...], tuple[Request, ...]]:
    """What is owed and not taken up, and that with the pending requests. Past the deadline, none is waited for."""
    if (situation.left.seconds or 0) < 0:
        return (), ()
    rest = _find_rest(situation, terms)
    return rest, (*situation.pending, *rest)


def _find_rest[PremisesT: Premises](situation: Situation[PremisesT], terms: Prices) -> tuple[Request, ...]:
    """The requests that are owed and that nobody has taken up, if they can still be asked and paid for."""
    if not is_committed(situation):
        return ()
    memo, left = situation.memo, situation.left
    bought = [answer for answer in situation.answers if answer.bought][memo.get("bought_before", 0) :]
    taken, rest = Counter([*map(_case, bought), *map(_case, situation.pending)]), list[Request]()
    for fields in memo.get("owed", ()):
        ticket = fields.get("ticket") and tuple(fields["ticket"])
        request = Request(**fields | {"price": Decimal(fields["price"]), "ticket": ticket})
        taken[_case(request)] -= 1
        if taken[_case(request)] < 0:
            rest.append(request)
    after = left.after(len(rest), total_price(rest))
    offered = all(terms.offered[situation.problem.query_of(request)] for request in rest)
    return tuple(rest) if min(after.requests or 0, after.money or 0) >= 0 and offered else ()


def _case(case: Request | Answer) -> tuple[object, ...]:
    return case.row, case.answerer, case.type, case.arrival
