"""Answers that the family and the answer model cannot explain, or can only by a very long shot."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import logsumexp

from app.engine.arrays import Floats
from app.engine.rule.problem import RuleProblem
from app.engine.seam import Answer

# If the premises are wrong, these shares of the answers may as well be random.
RANDOM_SHARES = np.array([[0.25], [0.5], [1.0]])


@dataclass(frozen=True)
class Heard:
    answer: Answer
    type_: int
    fit: Floats  # [true label] -> the answer's chance, given those before it
    chance: float  # as the family saw it beforehand


@dataclass(frozen=True)
class Misfit:
    kind: Literal["no_rule", "repeats_differ", "unlikely"]
    conflict: list[Heard]


def find_conflict(problem: RuleProblem, heard: list[Heard]) -> Misfit:
    """Of answers that have probability zero, a part that has too. No type can be dropped from it."""
    if problem.transitions:
        return Misfit("no_rule", heard)
    possible: dict[int, np.ndarray] = {}
    for one in heard:
        possible[one.type_] = possible.get(one.type_, True) & (one.fit > 0)
    last = heard[-1].type_
    if not possible[last].any():
        disputed = [one for one in heard if one.type_ == last]
        return Misfit("repeats_differ" if problem.shares_errors else "no_rule", disputed)
    table = problem.table[problem.prior > 0]
    rules_out = {type_: ~labels[table[:, type_]] for type_, labels in possible.items()}
    objections = np.sum(list(rules_out.values()), axis=0)
    for type_, ruled_out in rules_out.items():
        if (objections - ruled_out).all():
            objections -= ruled_out
            del possible[type_]
    return Misfit("no_rule", sorted((one for one in heard if one.type_ in possible), key=lambda one: one.type_))


def find_unlikely_run(problem: RuleProblem, heard: list[Heard]) -> Misfit | None:
    """Weighs the premises against answers that turn partly random from some point on.

    Averaged over every such point, the likelihood ratio is a martingale while the premises hold. By Ville's
    inequality it then reaches 1 / level with a chance of at most the level, however long the session runs.
    """
    if problem.error_free or not problem.surprise_level or not heard:
        return None
    chances, guess = np.maximum([one.chance for one in heard], 1e-300), 1 / len(problem.labels)
    gains = np.log(1 - RANDOM_SHARES + RANDOM_SHARES * guess / chances)
    starts = np.arange(1, len(heard) + 1)
    runs = gains[:, ::-1].cumsum(axis=1)[:, ::-1] - np.log(len(RANDOM_SHARES) * starts * (starts + 1))
    if logsumexp(runs) < -np.log(problem.surprise_level):
        return None
    start = int(runs.max(axis=0).argmax())
    return Misfit("unlikely", [one for one in heard[start:] if one.chance < guess])
