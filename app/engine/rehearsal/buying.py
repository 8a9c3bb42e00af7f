"""One simulated session. Known answers are revealed only when bought, and the spend is checked before scoring."""

from collections.abc import Callable
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import count, takewhile
from typing import Any

from app.engine.play import play
from app.engine.seam import Answer, Ask, Decision, Reason, Request, Situation, Stop, Strategy, total_price

CUT_SHORT = "cut_short"
MARKS_IN_A_DECADE = (10, 15, 20, 25, 30, 40, 50, 70)

type Figures = dict[str, float]


@dataclass(frozen=True)
class Trial:
    """What a simulated session came to. It is stored as JSON, so its fields must stay."""

    stop: str
    figures: Figures  # with `requests` and `spent`
    curve: list[Figures] = field(default_factory=list)  # the figures at each mark before the stop
    sweep: list[list[float]] = field(default_factory=list)  # [budget, checks] -> win
    recall: Figures = field(default_factory=dict)  # of a rule at the stop, for each label that has a case


@dataclass(frozen=True)
class Purchase:
    end: Situation[Any]
    stop: str
    waits: list[float]  # [answer] -> seconds from the start until it was in

    def count(self, answers: int | None = None) -> Figures:
        """What the first so many answers cost, or all."""
        bought = self.end.answers[:answers]
        return {"requests": len(bought), "spent": float(sum((answer.price for answer in bought), Decimal(0)))}

    def trace(self, score: Callable[[int], Figures], *, with_curve: bool = True) -> Trial:
        """`score` judges the result of the first so many answers."""
        bought = len(self.end.answers)
        *curve, last = [self.count(n) | score(n) for n in [*marks_below(bought if with_curve else 0), bought]]
        return Trial(self.stop, last, curve)


def buy(
    strategy: Strategy[Any], start: Situation[Any], reveal: Callable[[Request], Answer], most: int | None = None
) -> Purchase:
    """A session that has `most` answers and still asks is cut short."""
    revealed: list[Request] = []
    waits: list[float] = []

    def decide(situation: Situation[Any]) -> Decision:
        if not isinstance(decision := strategy(situation), Ask):
            return decision
        if most is not None and len(situation.answers) >= most:
            return Stop(Reason.STOPPED_BY_MANAGER, "")
        waits.extend([sum(waits[-1:]) + decision.delay] * len(decision.requests))
        return decision

    def respond(request: Request) -> Answer:
        revealed.append(request)
        return reveal(request)

    end, stop = play(decide, start, respond)
    assert_spend(start, end, revealed)
    return Purchase(end, CUT_SHORT if stop.reason == Reason.STOPPED_BY_MANAGER else stop.reason.value, waits)


def assert_spend(start: Situation[Any], end: Situation[Any], revealed: list[Request]) -> None:
    """Goes by what the source of answers gave out, and not by the session's own count."""
    requests, money = start.left.requests, start.left.money
    if [request.row for request in revealed] != [answer.row for answer in end.answers]:
        raise AssertionError("The session has answers other than those that it bought.")
    if (requests is not None and len(revealed) > requests) or (money is not None and total_price(revealed) > money):
        raise AssertionError("The session spent more than it had.")


def marks_below(answers: int) -> list[int]:
    """The counts of answers at which every run's curve has a point, so that runs can be compared there."""
    later = (mark * 10**decade for decade in count() for mark in MARKS_IN_A_DECADE)
    return [*range(min(answers, MARKS_IN_A_DECADE[0])), *takewhile(lambda mark: mark < answers, later)]
