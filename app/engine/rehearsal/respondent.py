"""A simulated specialist, who errs and declines as often as the premises say."""

from collections import Counter, defaultdict

import numpy as np

from app.engine.rule.premises import Premises
from app.engine.rule.problem import RuleProblem
from app.engine.rule.shared_errors import likelihood_after
from app.engine.seam import Answer, Request

TRUTH, ANSWERS, JUDGED = range(2**31, 2**31 + 3)  # streams of random numbers that no strategy draws from


class Respondent:
    """Luck goes by the seed, the subject and how often it was asked about, so every strategy has the same."""

    def __init__(self, problem: Premises, seed: int) -> None:
        self._problem, self._seed = problem, seed
        self._times = Counter[int]()
        self._said: defaultdict[int, Counter[tuple[int, int]]] = defaultdict(Counter)

    def answer(self, request: Request, subject: int, truth: int) -> Answer:
        """The subject is a type in a table family, and otherwise a row. Each repeat goes to another person."""
        problem, person, said = self._problem, self._times[subject], self._said[subject]
        self._times[subject] += 1
        rng, query = np.random.default_rng([self._seed, ANSWERS, subject, person]), problem.query_of(request)
        answerer = problem.answerer_of(query)
        if rng.random() < answerer.cannot_tell[problem.type_of(query)]:
            return Answer(request.row, failure="cannot_tell", by=person)
        likelihood = likelihood_after(problem, said, query) if isinstance(problem, RuleProblem) else answerer.likelihood
        label = int(rng.choice(len(problem.labels), p=likelihood[truth] / likelihood[truth].sum()))
        said[query, label] += 1
        return Answer(request.row, problem.labels[label], by=person)
