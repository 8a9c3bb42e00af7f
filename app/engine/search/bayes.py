"""Search by expected improvement: a Gaussian process says which row promises most for its price.

Every decision follows from the answers alone, so there is no memo, and corrections need no care.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from app.engine.arrays import Ints
from app.engine.seam import Plain, Wait
from app.engine.search.candidates import FEWEST_WEIGHED, without_twins
from app.engine.search.goals import tally
from app.engine.search.outlook import RANGE
from app.engine.search.study import WAIT, Enough, Method, Pick, Study
from app.engine.search.weighing import Weighing
from app.money import PLACES
from app.wording import chance, counted, figure, listed

# Rows measured at random first: a quarter of the search, within these bounds. A holdout needs a broader picture.
SHORTEST_START, LONGEST_START, LONGEST_HOLDOUT_START = 3, 6, 12
OVERHEAD = 0.1  # of the mean price, added to each row's: even a free row uses up a request


def pick(study: Study, most: int, *, checking: bool) -> Pick | Wait | Enough:
    if checking and study.awaits_search:
        return WAIT
    longest = LONGEST_START if study.problem.held_out is None else LONGEST_HOLDOUT_START
    quarter = 0 if checking else (len(study.answers) + len(study.pending) + most) // 4
    if len(study.measured.rows) < (start := max(SHORTEST_START, min(quarter, longest))):
        narrower = _with_known_goals(study, start)
        return pick(narrower, most, checking=checking) if narrower else _start(study, start)
    picks = {} if study.problem.picks is None else study.problem.picks
    if (key := (checking, *(answer.row for answer in study.answers))) not in picks:
        picks[key] = _most_promising(study, checking)
    picked: Pick | Enough = picks[key]
    return picked


def _most_promising(study: Study, checking: bool) -> Pick | Enough:
    weighing = Weighing(study, checking)
    rows, prices = weighing.rows, study.problem.prices[weighing.rows]
    merits, worths = weighing.gains(), weighing.worths()
    if not checking and prices.any():
        merits = merits / (prices + OVERHEAD * prices.mean())
    if worths is not None:
        surplus = worths * 10**PLACES - prices
        if surplus.max() <= 0 and prices.all():
            return _enough(study, int(rows[surplus.argmax()]), float(worths[surplus.argmax()]))
        merits = np.where((surplus > 0) | (prices == 0), merits, -1)
    # Twins differ only by rounding, and the table's order must not be what decides between them.
    chosen = study.draws().choice(np.flatnonzero(merits >= merits.max() * (1 - 1e-5)))
    return _explain(weighing, int(rows[chosen]), None if worths is None else float(worths[chosen]))


def _with_known_goals(study: Study, fewest: int) -> Study | None:
    """While some goals lag behind, those that have arrived are a better guide than chance."""
    goals = study.problem.goals
    counts = (~np.isnan(tally(goals, study.answers)[1])).sum(axis=0)
    known = tuple(replace(goal, worth=None) for goal, count in zip(goals, counts, strict=True) if count >= fewest)
    if len(known) == len(goals) or not any(goal.weight for goal in known):
        return None
    return replace(study, problem=replace(study.problem, goals=known))


def _start(study: Study, length: int) -> Pick:
    problem, free = study.problem, np.flatnonzero(study.free)
    taken = np.array([*(answer.row for answer in study.answers), *(request.row for request in study.pending)], int)
    drawn: Ints = study.draws().choice(free, min(len(free), FEWEST_WEIGHED), replace=False)
    drawn = without_twins(problem.encoding.points, drawn, taken, problem.encoding.count)
    cheaper = drawn[problem.prices[drawn] <= np.median(problem.prices[drawn])]
    return Pick([int(cheaper[0])], f"Row {cheaper[0]} is drawn at random, as all are until {length} are measured.")


def _enough(study: Study, row: int, worth: float) -> Enough:
    price = study.problem.price_of(row)
    why = (
        f"no row is expected to repay its price: the nearest is row {row}, "
        f"which promises an improvement worth {figure(worth)} and costs {figure(price)}."
    )
    return Enough(why, {"row": row, "expected_gain": worth, "price": float(price)})


def _explain(weighing: Weighing, row: int, worth: float | None) -> Pick:
    study, outlook, problem = weighing.study, weighing.outlook, weighing.study.problem
    point = problem.encoding.points[[row]]
    goals: Plain = {
        goal.name: dict(zip(("low", "predicted", "high"), quantiles[0].tolist(), strict=True))
        for goal, quantiles in zip(problem.goals, outlook.forecast(point), strict=True)
    }
    better = float(outlook.chance_better(point, weighing.best)[0])
    rival = None if weighing.best is None else int(study.measured.rows[weighing.best])
    for_price = "" if weighing.checking or problem.row_prices is None else " for its price"
    ranges = [f"{n} {figure(g['predicted'])} ({figure(g['low'])} to {figure(g['high'])})" for n, g in goals.items()]
    why = (
        f"Of {counted(int(study.free.sum()), 'row')}, row {row} promises the most improvement{for_price}. "
        f"Predicted, with {RANGE:.0%} ranges: {listed(ranges)}."
    )
    if rival is not None:
        why += f" Its chance of beating row {rival} is {chance(better)}."
    elif better < 1:
        why += f" Its chance of a result within the limits is {chance(better)}."
    forecast = {"goals": goals, "chance_better": better, "best_row": rival, "expected_gain": worth}
    return Pick([row], why, figures={"forecast": forecast})


BAYES = Method(partial(pick, checking=False), partial(pick, checking=True))
