"""Which queries of a table family can be asked, given the answers so far and what is left."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from app.engine.arrays import Floats, Ints
from app.engine.rule.belief import Evidence
from app.engine.rule.options import Round
from app.engine.rule.prices import Left, Prices
from app.engine.rule.problem import RuleProblem

# Independent repeats with no limit on requests have no last round, and Python's stack has a last frame.
MOST_ROUNDS = 200
# Where a repeat may differ, "cannot tell" this often closes a query, even if its stated chance is 0.
MOST_TRIES = 3


@dataclass(frozen=True, slots=True)
class State:
    """The belief, and what is left."""

    rules: Ints  # those still possible
    masses: Floats  # summing to 1
    evidence: Evidence
    used: tuple[int, ...]
    loss: float  # of acting now
    left: Left

    def without(self, *limits: str) -> State:
        return replace(self, left=self.left.without(*limits))


class Terms(Prices):
    def __init__(self, problem: RuleProblem) -> None:
        super().__init__(problem)
        self.problem: RuleProblem = problem
        self.moving = problem.among_types(problem.transitions)[self.types]
        self.consuming = (problem.among_types(problem.consumed) & (problem.cases > 0))[self.types]
        self.offered |= self.available & problem.among_types(problem.examples)[self.types]
        self.most_rounds = MOST_ROUNDS if problem.allows_repeats else int(self.offered.sum())

    def askable(self, state: State, ask: Round = ()) -> Ints:
        """The queries that the cases, the answer model and the resources allow to join the round."""
        problem, allowed = self.problem, self.affordable(state.left, ask)
        if problem.allows_repeats:
            unable = [query for query, outcome in state.evidence if outcome == len(problem.labels)]
            tries = MOST_TRIES if problem.shared_error < 1 else 1
            allowed[[query for query in unable if unable.count(query) >= tries]] = False
        else:
            allowed[[*(query for query, _ in state.evidence), *ask]] = False
        if ask and problem.transitions:  # their order would matter, and the answers of a round come in any order
            allowed &= ~self.moving & ~self.moving[list(ask)].any()
        if problem.consumed:
            taken = Counter([*state.used, *(problem.type_of(query) for query in ask if self.consuming[query])])
            gone = [type_ for type_, count in taken.items() if count >= problem.cases[type_]]
            allowed &= ~np.isin(self.types, gone)
        return np.flatnonzero(allowed)

    def informative(self, state: State, ask: Round = ()) -> Ints:
        """The askable queries on which the rules still possible disagree, or which change something."""
        queries = self.askable(state, ask)
        matters = self.problem.find_disputed(state.rules)[self.types] | self.moving | self.consuming
        informative: Ints = queries[matters[queries]]
        return informative
