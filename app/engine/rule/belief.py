"""From answers to a posterior over the rules, and from a posterior to the least-loss prediction."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from app.engine.arrays import Floats, Ints
from app.engine.rule.misfit import Heard, Misfit, find_conflict, find_unlikely_run
from app.engine.rule.options import TIE
from app.engine.rule.problem import RuleProblem
from app.engine.rule.shared_errors import likelihood_after
from app.engine.seam import NO_ROW, Answer

# (query, outcome), where the outcome after the last label is "cannot tell". Sorted, unless asking moves the rule.
type Evidence = tuple[tuple[int, int], ...]


@dataclass(frozen=True)
class Belief:
    posterior: Floats
    evidence: Evidence
    used: tuple[int, ...]  # the type of each case that asking has used up
    has_bought: bool


@dataclass(frozen=True)
class Prediction:
    choices: Ints  # [type] -> prediction
    cases: Floats  # [type]
    losses: Floats  # [type], expected over its receiving cases
    is_existing_rule: bool = False

    @property
    def loss(self) -> float:
        return float(self.losses.sum())


def learn(problem: RuleProblem, answers: Sequence[Answer]) -> Belief | Misfit:
    """Works in logs, so that many noisy answers do not underflow."""
    labels, heard = len(problem.labels), list[Heard]()
    evidence: list[tuple[int, int]] = []
    used: list[int] = []
    tallies: defaultdict[int, Counter[tuple[int, int]]] = defaultdict(Counter)
    repeats_tell = bool(problem.transitions) or (problem.shared_error < 1 and not problem.error_free)
    masses, log_fit = problem.prior, _log(problem.prior > 0)
    posterior = masses
    for answer in answers:
        query, outcome = (
            problem.query_of(answer),
            labels if answer.label is None else problem.labels.index(answer.label),
        )
        type_ = problem.type_of(query)
        if outcome == labels:
            evidence.append((query, outcome))
        elif repeats_tell or not tallies[type_][query, outcome]:
            fit = likelihood_after(problem, tallies[type_], query)[:, outcome]
            heard.append(Heard(answer, type_, fit, float(posterior @ fit[problem.table[:, type_]])))
            log_fit = log_fit + _log(fit)[problem.table[:, type_]]
            if log_fit.max() == -np.inf:
                return find_conflict(problem, heard)
            posterior = masses * np.exp(log_fit - log_fit.max())
            posterior /= posterior.sum()
            tallies[type_][query, outcome] += 1
            evidence.append((query, outcome))
        if answer.bought and answer.row != NO_ROW and type_ in problem.consumed:
            used.append(type_)
        if answer.bought and type_ in problem.transitions:
            masses = posterior = problem.transitions[type_].apply(posterior)
            log_fit = _log(masses > 0)
    return find_unlikely_run(problem, heard) or Belief(
        posterior, arrange(problem, evidence), tuple(sorted(used)), any(answer.bought for answer in answers)
    )


def arrange(problem: RuleProblem, evidence: Sequence[tuple[int, int]]) -> Evidence:
    return tuple(evidence if problem.transitions else sorted(evidence))


def count_receiving(problem: RuleProblem, used: Sequence[int]) -> Floats:
    if not used or not problem.receives_pool:
        return problem.receiving
    return (problem.receiving - np.bincount(used, minlength=len(problem.types))).clip(0)


def predict(problem: RuleProblem, belief: Belief) -> Prediction:
    """A tie takes the first prediction. An existing rule is kept if it is adequate before anything is bought."""
    per_case = np.tensordot(belief.posterior, problem.error_cost, 1)
    cases, types = count_receiving(problem, belief.used), np.arange(len(problem.types))
    if problem.existing_rule is not None and not belief.has_bought:
        kept = Prediction(problem.existing_rule, cases, per_case[problem.existing_rule, types] * cases, True)
        if kept.loss <= problem.level(problem.adequate_loss):
            return kept
    least = per_case.min(axis=0)
    return Prediction((per_case <= least * TIE).argmax(axis=0), cases, least * cases)


def find_label_chances(problem: RuleProblem, rules: Ints, masses: Floats) -> Floats:
    """[type, label] -> the chance that it is the type's true label."""
    table = problem.table[rules]
    return np.stack([np.einsum("r,rt->t", masses, table == label) for label in range(len(problem.labels))], axis=1)


def _log(values: Floats | np.ndarray) -> Floats:
    return np.log(values, out=np.full(len(values), -np.inf), where=values > 0, dtype=float)
