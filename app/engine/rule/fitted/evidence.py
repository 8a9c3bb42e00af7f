"""From answers and free labels to what they say about each case."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from app.engine.arrays import Floats, Ints
from app.engine.rule.fitted.cases import Sample
from app.engine.rule.fitted.duplicates import Grouping, find_conflicts
from app.engine.rule.fitted.learner import Lesson
from app.engine.rule.fitted.problem import LEAST_CHANCE, FittedProblem
from app.engine.rule.fitted.reliability import Reliability, estimate_reliability
from app.engine.rule.fitted.tickets import VALIDATION
from app.engine.seam import NO_ROW, Answer

STATED_ACCURACY_WEIGHT = 20  # the stated accuracy of the free labels counts as this many validation answers
POOL = "pool"  # stands behind the free labels, as a person stands behind an answer


@dataclass(frozen=True, eq=False)
class Evidence:
    """Its arrays go by *saying*: the free labels, then the answers that count."""

    free_rows: Ints
    answers: list[Answer]
    grouping: Grouping
    taught: Sample  # one row of each group
    cases: Ints  # -> its place in `taught`
    labels: Ints
    people: Ints  # -> its place in `persons`
    persons: list[Hashable]
    reliability: Reliability
    fits: Floats  # [saying, true label] -> its chance
    likelihood: Floats  # [taught case, label]


def gather(problem: FittedProblem, free: Ints, answers: Sequence[Answer]) -> Evidence:
    """Unless repeats are independent, what a person last said of a case is all that they have said of it."""
    counting = [answer for answer in answers if answer.label is not None]
    label_of = {label: place for place, label in enumerate(problem.labels)}
    grouping = _choose_grouping(problem, counting, label_of)
    representatives = grouping.representatives

    def get_case_key(answer: Answer) -> int:
        return int(representatives[answer.row]) if answer.arrival is None else NO_ROW - answer.arrival

    if problem.shared_error:
        counting = list({(get_case_key(a), a.by, a.answerer): a for a in counting}.values())
    # The same free label on several duplicates is one opinion.
    opinions = representatives[free].astype(int) * len(label_of) + problem.survey.known[free]
    free = free[np.sort(np.unique(opinions, return_index=True)[1])]
    answerer_of = {answerer.name: place for place, answerer in enumerate(problem.answerers)}
    persons: dict[Hashable, int] = {POOL: 0} if len(free) else {}

    def after_free(values: Ints | int, more: list[int]) -> Ints:
        return np.concatenate([np.broadcast_to(values, len(free)), np.array(more, dtype=int)])

    keys = after_free(representatives[free], list(map(get_case_key, counting)))
    labels = after_free(problem.survey.known[free], [label_of[str(a.label)] for a in counting])
    answerers = after_free(len(answerer_of), [answerer_of[a.answerer] for a in counting])
    people = after_free(0, [persons.setdefault(a.by, len(persons)) for a in counting])
    distinct, cases = np.unique(keys, return_inverse=True)
    taught = problem.survey.look_up(distinct[distinct >= 0])
    if arrivals := {a.arrival: a for a in counting if a.arrival is not None}:
        taught = place_arrivals(problem, [arrivals[NO_ROW - key] for key in distinct[distinct < 0].tolist()]) + taught

    count = len(problem.labels)
    confusions = np.stack([*(answerer.likelihood for answerer in problem.answerers), problem.free_likelihood])
    accuracies = confusions.diagonal(axis1=1, axis2=2).mean(axis=1)
    stated = np.bincount(people, accuracies[answerers]) / np.bincount(people)
    # A free label is rechecked because it looks wrong, so that comparison is no fair sample of its reliability.
    is_free, is_bought = np.arange(len(cases)) < len(free), after_free(0, [a.bought for a in counting]) > 0
    is_fair = ~(is_free & np.isin(cases, cases[is_bought]))
    reliability = estimate_reliability(cases[is_fair], people[is_fair], labels[is_fair], stated, count)
    if len(free) and problem.free_labels_may_err:
        reliability.estimate[persons[POOL]] = _estimate_free_accuracy(problem, counting, stated[persons[POOL]])
    # Someone who has proved worse than stated is taken to be guessing for a share of the time.
    guessing = ((stated - reliability.estimate) / np.maximum(stated - 1 / count, 1e-9)).clip(0, 1)[people, None]
    fits = confusions[answerers, :, labels]
    fits = np.maximum(fits + guessing * (1 / count - fits), LEAST_CHANCE)
    logs = np.zeros((len(distinct), count))
    np.add.at(logs, cases, np.log(fits))
    likelihood = softmax(logs, axis=1)
    return Evidence(
        free, counting, grouping, taught, cases, labels, people, list(persons), reliability, fits, likelihood
    )


def _estimate_free_accuracy(problem: FittedProblem, answers: Sequence[Answer], stated_accuracy: float) -> float:
    """Update `stated_accuracy` on the validation answers about rows with a free label, which are drawn uniformly."""
    known, chance_accuracy = problem.survey.known, 1 / len(problem.labels)
    checks = [one for one in answers if one.phase == VALIDATION and one.row != NO_ROW and known[one.row] >= 0]
    agreement_count = sum(answer.label == problem.labels[known[answer.row]] for answer in checks)
    # An answer that may itself be wrong agrees less often, and counts for less.
    skill = sum(problem.get_answerer(answer.answerer).accuracy - chance_accuracy for answer in checks)
    excess = (
        agreement_count - len(checks) * chance_accuracy + STATED_ACCURACY_WEIGHT * (stated_accuracy - chance_accuracy)
    )
    return chance_accuracy + excess / (skill / (1 - chance_accuracy) + STATED_ACCURACY_WEIGHT)


def _choose_grouping(problem: FittedProblem, answers: Sequence[Answer], label_of: Mapping[str, int]) -> Grouping:
    """Merge exact duplicates, except where their labels show or may hide that they are different cases."""
    survey = problem.survey
    if (duplicates := survey.duplicates) is None:
        return survey.get_grouping(None)
    if not problem.error_free or problem.free_labels_may_err:
        return survey.get_grouping(() if duplicates.has_text else None)
    pool_answers = [answer for answer in answers if answer.row != NO_ROW]
    rows = np.array([answer.row for answer in pool_answers], dtype=int)
    labels = np.array([label_of[str(answer.label)] for answer in pool_answers], dtype=int)
    rows, labels = np.concatenate([survey.labelled, rows]), np.concatenate([survey.known[survey.labelled], labels])
    conflicts = tuple(find_conflicts(duplicates.first_rows, rows, labels).tolist())
    return survey.get_grouping(conflicts if duplicates.has_text or not conflicts else None)


def find_training_indices(evidence: Evidence, rows: Ints) -> Ints:
    """Return the index in `evidence.taught` of each row's group, or -1 if it is not in the training set."""
    groups, taught_rows = evidence.grouping.representatives[rows], evidence.taught.rows
    return np.where((rows != NO_ROW) & np.isin(groups, taught_rows), np.searchsorted(taught_rows, groups), -1)


