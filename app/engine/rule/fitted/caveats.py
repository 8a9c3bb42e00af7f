"""The sentences that say what a fitted session's expected loss rests on, and what it has not checked."""

from app.engine.rule.fitted.duplicate_check import find_settled_duplicates
from app.engine.rule.fitted.problem import FittedProblem
from app.engine.rule.fitted.standing import Standing
from app.engine.rule.fitted.tickets import VALIDATION
from app.wording import counted, listed, quoted

CONSTANT_LOSS_RATIO = 0.95  # above this share of a constant prediction's loss, a rule is no better than it


def count_unverified_labels(problem: FittedProblem, fit_state: Standing) -> int:
    """Count the rows whose free label or observation is assumed correct, with no bought answer to confirm it."""
    bought_rows = {answer.row for answer in fit_state.answers if answer.bought and answer.label is not None}
    observed_rows = {answer.row for answer in fit_state.answers if not answer.bought and answer.label is not None}
    known = problem.survey.known
    count = 0
    if problem.answerers[0].error_free:
        count += sum(bool(known[row] < 0) for row in observed_rows - bought_rows)
    if not problem.free_labels_may_err:
        count += len(problem.survey.labelled) - sum(bool(known[row] >= 0) for row in bought_rows if row >= 0)
    return count


def get_reported_loss(problem: FittedProblem, fit_state: Standing) -> float | None:
    """Return the expected loss, or None where it is zero only because unverified labels are assumed correct."""
    loss = fit_state.estimate.loss
    return loss if loss or not count_unverified_labels(problem, fit_state) else None


def count_validation_answers(fit_state: Standing) -> int:
    return sum(answer.phase == VALIDATION and answer.label is not None for answer in fit_state.answers)


def list_unseen_labels(problem: FittedProblem, fit_state: Standing) -> list[str]:
    return [label for label, count in zip(problem.labels, fit_state.estimate.example_counts, strict=True) if not count]


def describe_skill(problem: FittedProblem, fit_state: Standing) -> str | None:
    """Return a sentence if the learned rule is no better than a constant prediction."""
    estimate = fit_state.estimate
    if not (problem.survey.learner.needs_examples and estimate.loss and estimate.example_counts.any()):
        return None
    constant = f"predicting {quoted(problem.predictions[estimate.constant_losses.argmin()])} for every case"
    if estimate.is_uninformative:
        return f"The features do not predict the label: on random cases, the rule does little better than {constant}."
    if estimate.loss > CONSTANT_LOSS_RATIO * estimate.constant_losses.min() and not fit_state.lesson.is_labelled.all():
        return f"So far the features do not predict the label: the rule is no better than {constant}."
    return None


def list_caveats(problem: FittedProblem, fit_state: Standing) -> list[str]:
    """Return the sentences that follow a stop's reason."""
    caveats = []
    if validation_count := count_validation_answers(fit_state):
        caveats.append(f"The expected loss was corrected with {counted(validation_count, 'randomly drawn case')}.")
    elif fit_state.estimate.loss:
        caveats.append("The expected loss has not been checked on randomly drawn cases.")
    if skill := describe_skill(problem, fit_state):
        caveats.append(skill)
    if unseen_labels := [quoted(label) for label in list_unseen_labels(problem, fit_state)]:
        caveats.append(f"No example of {listed(unseen_labels, most=len(unseen_labels), joiner='or')} has been found.")
    if unverified_count := count_unverified_labels(problem, fit_state):
        verb = "is" if unverified_count == 1 else "are"
        caveats.append(f"{counted(unverified_count, 'supplied label')} {verb} taken as given, not verified.")
    if duplicate_count := len(find_settled_duplicates(fit_state, fit_state.answers)):
        caveats.append(f"The answers also settle {counted(duplicate_count, 'exact duplicate')}.")
    return caveats
