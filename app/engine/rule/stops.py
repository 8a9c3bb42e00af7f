"""Why a session on a table family stops, in a sentence with its figures."""

from dataclasses import asdict

import numpy as np

from app.engine.rule import endings
from app.engine.rule.belief import count_receiving
from app.engine.rule.lookahead import Lookahead
from app.engine.rule.misfit import Misfit
from app.engine.rule.one_step import one_step_options
from app.engine.rule.options import Plan
from app.engine.rule.problem import RuleProblem
from app.engine.rule.terms import State
from app.engine.rule.ways import Way
from app.engine.seam import NO_ROW, Reason, Resources, Stop
from app.money import from_millionths
from app.wording import amount, listed


def contradiction(problem: RuleProblem, misfit: Misfit) -> Stop:
    conflict = [
        {
            "type": problem.types[one.type_],
            "label": one.answer.label,
            "answer_id": one.answer.id,
            "row": None if one.answer.row == NO_ROW else one.answer.row,
            "answerer": one.answer.answerer,
        }
        for one in misfit.conflict
    ]
    answers = listed([f"{one['type']} = {one['label']}" for one in conflict])
    cause = {
        "no_rule": f"No rule in the family allows {answers}.",
        "repeats_differ": f"The answers {answers} differ, though the session assumes that a repeat gives the same "
        "answer, and that a better answerer errs only where a worse one does.",
        "unlikely": f"The answers {answers} are too unlikely under the family and the stated chance of error: so "
        f"unlikely a run comes at most once in {amount(1 / (problem.surprise_level or 1), 'sessions')}.",
    }[misfit.kind]
    advice = "Correct an answer, or revise the family or the answer model; every answer is kept."
    return Stop(Reason.CONTRADICTION, f"{cause} {advice}", {"conflict": conflict})


def find_reason(look: Lookahead, state: State, way: Way) -> tuple[Reason, str | None]:
    """Why the way asks nothing in this state, and the resource that is short if one is."""
    if look.is_adequate(state):
        return Reason.ADEQUATE, None
    limits = state.left.limits
    for count, limit in enumerate(limits, 1):
        relaxed, share = state.without(*limits[:count]), look.afresh(look.seconds_left / len(limits))
        if (way.plans_ahead and one_step_options(share, relaxed).best.ask) or way.ask(share, relaxed):
            return Reason.RESOURCES_EXHAUSTED, limit
    if state.loss > look.required:
        return Reason.RESOURCES_EXHAUSTED, "answers"
    return Reason.NOT_WORTH_COST if len(look.terms.askable(state.without(*limits))) else Reason.POOL_EXHAUSTED, None


def nothing_to_ask(look: Lookahead, state: State, left: Resources, way: Way, plan: Plan) -> Stop:
    """The way asks nothing though loss remains."""
    problem = look.problem
    reason, resource = find_reason(look.afresh(problem.planning_seconds / 2), state, way)
    open_types, remains = describe_unresolved(look, state, left.unit)
    figures: dict[str, object] = {"plan": asdict(plan), "unresolved": [problem.types[type_] for type_ in open_types]}
    if resource:
        return endings.short_of(resource, problem, state.loss, left, remains, figures)
    if reason == Reason.POOL_EXHAUSTED:
        return endings.no_case_left(remains, figures)
    if settling := _cheapest_queries(look, state, open_types):
        charge = from_millionths(look.terms.charge(state.left, settling))
        which = listed([problem.types[problem.type_of(query)] for query in settling])
        remains += f"; asking about {which} would cost {amount(charge, left.unit)}"
        figures["cost_to_settle"] = float(charge)
    verdict = f"{way.refusal} repays its price."
    if not plan.exact:
        verdict = f"{way.refusal} found within the planning time repays its price, though one may exist."
    return Stop(reason, f"{verdict} {remains}.", {**figures, "certain": plan.exact})


def describe_unresolved(look: Lookahead, state: State, unit: str) -> tuple[list[int], str]:
    """The types whose loss an answer might lower, largest loss first, and a clause that names them."""
    problem = look.problem
    per_case = np.tensordot(state.masses, look.error_cost(state.rules), 1).min(axis=0)
    losses = per_case * count_receiving(problem, state.used) * problem.find_disputed(state.rules)
    open_types = np.argsort(-losses, kind="stable")[: np.count_nonzero(losses)].tolist()
    names, loss = [problem.types[type_] for type_ in open_types], f"an expected loss of {amount(state.loss, unit)}"
    if not names:
        return [], f"No answer would lower what remains, {loss}"
    return open_types, f"{listed(names)} {'is' if len(names) == 1 else 'are'} unresolved, with {loss}"


def _cheapest_queries(look: Lookahead, state: State, types: list[int]) -> tuple[int, ...]:
    queries = look.terms.cheapest_of_each_type(look.terms.askable(state.without("requests", "money", "time")))
    cheapest = {look.problem.type_of(query): query for query in queries.tolist()}
    return tuple(cheapest[type_] for type_ in types if type_ in cheapest)
