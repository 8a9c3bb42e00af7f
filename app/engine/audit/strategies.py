"""The audit's designs, by name."""

from app.engine.audit.fixed import decide_fixed, measure_fixed
from app.engine.audit.problem import AuditProblem, Interval
from app.engine.audit.record import Record
from app.engine.audit.sequence import measure_sequence
from app.engine.audit.sequential import decide_sequential
from app.engine.seam import Strategy

STRATEGIES: dict[str, Strategy[AuditProblem]] = {
    "sequential": decide_sequential,
    "fixed": decide_fixed,
    "random": decide_sequential,  # on a population of one stratum, so that every case is as likely as any other
}


def measure(record: Record) -> Interval | None:
    """The accuracy, if it may be looked at now."""
    return measure_fixed(record) if record.problem.sample_size else measure_sequence(record)
