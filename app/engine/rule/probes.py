"""Which type of a table family a probe asks about."""

from dataclasses import dataclass, replace

import numpy as np

from app.engine.rule.exploration import CONFIDENT, Allowance
from app.engine.rule.lookahead import Lookahead
from app.engine.rule.problem import RuleProblem
from app.engine.rule.terms import State
from app.engine.seam import Situation


@dataclass(frozen=True)
class Probe:
    query: int
    confidence: float
    is_due: bool


class Probing:
    def __init__(self, situation: Situation[RuleProblem], state: State) -> None:
        self._allowance, self._state = Allowance(situation.problem.exploration, situation.answers, state.left), state

    def set_aside(self) -> State:
        """The state with only what the strategy may plan on."""
        return replace(self._state, left=self._allowance.for_strategy)

    def choose(self, look: Lookahead, only_type: int | None = None) -> Probe | None:
        """Of the confident types that have no answer, the one where being wrong would cost most for the price."""
        if not self._allowance.share:
            return None
        problem, terms, state = look.problem, look.terms, self._state
        queries = terms.askable(replace(state, left=self._allowance.for_probes))
        confidence = look.label_chances(state).max(axis=1)
        wanted = (confidence >= CONFIDENT) & (problem.worst_loss > 0)
        wanted[[problem.type_of(query) for query, _ in state.evidence]] = False
        if only_type is not None:
            wanted &= np.arange(len(wanted)) == only_type
        if not len(queries := queries[wanted[terms.types[queries]]]):
            return None
        accuracies = np.array([answerer.accuracy for answerer in problem.answerers])
        telling = (accuracies[queries // len(wanted)] - 1 / len(problem.labels)) * (1 - terms.cannot_tell[queries])
        worth = (problem.worst_loss * confidence)[terms.types[queries]] * telling
        query = int(queries[(worth / (terms.prices(state.left, queries) + 1e-12)).argmax()])
        is_due = self._allowance.is_due(terms.charge(state.left, (query,)))
        return Probe(query, float(confidence[problem.type_of(query)]), is_due)
