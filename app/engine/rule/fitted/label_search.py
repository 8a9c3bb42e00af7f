"""The search for an example of a label that has none.

Active selection stays near the known labels' boundaries, and finds a rare label less often than random draws do.
"""

from collections.abc import Sequence

import numpy as np

from app.engine.arrays import Ints
from app.engine.rule.fitted.calibration import compute_unseen_log_odds
from app.engine.rule.fitted.choosing import Choice
from app.engine.rule.fitted.problem import FittedProblem
from app.engine.rule.fitted.standing import Standing
from app.engine.rule.fitted.tickets import LABEL_SEARCH
from app.engine.rule.fitted.validation import draw_weighted
from app.engine.seam import NO_ROW, Answer, Request

RECOVERABLE_SHARE = 0.5  # of a label's loss once it has an example, net of the answers that learning it takes
MIN_EXAMPLE_COUNT, MAX_FOLLOW_UPS = 5, 8  # after the first example, the search asks about its neighbours
NOVEL_QUANTILE, NOVEL_WEIGHT = 0.9, 25  # the cases farthest from every example get about three quarters of the draws


def find_sparse_label(problem: FittedProblem, fit_state: Standing, issued: Sequence[Answer | Request]) -> int | None:
    """Return an added label, or one that the search found, that has too few examples yet to be learned."""
    if problem.stream or not problem.survey.learner.needs_examples:
        return None
    example_counts = fit_state.estimate.example_counts
    search_indices = np.array([index for index, query in enumerate(issued) if query.phase == LABEL_SEARCH])
    if not (len(search_indices) or problem.added_label_count):
        return None
    answered_labels = [answer.label for answer in fit_state.answers]
    for label in np.flatnonzero(example_counts < MIN_EXAMPLE_COUNT).tolist():
        if problem.labels[label] in answered_labels:
            first_index = answered_labels.index(problem.labels[label])
            was_sought = problem.is_added_label(label) or first_index in search_indices
            if was_sought and (search_indices > first_index).sum() < MAX_FOLLOW_UPS:
                return int(label)
    return None


def draw_follow_up_rows(choice: Choice, answers: Sequence[Answer], label: int, count: int) -> Ints:
    """Return up to `count` rows for `label`: declined ones, then those with the highest probability below 0.5."""
    rows, _, probabilities = choice.list_unanswered(count)
    scores = np.where(probabilities[:, label] < 0.5, probabilities[:, label], 0)
    ranked_rows = rows[np.argsort(-scores, kind="stable")]
    return np.concatenate([_find_declined_rows(choice, answers, label), ranked_rows])[:count]


def compute_search_value(problem: FittedProblem, fit_state: Standing) -> float:
    """Return the loss that one more search query is expected to save."""
    estimate, cohort = fit_state.estimate, fit_state.lesson.cohort
    if (prevalence := estimate.prevalence) is None:
        return 0.0
    unlabelled_counts = np.bincount(
        cohort.sample.types, cohort.weights * ~fit_state.lesson.is_labelled, len(problem.types)
    )
    miss_losses = unlabelled_counts @ np.ptp(problem.loss[:, prevalence.labels], axis=2)
    shares_if_found = (prevalence.concentration + 1) / prevalence.rates
    losses_if_found = np.minimum(miss_losses * shares_if_found, 3 * estimate.loss)
    return float(RECOVERABLE_SHARE * prevalence.lift * prevalence.shares @ losses_if_found)


def draw_search_rows(choice: Choice, answers: Sequence[Answer], count: int) -> Ints:
    """Draw up to `count` rows that may have an unseen label, starting with those declined before it was added."""
    problem = choice.problem
    unseen_labels = list(choice.standing.estimate.calibration.unseen_labels)
    rows, types, probabilities = choice.list_unanswered(count)
    shares = choice.bargain[types]
    # With examples of one label only, distance from them predicts nothing.
    if len(rows) and len(problem.labels) - len(unseen_labels) > 1:
        log_odds = compute_unseen_log_odds(probabilities, unseen_labels)
        shares = shares * np.where(log_odds >= np.quantile(log_odds, NOVEL_QUANTILE), NOVEL_WEIGHT, 1)
    declined_rows = _find_declined_rows(choice, answers, max(unseen_labels))
    return np.concatenate([declined_rows, draw_weighted(rows, shares, count, choice.rng)])[:count]


def _find_declined_rows(choice: Choice, answers: Sequence[Answer], label: int) -> Ints:
    """Return the rows that were declined before `label` was added, and not asked since."""
    problem = choice.problem
    if not problem.is_added_label(label):
        return np.zeros(0, dtype=int)
    settled_rows = {answer.row for answer in answers if answer.label is not None or len(answer.ticket or ()) > label}
    declined_rows = {answer.row for answer in answers} - settled_rows - choice.pending_rows - {NO_ROW}
    rows = np.array(sorted(declined_rows), dtype=int)
    return choice.rng.permutation(choice.filter_affordable(rows))
