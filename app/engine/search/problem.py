"""The premises of a search."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np

from app.engine.arrays import Flags, Ints
from app.engine.recalling import ByAnswers
from app.engine.seam import Answer
from app.engine.search.encoding import Encoding, encoding_of
from app.engine.search.features import Features
from app.engine.search.goals import Goals, Measured
from app.engine.search.tree import Tree, grow
from app.money import from_millionths, to_millionths

SEARCH, CHECK, REPEAT = "search", "check", "repeat"  # the phases


@dataclass(frozen=True, eq=False)
class SearchProblem:
    features: Features
    goals: Goals
    price: Decimal = Decimal(1)
    row_prices: Ints | None = None  # [row] in millionths, where rows differ in price
    held_out: Flags | None = None  # [row]; only the checks may touch these
    check: int = 5
    more: int = 4
    keep: float = 0.66
    leaf: int = 3
    depth: int = 4
    # Shared by sessions that differ only in their length and checks, so that a costly pick is worked out once.
    picks: dict[tuple[int, ...], Any] | None = None
    tutors: ByAnswers[Any] = field(default_factory=lambda: ByAnswers(4), init=False, repr=False)
    # A cache key that, unlike the problem itself, does not keep a pool in memory.
    identity: object = field(default_factory=object, init=False, repr=False)

    @property
    def encoding(self) -> Encoding:
        return encoding_of(self.features)

    @cached_property
    def may_study(self) -> Flags:
        return np.ones(self.features.size, dtype=bool) if self.held_out is None else ~self.held_out

    @property
    def may_check(self) -> Flags:
        return self.may_study if self.held_out is None else self.held_out

    @cached_property
    def prices(self) -> Ints:
        """[row] in millionths."""
        if self.row_prices is None:
            return np.broadcast_to(to_millionths(self.price), self.features.size)
        return self.row_prices

    @cached_property
    def check_price(self) -> Decimal:
        """What is held back for each check."""
        if self.row_prices is None:
            return self.price
        return from_millionths(int(self.row_prices[self.may_check].mean()))

    def price_of(self, row: int) -> Decimal:
        return from_millionths(int(self.prices[row]))

    def is_held_out(self, row: int) -> bool:
        return self.held_out is not None and bool(self.held_out[row])

    def admit(self, answers: Sequence[Answer]) -> list[Answer]:
        """What is known of a held-out row stays sealed until that row is checked."""
        checked = {answer.row for answer in answers if answer.phase == CHECK}
        return [answer for answer in answers if answer.row in checked or not self.is_held_out(answer.row)]

    def grow_tree(self, measured: Measured) -> Tree:
        return grow(self.features, measured.rows, measured.badness, self.leaf, self.depth)

    def contenders(self, measured: Measured, among: Flags | None = None) -> Ints:
        """The positions of the measured rows that could win, best first: within the limits and, if any is, held out."""
        order, among = measured.best_first, self.may_check if among is None else among
        return order[measured.within_limits[order] & among[measured.rows[order]]]

    def find_best(self, measured: Measured) -> int | None:
        return next(map(int, self.contenders(measured)), None)


def random_half(size: int, seed: int) -> Flags:
    return np.random.default_rng(seed).permutation(size) >= size // 2
