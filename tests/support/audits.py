"""Populations whose truth is known, and audits of them that look after every answer."""

import heapq
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import betaln, gammaln

from app.engine.audit.breakdown import break_down
from app.engine.audit.fixed import plan_size
from app.engine.audit.population import stratify
from app.engine.audit.problem import AuditProblem
from app.engine.audit.record import Record, read_record
from app.engine.audit.strategies import STRATEGIES, measure
from app.engine.seam import Answer, Ask, Resources, Situation, Stop

LABELS = ("0", "1", "2")
LOSS = np.array([[0, 1, 2], [5, 0, 1], [3, 3, 0.0]])


def drawn_cases(size, accuracy, confidences, seed=0):
    """The predictions, their confidences and the truth. Cases differ in difficulty whatever the confidences say."""
    rng = np.random.default_rng(seed)
    ease = rng.normal(0, 2.2, size)
    shifts = np.linspace(-3, 12, 301)
    shift = np.interp(accuracy, [np.mean(1 / (1 + np.exp(-ease[:2000] - shift))) for shift in shifts], shifts)
    odds = {"calibrated": ease + shift, "overconfident": 2 * (ease + shift) + 2, "reversed": shift - ease}
    odds = odds.get(confidences, rng.permutation(ease) + shift)
    predicted, is_right = rng.choice(3, size, p=[0.6, 0.3, 0.1]), rng.logistic(size=size) < ease + shift
    truth = np.where(is_right, predicted, (predicted + rng.integers(1, 3, size)) % 3)
    return predicted, None if confidences == "none" else 1 / (1 + np.exp(-odds)), truth


def audited_rows(size):
    """A pool's rows, and their true labels."""
    predicted, confidence, truth = drawn_cases(size, 0.85, "calibrated")
    each = enumerate(zip(predicted, confidence.round(4).tolist(), strict=True))
    rows = [{"text": f"case {n}", "predicted": LABELS[label], "confidence": said} for n, (label, said) in each]
    return rows, [LABELS[label] for label in truth]


def hard_ones(predicted, truth, share):
    """That share of the cases, all of them wrong while there are wrong ones to take."""
    return np.argsort(np.argsort(predicted == truth, kind="stable")) < share * len(truth)


def audit_problem(predicted, confidence=None, *, fixed=False, loss=LOSS, **settings):
    population = stratify(np.asarray(predicted), confidence, np.zeros(len(predicted), dtype=int), loss[None])
    if not settings.keys() & {"required", "sample_size"}:
        settings.setdefault("half_width", 0.05)
    problem = AuditProblem(population.halved() if fixed else population, LABELS, **settings)
    if fixed and not problem.sample_size:
        return replace(problem, sample_size=plan_size(read_record(Situation(problem))))
    return problem


def answering(truth, declines=None):
    def respond(request):
        if declines is not None and declines[request.row]:
            return Answer(request.row, failure="cannot_tell")
        return Answer(request.row, LABELS[truth[request.row]])

    return respond


@dataclass
class Audited:
    end: Situation
    stop: Stop
    record: Record
    looks: list  # the accuracy after each answer, where it may be shown


def run_audit(problem, truth, seed=0, *, declines=None, specialists=1, left=None):
    """Specialists take six times as long over a case that the rule gets wrong, so answers come out of order."""
    strategy, respond = STRATEGIES["fixed" if problem.sample_size else "sequential"], answering(truth, declines)
    situation, due, now, looks = Situation(problem, seed=seed, left=left or Resources()), [], 0, []
    while True:
        decision = strategy(situation) if len(due) < specialists else None
        if isinstance(decision, Stop):
            return Audited(situation, decision, read_record(situation), list(filter(None, looks)))
        if isinstance(decision, Ask):
            (request,) = decision.requests
            takes = 1 if truth[request.row] == problem.population.predicted[request.row] else 6
            heapq.heappush(due, (now + takes, request.row, request))
            situation = replace(situation, memo=decision.memo, left=situation.left.after(1, request.price))
        else:
            now, _, request = heapq.heappop(due)
            answer = replace(respond(request), ticket=request.ticket, price=request.price)
            situation = replace(situation, answers=(*situation.answers, answer))
            looks.append(measure(read_record(situation)))
        situation = replace(situation, pending=tuple(request for *_, request in due))


def pair_with_truths(record, truth):
    """Each interval other than the accuracy's, with the figure that it should hold."""
    predicted, found = record.problem.population.predicted, break_down(record, measure(record))
    pairs = [(found.loss, record.problem.population.loss[0, truth, predicted].mean())]
    for label in range(len(LABELS)):
        pairs.append((found.precision[label], (truth[predicted == label] == label).mean()))
        pairs.append((found.recall[label], (predicted[truth == label] == label).mean()))
    return pairs


def holds(interval, value):
    return interval.low - 1e-12 <= value <= interval.high + 1e-12


def uniform_labels(is_right, half_width, seed):
    """The labels that uniform draws and the prior-posterior-ratio sequence take, with a flat prior."""
    size = len(is_right)
    found, factorials = np.random.default_rng(seed).permutation(is_right).cumsum(), gammaln(np.arange(size + 1) + 1)
    counts = np.arange(size + 1)
    for drawn, right in enumerate(found, 1):
        wrong = drawn - right
        counts = counts[(counts >= right) & (size - counts >= wrong)]
        ways = factorials[counts] - factorials[counts - right] + factorials[size - counts]
        likelihood = ways - factorials[size - counts - wrong] - factorials[size] + factorials[size - drawn]
        counts = counts[betaln(1 + right, 1 + wrong) - likelihood < np.log(20)]
        if not len(counts) or counts[-1] - counts[0] <= 2 * half_width * size:
            return drawn
    return size
