"""Play a strategy to its stop against a source of answers, with no server."""

from collections.abc import Callable
from dataclasses import fields, replace

from app.engine.seam import Answer, Ask, Request, Situation, Stop, Strategy

ASKED = [field.name for field in fields(Request)]  # an answer repeats these


def as_bought(said: Answer, request: Request) -> Answer:
    return replace(said, **{name: getattr(request, name) for name in ASKED})


def play[ProblemT](
    strategy: Strategy[ProblemT], situation: Situation[ProblemT], respond: Callable[[Request], Answer]
) -> tuple[Situation[ProblemT], Stop]:
    """`respond` sees only the requests that are bought, so no other answer can reach the strategy."""
    while isinstance(decision := strategy(situation), Ask):
        left = situation.left
        for request in decision.requests:
            if not left.count_affordable(request.price, 1):
                raise RuntimeError("The strategy asked for more than was left.")
            left = left.after(1, request.price)
        if left.seconds is not None:
            left = replace(left, seconds=left.seconds - decision.delay)
        bought = (as_bought(respond(request), request) for request in decision.requests)
        situation = replace(situation, answers=(*situation.answers, *bought), left=left, memo=decision.memo)
    if not isinstance(decision, Stop):
        raise RuntimeError("The strategy waited with no request pending.")
    return situation, decision
