"""When a session buys random cases: to find an unseen label, to validate its expected loss, or to test duplicates."""

from dataclasses import dataclass, replace

from app.engine.arrays import Ints
from app.engine.rule.endings import short_of
from app.engine.rule.fitted.cases import Sample
from app.engine.rule.fitted.choosing import Choice
from app.engine.rule.fitted.duplicate_check import DUPLICATE_CHECK, compute_check_value, draw_check_rows
from app.engine.rule.fitted.evidence import find_training_indices
from app.engine.rule.fitted.label_search import (
    compute_search_value,
    draw_follow_up_rows,
    draw_search_rows,
    find_sparse_label,
)
from app.engine.rule.fitted.learner import substitute_held_out
from app.engine.rule.fitted.schedule import Schedule
from app.engine.rule.fitted.stops import describe_loss
from app.engine.rule.fitted.tickets import LABEL_SEARCH, VALIDATION, encode_ticket
from app.engine.rule.fitted.turn import Turn
from app.engine.rule.fitted.validation import draw_validation_rows
from app.engine.rule.fitted.validation_timing import count_due_validations
from app.engine.rule.prices import Left
from app.engine.seam import Reason, Stop, Wait
from app.wording import listed, quoted

MIN_ANSWERS_BEFORE_SEARCH = 8  # with one label only


@dataclass(frozen=True)
class Check:
    """Random queries that are due now."""

    phase: str
    count: int
    answerer: int
    price: float  # of one query
    label: int | None = None  # the label that a search has found, and needs more examples of

    def as_schedule(self, loss: float) -> Schedule:
        return Schedule(self.answerer, self.count, self.count, self.count * self.price, loss)


def plan_check(turn: Turn, schedule: Schedule, left: Left) -> Check | None:
    """Return the random queries that should precede or accompany `schedule`, if `left` can pay for them."""
    if (quote := turn.quote_one_answer(left)) is None:
        return None
    answers = turn.situation.answers
    check = Check(LABEL_SEARCH, 1, quote.answerer, quote.price)
    if not turn.is_adequate and (label := find_sparse_label(turn.problem, turn.standing, turn.issued)) is not None:
        return replace(check, label=label)
    if _is_search_due(turn, schedule) and compute_search_value(turn.problem, turn.standing) > quote.price:
        return check
    if (count := count_due_validations(turn, schedule, left, quote.price)) > 0:
        return replace(check, phase=VALIDATION, count=count)
    if turn.problem.stream or any(request.phase == DUPLICATE_CHECK for request in turn.out):
        return None
    cost = max(quote.price, turn.planner.compute_marginal_saving(0) if schedule.answers else 0)
    is_worth_price = compute_check_value(turn.problem, turn.standing, answers) > cost
    return replace(check, phase=DUPLICATE_CHECK) if is_worth_price else None


def end_session(turn: Turn, schedule: Schedule) -> Wait | Stop:
    """Stop or wait. If only a limit prevents a check that would repay its price, the stop names that limit."""
    decision = turn.end(schedule)
    if not isinstance(decision, Stop) or decision.reason != Reason.NOT_WORTH_COST:
        return decision
    limits = turn.left.limits
    for count, limit in enumerate(limits, 1):
        if plan_check(turn, schedule, turn.left.without(*limits[:count])):
            remains = describe_loss(turn.standing.estimate, turn.unit)
            figures = {"plan": decision.figures["plan"]}
            return short_of(limit, turn.problem, turn.loss, turn.situation.left, remains, figures)
    return decision


def draw_rows(turn: Turn, check: Check, choice: Choice, count: int) -> Ints:
    """Draw up to `count` rows for `check`."""
    if check.label is not None:
        return draw_follow_up_rows(choice, turn.situation.answers, check.label, count)
    if check.phase == LABEL_SEARCH:
        return draw_search_rows(choice, turn.situation.answers, count)
    if check.phase == DUPLICATE_CHECK:
        return draw_check_rows(choice, turn.situation.answers, count)
    # The random strategy is the baseline in rehearsals, so its validation draws stay uniform.
    if not turn.way.uses_fit and len(uniform_rows := choice.first_open(count)):
        return uniform_rows
    return draw_validation_rows(choice, count)


def make_tickets(turn: Turn, sample: Sample) -> list[tuple[float, ...]]:
    """Record the model's prediction for each case in `sample`, made without the case's own free label."""
    fit_state, estimate = turn.standing, turn.standing.estimate
    training_indices = find_training_indices(fit_state.evidence, sample.rows)
    probabilities = substitute_held_out(fit_state.fit.chances(sample), fit_state.fit.held_out, training_indices)
    return [encode_ticket(case, estimate.calibration.unseen_labels) for case in probabilities]


def describe_check(turn: Turn, check: Check) -> str:
    """Return the purpose of `check`, as a clause that follows the rows that it asks about."""
    if check.phase == DUPLICATE_CHECK:
        return "drawn at random to test whether equal rows have the same label"
    if check.phase == VALIDATION:
        return "drawn at random to check the expected loss against real answers"
    if check.label is not None:
        return f"which may be another example of {quoted(turn.problem.labels[check.label])}"
    names = [quoted(turn.problem.labels[label]) for label in turn.standing.estimate.calibration.unseen_labels]
    return f"drawn at random to find an example of {listed(names, joiner='or')}"


def _is_search_due(turn: Turn, schedule: Schedule) -> bool:
    """Return whether to search now: in place of a stop, with one seen label, or alternately for an added label."""
    problem, prevalence = turn.problem, turn.standing.estimate.prevalence
    if prevalence is None or (turn.is_adequate and problem.adequate_loss):
        return False
    if not schedule.answers:
        return True
    issued = turn.issued
    has_one_label = len(prevalence.labels) == len(problem.labels) - 1 and len(issued) >= MIN_ANSWERS_BEFORE_SEARCH
    has_added_label = problem.is_added_label(int(prevalence.labels.max()))
    return has_one_label or (has_added_label and turn.follows_selected_query)
