"""The fixed design: its size is chosen beforehand, and its interval exists only at the end."""

import math
from collections.abc import Sequence

import numpy as np

from app.engine.arrays import Floats, Ints
from app.engine.audit import stops
from app.engine.audit.betting import weigh_strata
from app.engine.audit.drawing import ask, draw, find_dropped
from app.engine.audit.exact import Sampled, fewest_hits
from app.engine.audit.problem import AuditProblem, Interval
from app.engine.audit.record import OUT, Bet, Record, read_record
from app.engine.seam import Decision, Situation, Wait

MOST_DRAWS = 20_000
BAD_LUCK = 0.5  # standard errors; the planned size still reaches the width after so much


def decide_fixed(situation: Situation[AuditProblem]) -> Decision:
    problem, record = situation.problem, read_record(situation)
    if accuracy := measure_fixed(record):
        return stops.planned_end(record, accuracy)
    planned, dropped = count_planned(record), find_dropped(situation, record)
    answered, needed = int((record.labels != OUT)[: record.draws].sum()), planned - record.draws + len(dropped)
    state = f"{answered:,} of the {planned:,} planned answers are in, and the result is shown once they all are."
    # Part of the sample would be money spent on nothing.
    if not needed or situation.left.count_affordable(problem.highest_price, needed) < needed:
        return Wait(state) if situation.pending else stops.cannot_finish(situation, needed)
    if dropped:
        return ask(record, dropped[0], state)
    weights = weigh_strata(problem, _assume(problem), record.untouched / record.untouched.sum())
    return ask(record, draw(record, situation.seed, weights, lambda _: (Bet(), Bet())), state)


def measure_fixed(record: Record) -> Interval | None:
    if record.draws < count_planned(record) or (record.labels == OUT).any():
        return None
    drawn, hits = record.tally(record.labels != OUT), [record.tally(side) for side in record.hits]
    sizes, observed = record.untouched + drawn, record.hits[:, record.draws :].sum(axis=1)
    size = record.problem.population.size
    right, wrong = (observed + _bound(record.problem, sizes, drawn, hits)).tolist()
    low, high = right / size, (size - wrong) / size
    lead = float(observed[0] - observed[1] + sizes @ ((hits[0] - hits[1]) / drawn.clip(1)))
    return Interval(min(max((size + lead) / (2 * size), low), high) if record.hits.any() else None, low, high)


def plan_size(record: Record) -> int:
    """The draws that should bring the wanted width; above MOST_DRAWS, only roughly."""
    problem, sizes = record.problem, record.untouched
    assert problem.half_width
    if (most := int(sizes.sum())) <= (wanted := 2 * problem.half_width * problem.population.size):
        return 1
    chances, shares = _assume(problem), sizes / most
    portions = shares * weigh_strata(problem, chances, shares)

    def find_excess(count: int) -> float:
        drawn = np.minimum(np.rint(count * portions), sizes)
        # Two strata need no such allowance, since what is assumed of them already discounts their confidences.
        luck = BAD_LUCK * np.sqrt(chances * (1 - chances) / drawn.clip(1)) * (len(sizes) == 1)
        right = np.rint(drawn * (chances + (0.5 - chances).clip(-luck, luck)))
        fewest_right, fewest_wrong = _bound(problem, sizes, drawn, [right, drawn - right])
        return (most - fewest_right - fewest_wrong) / wanted

    count = min(100, most)
    for _ in range(4):  # the squared width falls as 1 / count - 1 / most
        if count < most and count <= MOST_DRAWS:
            count = math.ceil(1 / (1 / most + (1 / count - 1 / most) / max(find_excess(count), 0.1) ** 2))
        elif count >= most:
            count = max(1, min(most // 2, MOST_DRAWS))
    while count < most and count <= MOST_DRAWS and find_excess(count) > 1:
        count = math.ceil(1.01 * count)
    return min(count, most)


def count_planned(record: Record) -> int:
    assert record.problem.sample_size
    return min(record.problem.sample_size, record.draws + int(record.untouched.sum()))


def _assume(problem: AuditProblem) -> Floats:
    """[stratum] -> its accuracy as it is claimed, or the hardest to measure if nothing is."""
    none = np.zeros(len(problem.population.sizes))
    calibration = problem.calibration
    return np.asarray(np.median(calibration.imagine(none, none, 41), axis=0)) if calibration.is_guided else none + 0.5


def _bound(problem: AuditProblem, sizes: Floats | Ints, drawn: Floats, hits: Sequence[Floats]) -> list[int]:
    """The fewest right cases, and the fewest wrong."""
    tables = (np.column_stack([sizes, drawn, side]).astype(int).tolist() for side in hits)
    return [fewest_hits(tuple(Sampled(*stratum) for stratum in table), problem.tail) for table in tables]
