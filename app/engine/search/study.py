"""What a method of searching may look at, and what it returns."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from app.engine.arrays import Flags, Floats, Ints
from app.engine.seam import Answer, Plain, Request, Wait
from app.engine.search.goals import Measured, measure
from app.engine.search.problem import CHECK, SEARCH, SearchProblem
from app.wording import counted

WAIT = Wait("The next choice depends on a measurement that is still out.")


@dataclass(frozen=True)
class Study:
    problem: SearchProblem
    answers: list[Answer]  # of a held-out row, only what the checks have found
    free: Flags  # [row]: may be asked for now. There is at least one.
    pending: tuple[Request, ...]
    seed: int
    memo: Plain

    @cached_property
    def measured(self) -> Measured:
        return measure(self.problem.goals, self.answers)

    @cached_property
    def out(self) -> list[Request | Answer]:
        """What is pending, and what has been bought and has goals still to come."""
        whole = set(self.measured.rows.tolist())
        return [*self.pending, *(a for a in self.answers if a.bought and not a.failure and a.row not in whole)]

    @property
    def awaits_search(self) -> bool:
        return any(request.phase == SEARCH for request in self.out)

    def draws(self) -> np.random.Generator:
        """The same numbers whenever this decision is made again."""
        return np.random.default_rng([self.seed, int(self.free.sum()), 3])

    def lots(self, draw: int) -> Floats:
        """A random number for each row, the same whenever this draw is made again. Sorting by it shuffles."""
        return np.random.default_rng([self.seed, draw, 1]).random(self.problem.features.size)


@dataclass(frozen=True)
class Pick:
    rows: list[int]
    why: str
    memo: Plain = field(default_factory=dict)
    figures: Plain = field(default_factory=dict)


@dataclass(frozen=True)
class Enough:
    """No row is expected to repay its price."""

    why: str
    figures: Plain


# Of at most so many rows. None when it has no more to study.
type Picker = Callable[[Study, int], Pick | Wait | Enough | None]


@dataclass(frozen=True)
class Method:
    search: Picker
    check: Picker


def check_the_top(score: Callable[[Study, Ints], Floats], ranking: str) -> Picker:
    """Checks the rows that score lowest. One ranking serves all the checks, so it leaves out what they have found."""

    def check(study: Study, most: int) -> Pick | Wait:
        if study.awaits_search:
            return WAIT
        free = np.flatnonzero(study.free)
        before_checks = replace(study, answers=[answer for answer in study.answers if answer.phase != CHECK])
        rows = free[lowest(score(before_checks, free), study.lots(0)[free], most)]
        why = f"Checking the top {counted(len(rows), 'row')} of {len(free):,} not yet measured, by {ranking}."
        return Pick(rows.tolist(), why, study.memo)

    return check


def lowest(scores: Floats, ties: Floats, count: int) -> Ints:
    """The positions of the `count` lowest scores, in ascending position, without sorting them all."""
    if count >= len(scores):
        return np.arange(len(scores))
    edge = np.partition(scores, count - 1)[count - 1]
    chosen, tied = scores < edge, np.flatnonzero(scores == edge)
    places = count - int(chosen.sum())
    chosen[tied[np.argpartition(ties[tied], places - 1)[:places]]] = True
    return np.flatnonzero(chosen)
