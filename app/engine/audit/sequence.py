"""The confidence sequence: a count is ruled out once the bets, priced as if it were true, have won too much."""

from bisect import bisect_left

import numpy as np

from app.engine.audit.problem import Interval
from app.engine.audit.record import Record


def measure_sequence(record: Record) -> Interval:
    """A case with no label is a hit for neither side, which is the worst that it could be for each."""
    size = record.problem.population.size
    (right, fewest_right), (wrong, fewest_wrong) = _count(record, 0), _count(record, 1)
    low, high = sorted([fewest_right / size, (size - fewest_wrong) / size])  # they cross only if one has failed
    if not (seen := record.hits.sum(axis=1)).any():
        return Interval(None, low, high)
    is_unanimous = seen.max() == record.heard + len(record.rows) - record.draws
    estimate = float(seen[0] > 0) if is_unanimous else (right + size - wrong) / (2 * size)
    return Interval(min(max(estimate, low), high), low, high)


def _count(record: Record, side: int) -> tuple[float, int]:
    """Of the population's hits: an estimate, and the fewest that are not ruled out."""
    hits, heard = record.hits[side], record.heard
    known, most = int(hits.sum()), record.problem.population.size - int(record.hits[1 - side].sum())
    if not heard:
        return known, known
    floor, base, slope = record.bets[side, :, :heard]
    paid = floor + hits[:heard] * slope / record.chances[:heard]
    price = base - slope * np.bincount(record.first_without, hits).cumsum()[:heard]  # less `slope` for each hit
    won, too_much = np.log(paid).cumsum(), -np.log(record.problem.tail)

    def is_possible(count: int) -> bool:
        return bool((won - np.log(price + slope * count).cumsum()).max() < too_much)

    return float((paid - price).sum() / slope.sum()), known + bisect_left(range(known, most), True, key=is_possible)
