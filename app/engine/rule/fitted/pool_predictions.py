"""Predictions for the rows of a session's own pool that have a free label or an answered duplicate."""

import numpy as np

from app.engine.arrays import Floats, Ints
from app.engine.rule.fitted.evidence import find_training_indices
from app.engine.rule.fitted.losses import choose, compute_posterior, expect
from app.engine.rule.fitted.problem import FittedProblem
from app.engine.rule.fitted.standing import Standing


def condition_predictions(
    problem: FittedProblem, fit_state: Standing, rows: Ints, choices: Ints, probabilities: Floats
) -> tuple[Ints, Floats]:
    """Return the model's `choices` and calibrated `probabilities` for `rows`, updated on those rows' labels.

    The expected loss assumes these predictions. A row with its own answer, and a candidate's prediction, are unchanged.
    """
    if not problem.survey.learner.needs_examples:
        return choices, probabilities
    evidence = fit_state.evidence
    training_indices = find_training_indices(evidence, rows)
    free_labels = evidence.grouping.free_labels[rows]
    is_answered = np.isin(rows, [answer.row for answer in evidence.answers])
    is_in_training_set = (training_indices >= 0) & ~is_answered
    is_updated = is_in_training_set | ((free_labels >= 0) & ~is_answered)
    priors, likelihoods = probabilities.astype(float), problem.get_free_likelihoods(free_labels)
    priors[is_in_training_set] = fit_state.estimate.calibration.transform_probabilities(
        fit_state.fit.held_out[training_indices[is_in_training_set]]
    )
    likelihoods[is_in_training_set] = evidence.likelihood[training_indices[is_in_training_set]]
    belief = compute_posterior(priors, likelihoods)
    updated_choices = choose(expect(belief, problem.type_of_row[rows], problem.loss))
    return np.where(is_updated, updated_choices, choices), np.where(is_updated[:, None], belief, probabilities)
