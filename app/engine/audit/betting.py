"""Where to draw and how much to bet, so as to reach the aim with the fewest labels."""

import numpy as np

from app.engine.arrays import Floats
from app.engine.audit.problem import AuditProblem
from app.engine.audit.record import DECLINED, OUT, Bet, Record

STAKES = np.geomspace(1e-4, 8, 48)
BOLDEST = 0.7  # no bet aims to rule out more than this share of the hits that it expects
FLATTENING, LEAST_WEIGHT = 0.5, 0.3
DOUBT = 1.5  # standard errors; a verdict's bet aims at no smaller gap
USUAL_MARGIN = 0.03  # to weigh strata by, where no width is wanted


def weigh_strata(problem: AuditProblem, chances: Floats, shares: Floats) -> Floats:
    """[stratum] -> a case's chance of a draw, over the mean chance.

    It follows the standard deviation, but less steeply: errors could hide in a confident stratum that is seldom drawn.
    """
    spreads = np.sqrt(chances * (1 - chances) + FLATTENING * (problem.half_width or USUAL_MARGIN))
    weights = np.maximum(spreads / (shares @ spreads), LEAST_WEIGHT)
    return np.asarray(weights / (shares @ weights))


class Side:
    """The bets that there are many hits. Each is the likelihood ratio of `chances` to the nearest world with fewer."""

    def __init__(self, chances: Floats, shares: Floats, weights: Floats) -> None:
        self._chances, self._shares, self._weights = chances, shares, weights
        self.share = float(shares @ chances)
        on_miss, on_hit = self._pay(STAKES[:, None])
        margins = (chances - chances / on_hit) @ shares
        growths = (chances * np.log(on_hit) + (1 - chances) * np.log(on_miss)) @ (shares * weights)
        count = max(1, int(np.searchsorted(margins, BOLDEST * self.share)))
        self._margins, self.paces = margins[:count], np.sqrt(growths[:count].clip(0))

    def margin_at(self, paces: Floats) -> Floats:
        """A pace is the root of the growth in log wealth at each draw, which is nearly linear in the margin."""
        return np.interp(paces, self.paces, self._margins)

    def pace_at(self, margin: float) -> float:
        return float(np.interp(margin, self._margins, self.paces))

    def bet(self, pace: float, stratum: int, untouched: int) -> Bet:
        stake = float(np.interp(pace, self.paces, STAKES[: len(self.paces)]))
        floors = self._pay(stake)[0]
        return Bet(float(floors[stratum]), float(floors @ (self._shares * self._weights)), stake / untouched)

    def _pay(self, stake: float | Floats) -> tuple[Floats, Floats]:
        gap = stake / self._weights
        on_hit = (1 + gap + np.sqrt((1 + gap) ** 2 - 4 * gap * self._chances)) / 2
        return on_hit - gap, on_hit


def pace_for_width(right: Side, wrong: Side, width: float) -> float:
    """Both ends should arrive together, so the easier side takes more of the width."""
    paces = np.union1d(right.paces, wrong.paces)
    return float(np.interp(width, right.margin_at(paces) + wrong.margin_at(paces), paces))


class Wager:
    """The next draw's weights and bets, from the answers that are in."""

    def __init__(self, record: Record) -> None:
        self._record, problem = record, record.problem
        tried, (right, wrong) = record.tally(record.labels != OUT), map(record.tally, record.hits)
        self.chances = problem.calibration.expect(right, tried)
        not_wrong = self.chances if (right + wrong == tried).all() else problem.calibration.expect(tried - wrong, tried)
        self._untouched, size = int(record.untouched.sum()), problem.population.size
        shares, self._scale = record.untouched / self._untouched, size / self._untouched
        self.weights = weigh_strata(problem, (self.chances + not_wrong) / 2, shares)
        self._sides = Side(self.chances, shares, self.weights), Side(1 - not_wrong, shares, self.weights)
        # The shares of the whole population that would be found right, found wrong and declined.
        self.found = record.hits.sum(axis=1) / size + np.array([side.share for side in self._sides]) / self._scale
        declined = (record.labels == DECLINED).sum() + record.untouched @ (not_wrong - self.chances)
        self.declined, half = float(declined / size), problem.half_width
        # What sampling may take of the wanted width. Making up for more than half would take too many labels.
        self.width = None if half is None else 2 * half - (self.declined if self.declined <= half else 0)

    def bets(self, stratum: int, affordable: int) -> tuple[Bet, Bet]:
        """`affordable` counts the further draws that the limits allow. With few, a wider interval is aimed at."""
        record, problem = self._record, self._record.problem
        in_reach = -np.log(problem.tail) * (self._untouched - affordable) / (record.draws + affordable)
        paces = np.full(2, np.sqrt(in_reach / (self._untouched + record.draws)) * self._scale)
        if self.width is not None:
            paces = paces.clip(pace_for_width(*self._sides, self.width * self._scale))
        if problem.required is not None:
            gaps = (self.found - [problem.required, 1 - problem.required]) * self._scale
            paces = paces.clip([side.pace_at(gap) for side, gap in zip(self._sides, gaps, strict=True)])
            if self.width is None:
                paces = paces.clip(DOUBT / np.sqrt(2 * (record.draws + 20)))
        right, wrong = (side.bet(pace, stratum, self._untouched) for side, pace in zip(self._sides, paces, strict=True))
        return right, wrong
