"""Where an audit stands and why it stops, in sentences that carry the figures."""

from app.engine.audit.problem import AuditProblem, Interval
from app.engine.audit.record import DECLINED, Record
from app.engine.seam import Reason, Situation, Stop
from app.wording import amount, counted, money_left, percent, points, span


def describe(record: Record, accuracy: Interval) -> str:
    if accuracy.estimate is None:
        return "No label is in yet."
    labels, level = counted(int(record.hits.sum()), "label"), percent(record.problem.level, None)
    between = span(accuracy.low, accuracy.high)
    return f"From {labels}, the accuracy is {percent(accuracy.estimate)} ({between}, at {level} confidence)."


def adequate(record: Record, accuracy: Interval) -> Stop:
    problem = record.problem
    if (verdict := problem.judge(accuracy)) in ("met", "not_met"):
        reached = f"{_required(problem)} is {'met' if verdict == 'met' else 'not met'}."
    else:
        reached = f"The interval is as narrow as wanted.{f' {_required(problem)} is unresolved.' if verdict else ''}"
    return Stop(Reason.ADEQUATE, f"{reached} {describe(record, accuracy)}", {"verdict": verdict})


def exhausted(situation: Situation[AuditProblem], record: Record, accuracy: Interval) -> Stop:
    left, resource, cause = situation.left, "requests", "The allowed requests are used up"
    if left.requests != 0 and left.money is not None:
        resource, cause = "money", money_left(left.money, left.unit)
    return Stop(Reason.RESOURCES_EXHAUSTED, f"{cause}. {_unresolved(record, accuracy)}", {"resource": resource})


def all_asked(record: Record, accuracy: Interval) -> Stop:
    return Stop(Reason.POOL_EXHAUSTED, f"Every case has been asked about. {_unresolved(record, accuracy)}")


def too_many_declined(record: Record, accuracy: Interval, share: float) -> Stop:
    cause = f"About {percent(share, 0)} of all cases would be declined, a doubt that more draws cannot remove."
    return Stop(Reason.NOT_WORTH_COST, f"{cause} {_unresolved(record, accuracy)}")


def planned_end(record: Record, accuracy: Interval) -> Stop:
    problem = record.problem
    if problem.is_settled(accuracy):
        return adequate(record, accuracy)
    if problem.half_width is None and problem.required is None:
        return Stop(Reason.ADEQUATE, f"The planned sample is complete. {describe(record, accuracy)}", {"verdict": None})
    why = f"The planned sample is complete. {_unresolved(record, accuracy)}"
    return Stop(Reason.RESOURCES_EXHAUSTED, why, {"resource": "requests"})


def cannot_finish(situation: Situation[AuditProblem], needed: int) -> Stop:
    left, cost = situation.left, needed * situation.problem.highest_price
    needs = f"The planned sample needs {counted(needed, 'more answer')}, and there is no result without them all."
    if left.money is not None and left.money < cost:
        short = f"They may cost {amount(cost, left.unit)}, but the budget has {amount(left.money, left.unit)} left."
        return Stop(Reason.RESOURCES_EXHAUSTED, f"{needs} {short}", {"resource": "money"})
    return Stop(Reason.RESOURCES_EXHAUSTED, f"{needs} The allowed requests are too few.", {"resource": "requests"})


def _unresolved(record: Record, accuracy: Interval) -> str:
    problem, sentences = record.problem, [describe(record, accuracy)]
    if problem.half_width is not None:
        sentences.append(f"The interval is wider than the wanted ±{points(problem.half_width)}.")
    if problem.required is not None:
        sentences.append(f"{_required(problem)} is unresolved.")
    if declined := int((record.labels == DECLINED).sum()):
        sentences.append(f"Labelling the {counted(declined, 'declined case')} would narrow the interval.")
    return " ".join(sentences)


def _required(problem: AuditProblem) -> str:
    return f"The required accuracy of {percent(problem.required or 0, None)}"
