"""A situation as a fitted family's strategies see it: the fit, what is out, and what is left."""

from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial

import numpy as np

from app.engine.rule import endings
from app.engine.rule.exploration import Allowance
from app.engine.rule.fitted import stops
from app.engine.rule.fitted.caveats import describe_skill, get_reported_loss
from app.engine.rule.fitted.choosing import Choice, Chooser
from app.engine.rule.fitted.problem import FittedProblem
from app.engine.rule.fitted.repeats import find_in_doubt
from app.engine.rule.fitted.schedule import Horizon, Planner, Schedule
from app.engine.rule.fitted.standing import compute_baseline_loss, look_ahead, take_stock
from app.engine.rule.options import Plan
from app.engine.rule.prices import Left, Prices
from app.engine.rule.requests import find_out
from app.engine.seam import NO_ROW, Answer, Prospect, Request, Situation, Stop, Wait, total_price
from app.money import PLACES
from app.wording import amount, counted


@dataclass(frozen=True)
class Way:
    choose: Chooser
    horizon: Horizon
    which: str  # says how a case was chosen
    uses_fit: bool = True  # to choose cases, and not only to stop


class Turn:
    def __init__(self, way: Way, situation: Situation[FittedProblem], size: int) -> None:
        self.way, self.situation, self.problem = way, situation, situation.problem
        problem, answers, resources = situation.problem, situation.answers, situation.left
        self.prices, self.standing = Prices(problem), take_stock(problem, answers, size)
        self.loss, self.unit = self.standing.estimate.loss, resources.unit
        self.rest, self.out = find_out(situation, self.prices)
        prepared = bool(self.out) or any(answer.bought for answer in answers)
        self.left = self.prices.read(resources.after(len(self.rest), total_price(self.rest)), prepared=prepared)
        self.allowance = Allowance(problem.exploration, (*answers, *self.out), self.left)
        self.is_adequate = self.loss <= problem.level(problem.adequate_loss)
        self.is_done = False  # nothing more is worth asking, though answers may still be out
        self.prospect = Prospect(self.loss, baseline_loss=compute_baseline_loss(problem, self.standing))
        self.rng = np.random.default_rng([situation.seed, len(answers), len(situation.pending)])
        self.unlearnt: tuple[Answer | Request, ...] = (*answers[len(self.standing.answers) :], *self.out)
        self.grouping = self.standing.evidence.grouping
        self.issued: tuple[Answer | Request, ...] = (*answers, *self.out)
        issued_rows = [query.row for query in self.issued if query.row != NO_ROW]
        self.closed = frozenset(self.grouping.representatives[issued_rows].tolist())
        charges = np.where(self.prices.offered, self.prices.charges / 10**PLACES, np.inf)
        type_prices = charges.reshape(len(problem.answerers), -1).min(axis=0)
        self.in_doubt = find_in_doubt(problem, self.standing, self._unfitted_rows, type_prices)

    @cached_property
    def planner(self) -> Planner:
        problem, situation = self.problem, self.situation
        if stream := problem.stream:
            cases = stream.shares * (max(0, stream.arrivals - situation.arrived) + (situation.arriving is not None))
        else:
            closed, types = np.fromiter(self.closed, dtype=int), problem.type_of_row
            closed = closed[self.grouping.is_unlabelled[closed]]
            count = partial(np.bincount, minlength=len(problem.types))
            cases = self.grouping.unlabelled_counts - count(types[closed]) + count(types[self.in_doubt])
        outlook, size = look_ahead(problem, self.standing), self.standing.lesson.size
        return Planner(self.prices, outlook, self.way.horizon, size, len(self.unlearnt), cases, problem.overlap)

    @property
    def follows_selected_query(self) -> bool:
        """Whether the latest query was actively selected, and not drawn at random."""
        return not self.issued or self.issued[-1].ticket is None

    def plan(self) -> tuple[Schedule, Left]:
        left = self.allowance.for_strategy
        return Schedule(0, 0, 0, 0.0, self.loss) if self.is_adequate else self.planner.plan(left), left

    def quote_one_answer(self, left: Left) -> Schedule | None:
        """Return the best offer for one answer about any row, including rows that already have a label."""
        planner = self.planner if self.problem.stream else replace(self.planner, open_cases=self.problem.cases * 1.0)
        return planner.quote(left, 1)

    def reclaim_share(self, schedule: Schedule, left: Left) -> tuple[Schedule, Left]:
        """A plan that asks nothing is made again with the exploration share, when no probe wants that."""
        if schedule.answers or self.is_adequate or left == self.left:
            return schedule, left
        return self.planner.plan(self.left), self.left

    def end(self, schedule: Schedule) -> Wait | Stop:
        self.is_done = True
        if self.out:
            return Wait("Whether to go on depends on answers that are still out.", self.figures(schedule))
        if get_reported_loss(self.problem, self.standing) is None:
            return stops.make_unverified_stop()
        if self.is_adequate:
            return endings.adequate(self.problem, self.loss, self.unit)
        planner, labelled_rows = self.planner, self.problem.survey.labelled
        if self.problem.free_labels_may_err and not planner.open_cases.any():  # they remain, though none pays
            is_open = ~np.isin(self.grouping.representatives[labelled_rows], list(self.closed))
            open_counts = np.bincount(self.problem.type_of_row[labelled_rows], is_open, len(self.problem.types))
            planner = replace(planner, open_cases=open_counts)
        return stops.nothing_to_ask(planner, self.standing.estimate, self.left, self.situation.left)

    @cached_property
    def _unfitted_rows(self) -> list[int]:
        """The declined rows and those not yet in the fit. Selection avoids rows that are similar to them."""
        declined = [answer for answer in self.standing.answers if answer.label is None]
        queries: list[Answer | Request] = [*declined, *self.unlearnt]
        return [query.row for query in queries if query.row != NO_ROW]

    def choice(self, answerer: int, left: Left) -> Choice:
        queries = answerer * len(self.problem.types) + np.arange(len(self.problem.types))
        prices = np.where(self.prices.affordable(left)[queries], self.prices.prices(left, queries), np.inf)
        pending_rows = frozenset(request.row for request in self.out)
        return Choice(self.problem, self.standing, self.closed, pending_rows, self._unfitted_rows, prices, self.rng)

    def explain(self, schedule: Schedule) -> str:
        if not schedule.answers:
            return "Only probes are still wanted."
        why = (
            f"The model expects about {counted(schedule.answers, 'more answer')}, costing "
            f"{amount(schedule.price, self.unit)}, to bring its expected loss from {amount(self.loss, self.unit)} "
            f"to {amount(round(schedule.loss, 6), self.unit)}"
        )
        if self.loss > self.problem.required:
            why += f"; the required level is {amount(self.problem.required_loss or 0, self.unit)}"
        skill = describe_skill(self.problem, self.standing) if self.standing.estimate.is_uninformative else None
        return f"{why}. {skill}" if skill else f"{why}."

    def figures(self, schedule: Schedule) -> dict[str, object]:
        """The schedule that a decision reports is also the turn's prospect."""
        out = float(total_price(self.out))
        self.prospect = replace(self.prospect, spend=schedule.price + out, final_loss=schedule.loss)
        return {"plan": asdict(Plan(schedule.total + out, 0.0, exact=False))}
