"""Rehearsing an audit of predictions whose true labels are known."""

from app.engine.arrays import Ints
from app.engine.audit.problem import AuditProblem, Interval
from app.engine.audit.record import read_record
from app.engine.audit.strategies import measure
from app.engine.rehearsal.buying import Trial, buy
from app.engine.seam import Answer, Reason, Situation, Strategy

UNKNOWN = Interval(None, 0, 1)


def rehearse_audit(
    strategy: Strategy[AuditProblem], start: Situation[AuditProblem], truth: Ints, most: int | None
) -> Trial:
    """`reached` is 1 if the audit got to its aim, and `held` is 1 if its last interval holds the true accuracy."""
    problem, population = start.problem, start.problem.population
    purchase = buy(strategy, start, lambda request: Answer(request.row, problem.labels[truth[request.row]]), most)
    accuracy = (population.predicted == truth)[population.strata >= 0].mean()
    _, low, high = measure(read_record(purchase.end)) or UNKNOWN
    figures = {
        "half_width": (high - low) / 2,
        "reached": int(purchase.stop == Reason.ADEQUATE),
        "held": int(low - 1e-12 <= accuracy <= high + 1e-12),
    }
    return Trial(purchase.stop, purchase.count() | figures)
