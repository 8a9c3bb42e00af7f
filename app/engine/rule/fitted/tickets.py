"""The prediction that a randomly drawn query carries in its `ticket`, recorded before the answer exists.

A ticket has one raw probability for each label of the session at that time, and 0 for a label with no example.
Tickets are stored with their queries, so this layout is a stored format.
"""

from collections.abc import Sequence

import numpy as np

from app.engine.arrays import Floats
from app.engine.rule.fitted.calibration import MIN_PROBABILITY
from app.engine.rule.fitted.problem import FittedProblem
from app.engine.rule.fitted.temperature import ValidationSample
from app.engine.seam import NO_ROW, Answer

VALIDATION = "validation"  # the phase of a query that measures the model's errors
LABEL_SEARCH = "label_search"  # the phase of a query that looks for a label with no example
AGE_EXPONENT = 0.25


def encode_ticket(probabilities: Floats, unseen_labels: Sequence[int]) -> tuple[float, ...]:
    """Return the ticket for one case. Rounding makes it equal in every process."""
    recorded = np.maximum(probabilities, MIN_PROBABILITY)
    recorded[list(unseen_labels)] = 0
    return tuple(float(f"{probability:.3g}") for probability in recorded.tolist())


def compute_age_weight(training_size_then: int, training_size_now: int) -> float:
    """Return how much a prediction by an earlier model says about the current model's calibration."""
    return float(((training_size_then + 1) / (training_size_now + 1)) ** AGE_EXPONENT)


def read_validation_sample(problem: FittedProblem, answers: Sequence[Answer]) -> ValidationSample:
    """Collect the validation answers whose label had an example when the query was issued."""
    label_count = len(problem.labels)
    free_count = len(problem.survey.free)
    records = []
    for index, answer in enumerate(answers):
        if answer.phase != VALIDATION or answer.ticket is None or answer.label is None:
            continue
        prediction = np.zeros(label_count)
        prediction[: len(answer.ticket)] = answer.ticket
        label = problem.labels.index(answer.label)
        if not prediction[label]:
            continue
        free_label = -1 if answer.row == NO_ROW else problem.survey.known[answer.row]
        prior_likelihood = np.ones(label_count) if free_label < 0 else problem.free_likelihood[:, free_label]
        predicted_label = (prediction * prior_likelihood).argmax()
        answer_likelihood = problem.get_answerer(answer.answerer).likelihood[:, predicted_label]
        weight = compute_age_weight(free_count + index, free_count + len(answers) - 1)
        records.append((prediction, prior_likelihood, answer_likelihood, label == predicted_label, weight))
    if not records:
        return ValidationSample(*np.zeros((3, 0, label_count)), *np.zeros((2, 0)))
    return ValidationSample(*(np.array(column, dtype=float) for column in zip(*records, strict=True)))
