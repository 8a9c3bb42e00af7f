"""The model that some answers lead to. It is a cache: any process fits the same one from the same answers."""

from dataclasses import dataclass
from functools import partial

from app.engine.arrays import Ints
from app.engine.recalling import round_down
from app.engine.rule.fitted.estimate import LossEstimate
from app.engine.rule.fitted.evidence import Evidence, gather, make_lesson
from app.engine.rule.fitted.learner import Fit, Lesson, Model, Outlook
from app.engine.rule.fitted.losses import expect
from app.engine.rule.fitted.problem import FittedProblem
from app.engine.seam import Answer

RECALLED_DIGITS = 3


@dataclass(eq=False)
class Standing:
    answers: tuple[Answer, ...]
    evidence: Evidence
    lesson: Lesson
    fit: Fit
    estimate: LossEstimate
    outlook: Outlook | None = None

    @property
    def model(self) -> Model:
        """The fitted model with its calibration."""
        return self.fit.model.with_calibration(self.estimate.calibration)


def take_stock(problem: FittedProblem, answers: tuple[Answer, ...], size: int | None = None) -> Standing:
    """From the first `size` of the free labels and the answers, or from all."""
    free = problem.survey.free
    size = len(free) + len(answers) if size is None else size
    answers = answers[: max(0, size - len(free))]

    standing: Standing = problem.fits.get(size, answers, partial(_fit, problem, answers, size))
    if size == round_down(size, RECALLED_DIGITS):
        problem.choices.get(size, answers, lambda: standing.fit.choices)
    return standing


def look_ahead(problem: FittedProblem, standing: Standing) -> Outlook:
    if standing.outlook is None:
        estimate, choices_at = standing.estimate, partial(_choices_at, problem, standing.answers)
        can_learn = not estimate.is_uninformative
        standing.outlook = standing.fit.outlook(estimate.risk.case_losses, choices_at, can_learn=can_learn)
    return standing.outlook


def compute_baseline_loss(problem: FittedProblem, standing: Standing) -> float:
    """Return what the session would lose with no answers, judged by what is known now.

    That is the better of its first rule and the best constant prediction.
    """
    estimate, cohort = standing.estimate, standing.lesson.cohort
    initial_choices = problem.choices.get("initial", (), lambda: take_stock(problem, ()).estimate.risk.choices)
    initial_loss = estimate.compute_loss(initial_choices)
    if not problem.survey.learner.needs_examples:
        return initial_loss
    constant_losses = cohort.weights @ expect(estimate.risk.belief, cohort.sample.types, problem.loss)
    return min(initial_loss, float(constant_losses.min()))


def _fit(problem: FittedProblem, answers: tuple[Answer, ...], size: int) -> Standing:
    lesson = make_lesson(problem, evidence := gather(problem, problem.survey.free[:size], answers), size)
    fit = problem.survey.learner.fit(lesson)
    return Standing(answers, evidence, lesson, fit, LossEstimate(problem, lesson, fit, answers))


def _choices_at(problem: FittedProblem, answers: tuple[Answer, ...], size: int) -> Ints:
    answers = answers[: max(0, size - len(problem.survey.free))]
    return problem.choices.get(size, answers, lambda: _fit(problem, answers, size).fit.choices)
