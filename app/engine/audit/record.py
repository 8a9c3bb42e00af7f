"""Every draw so far and what became of it. A draw is never undone, so skipping a case cannot replace it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np

from app.engine.arrays import Flags, Floats, Ints
from app.engine.audit.problem import AuditProblem
from app.engine.seam import Answer, Situation

OUT, DECLINED = -1, -2
NUMBER, AFTER, CHANCE, LEAST_CHANCE, BETS = range(5)  # places in a ticket


class Bet(NamedTuple):
    """It pays `floor`, plus `slope` / the draw's chance if the case is a hit.

    With H hits among the cases that could be drawn, it pays `base` + `slope` * H on average.
    """

    floor: float = 1
    base: float = 1
    slope: float = 0


def write_ticket(number: int, after: int, chance: float, least: float, bets: tuple[Bet, Bet]) -> tuple[float, ...]:
    """This is stored with the query, so its order must stay.

    `after` is the record's horizon at the draw. The first bet is on right cases, and the second on wrong ones.
    """
    return number, after, chance, least, *bets[0], *bets[1]


TICKET_LENGTH = len(write_ticket(0, 0, 0, 0, (Bet(), Bet())))


@dataclass(frozen=True, eq=False)
class Record:
    """Its cases are the draws in order, and then those observed without being drawn."""

    problem: AuditProblem
    rows: Ints
    labels: Ints  # or OUT or DECLINED
    tickets: Floats  # [draw, field]
    first_without: Ints  # [case] -> the first draw that could no longer fall on it
    unfiled: dict[int, tuple[float, ...]]  # by row, the tickets that no answer carries
    horizon: int  # the observations among so many answers count without being drawn

    @property
    def draws(self) -> int:
        return len(self.tickets)

    @property
    def chances(self) -> Floats:
        return self.tickets[:, CHANCE]

    @property
    def least_chances(self) -> Floats:
        """[draw] -> the smallest chance that any case had."""
        return self.tickets[:, LEAST_CHANCE]

    @property
    def bets(self) -> Floats:
        """[side, field, draw]"""
        return self.tickets[:, BETS:].T.reshape(2, len(Bet()), self.draws)

    @cached_property
    def heard(self) -> int:
        """The draws up to the last that has come back."""
        return int(np.flatnonzero(self.labels[: self.draws] != OUT).max(initial=-1)) + 1

    @cached_property
    def strata(self) -> Ints:
        return self.problem.population.strata[self.rows]

    @cached_property
    def predicted(self) -> Ints:
        return self.problem.population.predicted[self.rows]

    @cached_property
    def hits(self) -> Flags:
        """[side, case]: known to be right, and known to be wrong."""
        return np.array([self.labels == self.predicted, (self.labels != self.predicted) & (self.labels >= 0)])

    @cached_property
    def untouched(self) -> Ints:
        """[stratum] -> the cases that can still be drawn."""
        sizes = self.problem.population.sizes
        return sizes - np.bincount(self.strata, minlength=len(sizes))

    def tally(self, which: Flags) -> Floats:
        """[stratum] -> its draws among those cases."""
        return np.bincount(self.strata[: self.draws], which[: self.draws], len(self.untouched)).astype(float)


def find_standing(answers: Sequence[Answer]) -> dict[int, Answer]:
    """By row, the latest answer that has a label, or else the latest. A correction is later than what it corrects."""
    latest_last = sorted(answers, key=lambda answer: answer.id or 0)
    return {a.row: a for a in latest_last} | {a.row: a for a in latest_last if a.label is not None}


def read_record(situation: Situation[AuditProblem]) -> Record:
    problem, answers = situation.problem, situation.answers
    tickets = {answer.row: answer.ticket for answer in answers if answer.ticket}
    unfiled = {row: tuple(ticket) for row, *ticket in situation.memo.get("unfiled", ()) if row not in tickets}
    tickets |= unfiled
    fields = np.fromiter(chain.from_iterable(tickets.values()), float).reshape(-1, TICKET_LENGTH)
    order = np.argsort(fields[:, NUMBER])
    fields, drawn = fields[order], np.fromiter(tickets, int)[order].tolist()

    # An exact interval needs its population to stay as it was at the first draw.
    horizon = int(fields[0, AFTER]) if problem.sample_size and drawn else len(answers)
    observed: dict[int, int] = {}
    for place, answer in enumerate(answers[:horizon]):
        if not answer.bought and answer.row not in tickets and problem.population.strata[answer.row] >= 0:
            observed.setdefault(answer.row, place)

    said = {row: problem.label_numbers.get(answer.label, DECLINED) for row, answer in find_standing(answers).items()}
    rows = [*drawn, *observed]
    first_without = np.r_[1 : len(drawn) + 1, np.searchsorted(fields[:, AFTER], list(observed.values()), side="right")]
    labels = np.array([said.get(row, OUT) for row in rows], dtype=int)
    return Record(problem, np.array(rows, dtype=int), labels, fields, first_without, unfiled, horizon)
