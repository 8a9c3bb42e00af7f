"""The stops that every kind of family shares. `remains` is a clause on what is left unresolved."""

from collections.abc import Sequence
from dataclasses import asdict

from app.engine.rule.options import Plan
from app.engine.rule.premises import Premises
from app.engine.seam import Answer, Plain, Prospect, Reason, Resources, Stop
from app.wording import amount, listed, money_left


def adequate(problem: Premises, loss: float, unit: str, *, is_existing_rule: bool = False) -> Stop:
    level = f", within the adequate level of {amount(problem.adequate_loss, unit)}" if problem.adequate_loss else ""
    rule = "existing rule" if is_existing_rule else "rule"
    why = f"The {rule} is adequate: its expected loss is {amount(round(loss, 12), unit)}{level}."
    return Stop(Reason.ADEQUATE, why, {"plan": asdict(Plan(loss, loss, exact=True))})


def short_of(resource: str, problem: Premises, loss: float, left: Resources, remains: str, figures: Plain) -> Stop:
    short = {
        "money": money_left(left.money, left.unit),
        "requests": "The allowed requests are too few" if left.requests else "The allowed requests are used up",
        "time": "The deadline has passed" if (left.seconds or 0) < 0 else "Too little time is left before the deadline",
        "answers": "No answer that can be had would help",
        "arrivals": "Every expected case has arrived",
    }[resource]
    though = "though more asking would pay"
    if loss > problem.required:
        though = f"and the required level of {amount(problem.required_loss or 0, left.unit)} is not met"
    return Stop(Reason.RESOURCES_EXHAUSTED, f"{short}, {though}. {remains}.", {**figures, "resource": resource})


def no_case_left(remains: str, figures: Plain) -> Stop:
    return Stop(Reason.POOL_EXHAUSTED, f"No case is left that can be asked about. {remains}.", figures)


def end_of_stream(problem: Premises, loss: float, left: Resources, remains: str, figures: Plain) -> Stop:
    if loss > problem.required:
        return short_of("arrivals", problem, loss, left, remains, figures)
    return Stop(Reason.POOL_EXHAUSTED, f"Every expected case has arrived. {remains}.", figures)


def conclude(stop: Stop, problem: Premises, answers: Sequence[Answer], loss: float | None) -> Stop:
    basis = describe_basis(problem, answers)
    return Stop(stop.reason, f"{stop.why} {basis}" if basis else stop.why, stop.figures, Prospect(loss))


def describe_basis(problem: Premises, answers: Sequence[Answer]) -> str | None:
    heard = {answer.answerer for answer in answers if answer.label is not None}
    if not (models := [str(one.name) for one in problem.answerers if one.is_model and one.name in heard]):
        return None
    which = "that model" if len(models) == 1 else "those models"
    return f"This rests on answers from {listed(models)}, so it measures agreement with {which}, not with the world."
