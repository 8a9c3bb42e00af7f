"""How many more answers are worth buying, from whom, and in rounds of what size."""

from dataclasses import dataclass, replace

import numpy as np

from app.engine.arrays import Floats
from app.engine.rule.fitted.learner import Outlook
from app.engine.rule.options import SHORTFALL_WEIGHT, TIE
from app.engine.rule.premises import Answerer
from app.engine.rule.prices import Left, Prices
from app.money import PLACES

MOST_IN_A_ROUND = 200
HEAD_START = 10  # answers; against these and those already given, a round's size says how much it chooses blindly


@dataclass(frozen=True)
class Schedule:
    answerer: int
    answers: int  # none is stopping
    first_round: int
    price: float  # in all
    loss: float  # expected at the end

    @property
    def total(self) -> float:
        return self.price + self.loss


@dataclass(frozen=True)
class Horizon:
    """How far a strategy looks."""

    most_answers: int | None = None
    most_rounds: int | None = None


@dataclass(frozen=True, eq=False)
class Planner:
    prices: Prices
    outlook: Outlook
    horizon: Horizon
    size: int  # of the lesson behind the outlook
    ahead: int  # answers that the outlook has yet to learn from
    open_cases: Floats  # [type]
    overlap: float = 0.0  # the share of the answers that only repeat others

    def compute_marginal_saving(self, answer_count: int) -> float:
        """Return the loss that one more answer is expected to save after `answer_count` planned ones."""
        before, after = self.outlook(self.ahead + answer_count + np.array([0.0, 1.0]))
        return float(before - after)

    def plan(self, left: Left) -> Schedule:
        """A tie stops, unless the answers are free."""
        loss = float(self.outlook(np.array([float(self.ahead)]))[0])
        best, least = Schedule(0, 0, 0, 0.0, loss), float(self._weigh(np.array(loss)))
        for schedule, score in self._offers(left):
            if score * TIE < least or not (best.answers or schedule.price):
                best, least = schedule, score
        return best

    def quote(self, left: Left, answers: int) -> Schedule | None:
        """The best way to buy so many answers, or all that there are, whether or not it pays."""
        fixed = replace(self, horizon=replace(self.horizon, most_answers=answers))
        found = fixed._offers(left, takes_all=True)
        return min(found, key=lambda offer: offer[1])[0] if found else None

    def goes_in_rounds(self, left: Left) -> bool:
        return not self.prices.problem.stream and (self.horizon.most_rounds == 1 or self.prices.rounds_matter(left))

    def _offers(self, left: Left, *, takes_all: bool = False) -> list[tuple[Schedule, float]]:
        """Each answerer's best schedule, with its score."""
        affordable = self.prices.affordable(left).reshape(len(self.prices.problem.answerers), -1)
        cases = enumerate(affordable * self.open_cases)
        return [self._offer(answerer, shares, left, takes_all) for answerer, shares in cases if shares.any()]

    def _offer(self, place: int, shares: Floats, left: Left, takes_all: bool) -> tuple[Schedule, float]:
        prices, problem = self.prices, self.prices.problem
        answerer, charge = problem.answerers[place], np.average(problem.answerers[place].charges, weights=shares)
        delay, once = int(prices.delays[place * len(shares)]), prices.overhead(left) - prices.each_round
        limits = [max(1, round(shares.sum())), left.requests, self.horizon.most_answers]
        limits.append(None if left.money is None or not charge else max(1, int((left.money - once) / charge)))
        answers = _steps(min(limit for limit in limits if limit is not None))[:, None]
        sizes = np.minimum(_steps(MOST_IN_A_ROUND if self.goes_in_rounds(left) else 1), answers)
        rounds = np.ceil(answers / sizes)
        charges = answers * charge + rounds * prices.each_round + once
        allowed = rounds <= (self.horizon.most_rounds or np.inf)
        if left.money is not None:
            allowed &= (charges <= left.money) | (answers == 1)
        if left.time is not None:
            allowed &= rounds * delay <= left.time
        teaching = answers * (1 - self.overlap) * _worth(answerer, shares)
        teaching = teaching / (1 + (sizes - 1) / (2 * (self.size + HEAD_START) + answers))
        knots = np.concatenate([[0], np.geomspace(teaching.min() + 1e-9, teaching.max() + 2e-9, 48)])
        losses = np.interp(teaching, knots, self.outlook(self.ahead + knots))
        allowed[1:] &= losses[:-1] > problem.adequate_loss  # the session ends at the first adequate loss
        allowed[0] = True
        totals = charges / 10**PLACES + rounds * problem.waiting_price * delay / 1000
        scores = np.where(allowed, totals + self._weigh(losses), np.inf)
        # Free answers are all taken, though the last of them may be expected to save next to nothing.
        takes_all = takes_all or not totals.any()
        count = int(np.flatnonzero(allowed.any(axis=1))[-1] if takes_all else scores.min(axis=1).argmin())
        at = count, int(scores[count].argmin())
        first_round = int(np.ceil(answers[count, 0] / rounds[at]))
        return Schedule(place, int(answers[count, 0]), first_round, float(totals[at]), float(losses[at])), scores[at]

    def _weigh(self, losses: Floats) -> Floats:
        return np.where(losses > self.prices.problem.required, SHORTFALL_WEIGHT * losses, losses)


def _steps(most: int) -> Floats:
    """Every count at first, then ever fewer, up to and including the most."""
    return np.unique(np.rint(np.minimum(1.15 ** np.arange(np.log(most) / np.log(1.15) + 1), most)))


def _worth(answerer: Answerer, shares: Floats) -> float:
    """What one of their answers teaches, as a share of what a faultless one does."""
    chance = 1 / len(answerer.likelihood)
    telling = float(((answerer.accuracy - chance) / (1 - chance)) ** 2)
    return telling * float(np.average(1 - answerer.cannot_tell, weights=shares))