def place_arrivals(problem: FittedProblem, arrivals: Sequence[Answer]) -> Sample:
    points = problem.survey.learner.space.place(problem.read_arrivals([answer.case or {} for answer in arrivals]))
    types = np.array([problem.types.index(str(answer.type)) for answer in arrivals])
    return Sample(np.full(len(arrivals), NO_ROW), types, points)


def make_lesson(problem: FittedProblem, evidence: Evidence, size: int) -> Lesson:
    cohort, grouping = problem.survey.cohort, evidence.grouping
    rows = cohort.sample.rows
    training_indices = find_training_indices(evidence, rows)
    settled: Floats = np.ones((len(rows), len(problem.labels)))
    is_askable = np.zeros(len(rows), dtype=bool)
    if cohort.is_pool:
        free_labels = grouping.free_labels[rows]
        settled = problem.get_free_likelihoods(free_labels)
        settled[training_indices >= 0] = evidence.likelihood[training_indices[training_indices >= 0]]
        is_answered = np.isin(training_indices, evidence.cases[len(evidence.free_rows) :])
        is_askable = ~is_answered & ((free_labels < 0) | problem.free_labels_may_err)
    return Lesson(
        taught=evidence.taught,
        likelihood=evidence.likelihood,
        cohort=cohort,
        among_taught=training_indices,
        settled=settled,
        is_askable=is_askable,
        group_sizes=grouping.sizes[rows],
        loss=problem.loss,
        size=size,
        random_answer_count=sum(answer.ticket is not None for answer in evidence.answers),
    )
