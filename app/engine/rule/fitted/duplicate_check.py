"""A test of whether equal rows without text share their label, or are different cases that coincide."""

from collections.abc import Sequence

import numpy as np

from app.engine.arrays import Ints
from app.engine.rule.fitted.choosing import Choice
from app.engine.rule.fitted.problem import FittedProblem
from app.engine.rule.fitted.standing import Standing
from app.engine.seam import NO_ROW, Answer

DUPLICATE_CHECK = "duplicate_check"  # the phase of a query about a duplicate of an answered row
COINCIDENCE_PRIOR = 0.5
CONFLICT_RATE = 0.2  # between two equal rows that are different cases
MAX_CHECK_COUNT = 20


def find_settled_duplicates(fit_state: Standing, answers: Sequence[Answer]) -> Ints:
    """Return the rows with no answer or free label that take the label of an answered duplicate."""
    grouping = fit_state.evidence.grouping
    rows = np.array([answer.row for answer in answers if answer.row != NO_ROW and answer.label is not None], dtype=int)
    if not (grouping.sizes[rows] > 1).any():
        return rows[:0]
    is_settled = np.isin(grouping.representatives, grouping.representatives[rows]) & (grouping.free_labels < 0)
    is_settled[[answer.row for answer in answers if answer.row != NO_ROW]] = False
    return np.flatnonzero(is_settled)


def compute_check_value(problem: FittedProblem, fit_state: Standing, answers: Sequence[Answer]) -> float:
    """Return the unreported loss that one more check is expected to reveal."""
    duplicates = problem.survey.duplicates
    check_count = sum(answer.phase == DUPLICATE_CHECK for answer in answers)
    if duplicates is None or duplicates.has_text or check_count >= MAX_CHECK_COUNT:
        return 0.0
    odds = COINCIDENCE_PRIOR / (1 - COINCIDENCE_PRIOR) * (1 - CONFLICT_RATE) ** check_count
    settled_share = len(find_settled_duplicates(fit_state, answers)) / len(problem.type_of_row)
    return float(odds / (1 + odds) * CONFLICT_RATE**2 * settled_share * problem.worst_loss.sum())


def draw_check_rows(choice: Choice, answers: Sequence[Answer], count: int) -> Ints:
    """Draw up to `count` settled duplicates uniformly."""
    rows = np.setdiff1d(find_settled_duplicates(choice.standing, answers), list(choice.pending_rows))
    return choice.rng.permutation(choice.filter_affordable(rows))[:count]
