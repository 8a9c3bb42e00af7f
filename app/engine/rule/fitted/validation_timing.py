"""When validation queries are due. They alternate with the last selected queries, so that they also train the model."""

import math
from dataclasses import replace

from app.engine.rule.fitted.schedule import Horizon, Schedule
from app.engine.rule.fitted.standing import Standing
from app.engine.rule.fitted.tickets import VALIDATION, compute_age_weight
from app.engine.rule.fitted.turn import Turn
from app.engine.rule.fitted.validation import compute_minimum_size, compute_sample_size
from app.engine.rule.prices import Left

# Validation starts once the planned answers are at most this many times both its own size and the answers so far.
LEAD_RATIO = 1.5
UNMODELLED_ERROR_SHARE = 0.01  # of the cases, which the sample is sized for however confident the model is
# A limit, and not the price, ends a session whose last answer saves this many times its price.
LIMITED_SAVING_RATIO = 1.5
MAX_LIMITED_SHARE = 0.15  # of such a session's answers, for validation
SETTLED_SAVING_SHARE = 1e-5  # of the loss; an answer that saves less no longer affects the choice of candidate
# Validation starts early if the model avoids less than this share of a constant prediction's errors on its examples.
MIN_HELD_OUT_SKILL = 0.1
MIN_EXAMPLES_BEFORE_SKILL_TEST, SKILL_TEST_SIZE = 30, 30


def count_due_validations(turn: Turn, schedule: Schedule, left: Left, price: float) -> int:
    """Return how many validation queries at `price` are still to be issued, or 0 if none is due now."""
    estimate = turn.standing.estimate
    if not estimate.can_be_validated or estimate.is_uninformative:
        return 0
    if schedule.answers and turn.planner.horizon != Horizon():
        schedule = replace(turn.planner, horizon=Horizon()).plan(left)
    tests_skill = bool(schedule.answers) and _lacks_held_out_skill(turn.standing) and estimate.may_be_uninformative
    if schedule.answers > LEAD_RATIO * len(turn.issued) and not tests_skill:
        return 0
    target_size = max(_compute_target_size(turn, schedule, left, price), SKILL_TEST_SIZE * tests_skill)
    missing_count = max(0.0, target_size - _compute_issued_size(turn))
    is_started = tests_skill or LEAD_RATIO * missing_count >= schedule.answers
    is_next = missing_count >= schedule.answers or turn.follows_selected_query
    return math.floor(missing_count) if is_started and is_next else 0


def _compute_target_size(turn: Turn, schedule: Schedule, left: Left, price: float) -> float:
    """Return the sample size that is worth its price at the end of `schedule`."""
    estimate, planner = turn.standing.estimate, turn.planner
    trains_model = turn.problem.survey.learner.needs_examples
    marginal_saving = planner.compute_marginal_saving(schedule.answers)
    # Halfway to the top of the range, or a few lucky answers would end the sample at an underestimate.
    loss = schedule.loss * math.sqrt(estimate.interval[1] / estimate.loss)
    loss += UNMODELLED_ERROR_SHARE * estimate.worst_loss
    size = compute_sample_size(loss, price, marginal_saving, trains_model=trains_model)
    size = max(size, compute_minimum_size(estimate.worst_loss, price))
    is_limited = not price or (bool(left.limits) and marginal_saving > LIMITED_SAVING_RATIO * price)
    if not is_limited or 0 < schedule.loss <= turn.problem.adequate_loss:
        return size
    # Random cases do not separate candidates, so they displace no answer while the choice is still open.
    if not trains_model and planner.compute_marginal_saving(0) > SETTLED_SAVING_SHARE * estimate.loss:
        return 0
    return min(size, MAX_LIMITED_SHARE * (len(turn.issued) + schedule.answers))


def _compute_issued_size(turn: Turn) -> float:
    """Return the number of validation queries so far, each discounted by its age."""
    free_count = len(turn.problem.survey.free)
    return sum(
        compute_age_weight(free_count + index, free_count + len(turn.issued) - 1)
        for index, query in enumerate(turn.issued)
        if query.phase == VALIDATION
    )


def _lacks_held_out_skill(fit_state: Standing) -> bool:
    """Return whether the model predicts its own examples little better than their commonest label does."""
    labels, example_counts = fit_state.lesson.likelihood.argmax(axis=1), fit_state.estimate.example_counts
    if len(labels) < max(MIN_EXAMPLES_BEFORE_SKILL_TEST, 2 * len(example_counts)):
        return False
    error_count = (fit_state.fit.held_out.argmax(axis=1) != labels).sum()
    return bool(error_count > (1 - MIN_HELD_OUT_SKILL) * (len(labels) - example_counts.max()))
