"""Why a session on a fitted family stops, in a sentence with its figures."""

from dataclasses import asdict

from app.engine.rule import endings
from app.engine.rule.fitted.estimate import LossEstimate
from app.engine.rule.fitted.schedule import Planner
from app.engine.rule.options import Plan
from app.engine.rule.prices import Left
from app.engine.seam import Reason, Resources, Stop
from app.wording import amount, chance, counted, figure, round_estimate

ANSWERS_QUOTED = 10


def describe_loss(estimate: LossEstimate, unit: str) -> str:
    """Return a clause with the expected loss, its range and the share of wrong cases."""
    low, high = estimate.interval
    return (
        f"The model expects a loss of {amount(round_estimate(estimate.loss), unit)} (90% range "
        f"{figure(round_estimate(low))} to {figure(round_estimate(high))}), with about "
        f"{chance(round_estimate(estimate.error_share))} of cases wrong"
    )


def make_unverified_stop() -> Stop:
    """Return the stop for a pool whose loss is zero only if its supplied labels are all correct."""
    why = (
        "No case is left without a label. The loss is unknown, because it depends on how many of the supplied labels "
        "are wrong. If some may be, give their chance of error, and the doubtful ones will be asked about."
    )
    return Stop(Reason.POOL_EXHAUSTED, why)


def nothing_to_ask(planner: Planner, estimate: LossEstimate, left: Left, resources: Resources) -> Stop:
    """The plan asks nothing though loss remains."""
    problem, unit, limits = planner.prices.problem, resources.unit, left.limits
    loss, remains = estimate.loss, describe_loss(estimate, unit)
    figures: dict[str, object] = {"plan": asdict(Plan(loss, 0.0, exact=False))}
    for count, limit in enumerate(limits, 1):
        if (wanted := planner.plan(left.without(*limits[:count]))).answers:
            if wanted.price:
                remains += (
                    f", and that about {counted(wanted.answers, 'more answer')}, costing {amount(wanted.price, unit)}, "
                    f"would bring it to {amount(round_estimate(wanted.loss), unit)}"
                )
            return endings.short_of(limit, problem, loss, resources, remains, figures)
    if problem.stream and not planner.open_cases.any():
        return endings.end_of_stream(problem, loss, resources, remains, figures)
    if loss > problem.required:
        return endings.short_of("answers", problem, loss, resources, remains, figures)
    if not (some := planner.quote(left.without(*limits), ANSWERS_QUOTED)):
        return endings.no_case_left(remains, figures)
    verdict = "No single answer" if planner.horizon.most_answers == 1 else "No number of further answers"
    why = (
        f"{verdict} is expected to repay its price. {remains}; {counted(some.answers, 'more answer')} would cost "
        f"{amount(some.price, unit)} and save about {amount(round_estimate(max(0.0, loss - some.loss)), unit)}."
    )
    return Stop(Reason.NOT_WORTH_COST, why, figures | {"certain": False})
