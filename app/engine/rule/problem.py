"""The premises of a rule session on a table family."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from app.engine.arrays import Flags, Floats, Ints
from app.engine.rule.premises import Premises


@dataclass(frozen=True, eq=False)
class Transition:
    """How asking moves the true rule, as the entries of a sparse matrix whose rows sum to 1."""

    origins: Ints
    ends: Ints
    chances: Floats

    def apply(self, masses: Floats) -> Floats:
        return np.asarray(np.bincount(self.ends, masses[self.origins] * self.chances, len(masses)), dtype=float)


@dataclass(frozen=True, eq=False, kw_only=True)
class RuleProblem(Premises):
    rules: tuple[str, ...]
    table: Ints  # [rule, type] -> label
    prior: Floats  # [rule], summing to 1
    examples: frozenset[int] = frozenset()  # the types that have a written example
    consumed: frozenset[int] = frozenset()  # the types whose cases are used up by asking
    receives_pool: bool = True  # so a case that is used up needs no prediction
    transitions: Mapping[int, Transition] = field(default_factory=dict)  # by the type asked about
    surprise_level: float = 0.001
    existing_rule: Ints | None = None  # [type] -> prediction
    planning_seconds: float = 0.05
    planning_price: float = 0.0  # for each second

    @cached_property
    def error_cost(self) -> Floats:
        """[rule, prediction, type] -> the loss on one case of the type if the rule is true."""
        cost = np.empty((len(self.rules), len(self.predictions), len(self.types)))
        types = np.arange(len(self.types))
        for first in range(0, len(cost), step := max(1, 100_000 // cost[0].size)):
            cost[first : first + step] = self.loss[types, self.table[first : first + step]].swapaxes(1, 2)
        return cost

    @cached_property
    def least_loss(self) -> Floats:
        """[type, true label] -> the loss on one case when its label is known."""
        return np.asarray(self.loss.min(axis=2))

    @cached_property
    def rows_of_type(self) -> list[Ints]:
        return list(np.split(np.argsort(self.type_of_row, kind="stable"), np.cumsum(self.cases)[:-1]))

    @property
    def shares_errors(self) -> bool:
        """Whether what an answer tells depends on the earlier answers about its type."""
        return self.shared_error > 0 and not self.error_free

    @property
    def allows_repeats(self) -> bool:
        return self.shared_error < 1 or bool(self.transitions)

    def among_types(self, chosen: frozenset[int] | Mapping[int, object]) -> Flags:
        flags = np.zeros(len(self.types), dtype=bool)
        flags[list(chosen)] = True
        return flags

    def find_disputed(self, rules: Ints) -> Flags:
        """[type] -> whether these rules disagree on its label."""
        labels = self.table[rules]
        return np.asarray((labels != labels[0]).any(axis=0))
