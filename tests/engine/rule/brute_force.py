"""The planners' values by enumerating every history of answers, sharing no code or representation with them."""

import itertools
import math
from functools import cache

import numpy as np

SHORTFALL_WEIGHT = 1e6


class BruteForce:
    """A history is a tuple of (answerer, type, answer). Values are weighted by its chance."""

    def __init__(self, problem, requests, money=None, seconds=None):
        self.p, self.start = problem, (requests, math.inf if money is None else money, seconds or math.inf)
        self.types, self.labels = range(len(problem.types)), range(len(problem.labels))
        self.cases = [int((problem.type_of_row == t).sum()) for t in self.types]
        self.queries = [
            (who, t)
            for who, answerer in enumerate(problem.answerers)
            for t in self.types
            if answerer.available and (self.cases[t] or t in problem.examples)
        ]
        self.masses, self.act, self.best, self.on_type = map(cache, (self.masses, self.act, self.best, self.on_type))

    def hard_answer(self, who, truth, hardness, pick):
        row = self.p.answerers[who].likelihood[truth]
        if hardness < row[truth]:
            return truth
        wrong = [label for label in self.labels if label != truth]
        return next(a for i, a in enumerate(wrong) if pick < sum(row[wrong[: i + 1]]) / sum(row[wrong]))

    def on_type(self, answers, truth):
        """The chance of these labelled answers about one type, with the two shared draws laid out as a grid."""
        apart = math.prod(self.p.answerers[who].likelihood[truth, a] for who, a in answers)
        rows = [answerer.likelihood[truth] for answerer in self.p.answerers]
        wrong = [np.delete(row, truth) for row in rows if row[truth] < 1]
        hardness = sorted({0, 1, *(row[truth] for row in rows)})
        picks = sorted({0, 1, *(round(edge, 12) for row in wrong for edge in row.cumsum() / row.sum())})
        together = sum(
            (b - a) * (d - c)
            for (a, b), (c, d) in itertools.product(itertools.pairwise(hardness), itertools.pairwise(picks))
            if all(self.hard_answer(who, truth, (a + b) / 2, (c + d) / 2) == said for who, said in answers)
        )
        return self.p.shared_error * together + (1 - self.p.shared_error) * apart

    def masses(self, history):
        p, masses = self.p, self.p.prior.copy()
        for who, t, a in history:
            unable = p.answerers[who].cannot_tell[t]
            masses *= unable if a is None else 1 - unable
            if p.transitions and a is not None:
                masses *= p.answerers[who].likelihood[p.table[:, t], a]
            if t in p.transitions:
                matrix = np.zeros((len(masses), len(masses)))
                matrix[p.transitions[t].origins, p.transitions[t].ends] = p.transitions[t].chances
                masses = masses @ matrix
        for t in () if p.transitions else self.types:
            answers = tuple((who, a) for who, asked, a in history if asked == t and a is not None)
            masses *= [self.on_type(answers, truth) for truth in p.table[:, t]]
        return masses

    def act(self, history=()):
        """(score, total)"""
        p, masses, loss = self.p, self.masses(history), 0
        for t in self.types:
            gone = sum(asked == t for _, asked, _ in history) if t in p.consumed and self.cases[t] else 0
            loss += (p.receiving[t] - gone) * (masses @ p.loss[t][p.table[:, t]]).min()
        is_short = p.required_loss is not None and loss > p.required_loss * masses.sum() + 1e-12
        return loss * (SHORTFALL_WEIGHT if is_short else 1), loss

    def rounds(self, history, left, most):
        p, asked = self.p, [(who, t) for who, t, _ in history]
        closed = [
            (who, t) for who, t, _ in history if history.count((who, t, None)) >= (3 if p.shared_error < 1 else 1)
        ]
        for size in range(1, min(most, left[0]) + 1):
            for members in itertools.combinations_with_replacement(self.queries, size):
                everything, types = [*asked, *members], [t for _, t in (*asked, *members)]
                repeats = len(set(everything)) < len(everything) and p.shared_error == 1 and not p.transitions
                too_many = any(types.count(t) > self.cases[t] > 0 for t in p.consumed)
                moves_in_company = size > 1 and any(t in p.transitions for _, t in members)
                charge, delay = self.terms(history, members)
                fits = charge <= left[1] and delay <= left[2] and not set(members) & set(closed)
                if fits and not (repeats or too_many or moves_in_company):
                    yield members

    def terms(self, history, members):
        p = self.p
        preparation = float(p.preparation_each_round) + (0 if history else float(p.preparation_once))
        charge = preparation + sum(p.answerers[who].charges[t] for who, t in members) / 1e6
        return charge, max(p.answerers[who].delay for who, _ in members)

    def ask(self, members, then, history=(), left=None):
        """(score, total) of a round, going on with `then` after each way of answering it."""
        (charge, delay), left = self.terms(history, members), left or self.start
        value = np.full(2, self.masses(history).sum() * (charge + self.p.waiting_price * delay))
        for answers in itertools.product([*self.labels, None], repeat=len(members)):
            after = (*history, *((who, t, a) for (who, t), a in zip(members, answers, strict=True)))
            after = after if self.p.transitions else tuple(sorted(after, key=str))
            if self.masses(after).any():
                value += then(after, (left[0] - len(members), left[1] - charge, left[2] - delay))
        return tuple(value)

    def best(self, history=(), left=None):
        left = left or self.start
        if self.act(history)[1] <= self.masses(history).sum() * self.p.adequate_loss:
            return self.act(history)
        return min([self.act(history), *(self.ask(m, self.best, history, left) for m in self.rounds(history, left, 9))])

    def one_step(self, history=(), left=None):
        """Repeated one-step choice."""
        left, chosen, least = left or self.start, None, self.act(history)[0]
        for members in self.rounds(history, left, 1):
            if (score := self.ask(members, self.stop, history, left)[0]) < least * (1 - 1e-10):
                chosen, least = members, score
        return self.ask(chosen, self.one_step, history, left) if chosen else self.act(history)

    def stop(self, history, _left):
        return self.act(history)

    def numbered(self, members):
        return tuple(who * len(self.types) + t for who, t in members)

    def first_rounds(self, then, most):
        """The total of each first round of up to `most` queries, and of stopping."""
        rounds = self.rounds((), self.start, most)
        return {(): self.act()[1]} | {self.numbered(members): self.ask(members, then)[1] for members in rounds}
