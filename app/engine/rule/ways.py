"""The ways of choosing a round. A strategy is one of these, with what every rule session does around it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from app.engine.rule import indicators
from app.engine.rule.batch import batch_options
from app.engine.rule.conditional import conditional_options
from app.engine.rule.lookahead import Lookahead
from app.engine.rule.one_step import one_step_options
from app.engine.rule.options import Options, Policy, Round
from app.engine.rule.terms import State


@dataclass(frozen=True)
class Way:
    options: Callable[[Lookahead, State], Options] | None  # None for the planner, whose totals cover all later rounds
    refusal: str  # what its stopping shows

    @property
    def plans_ahead(self) -> bool:
        return self.options is None

    def choose(self, look: Lookahead, state: State, promised: Policy | None = None) -> Options:
        """Short of a required level, only a proof that nothing helps is a reason to stop."""
        found = self.options(look, state) if self.options else conditional_options(look, state, promised)
        if not found.best.ask and state.loss > look.required and not (self.plans_ahead and found.exact):
            return indicators.most_informative(look, state) or found
        return found

    def ask(self, look: Lookahead, state: State) -> Round:
        return () if look.is_adequate(state) else self.choose(look, state).best.ask


def _indicated(indicator: indicators.Indicator) -> Way:
    return Way(partial(indicators.by_indicator, indicator), "No further query")


WAYS = {
    "conditional": Way(None, "No further query"),
    "one_step": Way(one_step_options, "No single query"),
    "batch": Way(batch_options, "No fixed batch"),
    "uncertainty": _indicated(indicators.uncertainty),
    "disagreement": _indicated(indicators.disagreement),
    "expected_change": _indicated(indicators.expected_change),
    "coverage": _indicated(indicators.coverage),
    "random": _indicated(indicators.at_random),
}
