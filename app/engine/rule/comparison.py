"""The three organisations beside acting now, and what each strategy would cost from here to its stop."""

from dataclasses import dataclass

from app.engine.rule.batch import batch_options
from app.engine.rule.conditional import Planned, all_conditional_options
from app.engine.rule.following import follow
from app.engine.rule.lookahead import Lookahead
from app.engine.rule.one_step import one_step_options
from app.engine.rule.options import Options, Plan, Round
from app.engine.rule.terms import State
from app.engine.rule.ways import WAYS, Way

OPTIONS_LISTED = 32
COMPARED = ("conditional", "one_step", "uncertainty", "disagreement", "expected_change", "coverage")
LEAST_FOLLOWING_SECONDS = 0.25


@dataclass(frozen=True)
class Outlook:
    ask: Round
    plan: Plan
    seconds: float  # of planning, expected over all its decisions


@dataclass(frozen=True)
class Comparison:
    act_now: float
    organisations: dict[str, Options]
    second_round_fits: bool
    strategies: dict[str, Outlook]


def compare(look: Lookahead, state: State, *, with_strategies: bool = True) -> Comparison:
    """Each organisation gets the planning time, and so does each strategy."""
    seconds, terms = look.problem.planning_seconds, look.terms
    one_step = one_step_options(look.afresh(seconds), state, value_all=True)
    fits = state.left.time is None or bool((2 * terms.delays[terms.offered] <= state.left.time).any())
    organisations = {
        "one_step": one_step,
        "conditional": all_conditional_options(look.afresh(seconds), state) if fits else one_step,
        "batch": batch_options(look.afresh(seconds), state, keep=OPTIONS_LISTED),
    }
    listed = {name: Options(found.ranked[:OPTIONS_LISTED], found.lower_bound) for name, found in organisations.items()}
    strategies = {name: foresee(look, state, WAYS[name]) for name in COMPARED if with_strategies}
    return Comparison(state.loss, listed, fits, strategies)


def foresee(look: Lookahead, state: State, way: Way) -> Outlook:
    if look.is_adequate(state):
        return Outlook((), Plan(state.loss, state.loss, exact=True), 0.0)
    seconds = look.problem.planning_seconds
    deciding = look.afresh(seconds)
    options = way.choose(deciding, state)
    ask, took = options.best.ask, seconds - deciding.seconds_left
    if not ask or isinstance(options, Planned):
        return Outlook(ask, look.as_plan(state, options), took)
    followed = follow(look.afresh(max(seconds, LEAST_FOLLOWING_SECONDS)), state, way, ask)
    return Outlook(ask, followed.plan, took + followed.seconds)
