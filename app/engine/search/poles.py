"""Search by poles: measure a few rows, drop the part of the pool nearest the bad ones, and repeat.

The method is that of Menzies, "A glossary of tiny lectures, part 5: active learning" (2026). The memo holds the
sweep's place as the pairs of poles that it has culled by, so a corrected answer does not undo a cull.
"""

import threading
from dataclasses import asdict, dataclass, field

import numpy as np
from cachetools import LRUCache, cached
from cachetools.keys import hashkey

from app.engine.arrays import Floats, Ints
from app.engine.seam import Wait
from app.engine.search.study import WAIT, Method, Pick, Study, check_the_top, lowest
from app.wording import counted


@dataclass
class Sweep:
    number: int = 1
    anchors: list[int] = field(default_factory=list)  # the best and worst rows measured when the sweep began
    culls: list[list[int]] = field(default_factory=list)  # the better and the worse pole of each
    round: list[int] = field(default_factory=list)  # the rows chosen last; empty if the sweep has bought nothing
    why: str = ""


@dataclass(frozen=True)
class Working:
    """The rows still in the running. They sort by `places`, and then by `ties`."""

    rows: Ints
    places: Floats
    ties: Floats


def pick(study: Study, most: int) -> Pick | Wait | None:
    problem, sweep = study.problem, Sweep(**study.memo)
    if untaken := [row for row in sweep.round if study.free[row]]:
        return Pick(untaken[:most], sweep.why, study.memo)
    if study.pending:
        return WAIT
    round_is_over = bool(sweep.round)
    while True:
        working = _working(study, sweep.number, tuple(map(tuple, sweep.culls)))
        if len(working.rows) < 2 * problem.leaf:
            if not sweep.round:
                return None
            ranked = study.measured.rows[study.measured.best_first].tolist()
            sweep, round_is_over = Sweep(sweep.number + 1, ranked[:1] + ranked[-1:]), False
            continue
        free = np.flatnonzero(study.free[working.rows])
        poles = _poles(study, sweep, working) if round_is_over or not len(free) else []
        if len(free) and not poles:
            first = free[lowest(working.places[free], working.ties[free], min(problem.more, most))]
            sweep.round = working.rows[first].tolist()
            sweep.why = _explain(sweep, len(working.rows))
            return Pick(sweep.round, sweep.why, asdict(sweep))
        # With nothing measured and nothing free among these rows, any cull will do to end the sweep.
        sweep.culls, round_is_over = [*sweep.culls, poles or working.rows[:2].tolist()], False


def score(study: Study, rows: Ints) -> Floats:
    return study.problem.grow_tree(study.measured).score(study.problem.features, rows)


def _poles(study: Study, sweep: Sweep, working: Working) -> list[int]:
    """The better pole, then the worse. Measurements that failed may leave none."""
    measured, poles = study.measured, sweep.anchors
    if not poles or not np.isin(poles, measured.rows).all():
        is_measured = np.zeros(study.problem.features.size, dtype=bool)
        is_measured[measured.rows] = True
        if not len(known := working.rows[is_measured[working.rows]]):
            return []

        def farthest(row: int) -> int:
            return int(known[study.problem.features.squared_distances(known, np.array([row])).argmax()])

        one = farthest(int(np.random.default_rng([study.seed, len(sweep.culls), 2]).choice(known)))
        poles = [one, farthest(one)]
    return sorted(poles, key=lambda row: measured.badness[measured.rows == row][0])


def _identify(study: Study, number: int, culls: tuple[tuple[int, ...], ...]) -> tuple[object, ...]:
    return hashkey(study.problem.identity, study.seed, number, culls)


@cached(LRUCache(2**26, getsizeof=lambda working: 1000 + 24 * len(working.rows)), key=_identify, lock=threading.Lock())
def _working(study: Study, number: int, culls: tuple[tuple[int, ...], ...]) -> Working:
    """Replays the sweep. The cache makes that one cull a round."""
    problem = study.problem
    if not culls:
        shuffle = study.lots(number)[problem.may_study]
        return Working(np.flatnonzero(problem.may_study), shuffle, shuffle)
    before = _working(study, number, culls[:-1])
    to_better, to_worse = problem.features.squared_distances(before.rows, np.array(culls[-1]))
    # The projection (a² + c² − b²) / 2c sorts as a² − b² does. Rounding lets the shuffle break ties, not float noise.
    places = (to_better - to_worse).round(6)
    kept = lowest(places, before.ties, max(1, int(problem.keep * len(places))))
    return Working(before.rows[kept], places[kept], before.ties[kept])


def _explain(sweep: Sweep, size: int) -> str:
    if not sweep.culls:
        return f"Sweep {sweep.number} starts with {counted(len(sweep.round), 'row')} drawn at random from {size:,}."
    better, worse = sweep.culls[-1]
    return (
        f"Sweep {sweep.number}, round {len(sweep.culls) + 1}: of the {size:,} rows still in the running, "
        f"those most like row {better} (better) and least like row {worse} (worse)."
    )


POLES = Method(pick, check_the_top(score, "a tree grown from the measured rows"))
