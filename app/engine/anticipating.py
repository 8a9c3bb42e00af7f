"""Deciding ahead of an answer, for the labels that it is likeliest to have."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from app.engine.arrays import Floats
from app.engine.play import as_bought
from app.engine.seam import Answer, Ask, Decision, Situation, Strategy

FEWEST_GUESSES, MOST_GUESSES, ENOUGH = 3, 12, 0.99


class Anticipating[ProblemT]:
    """The same decisions as its strategy's, and some of them sooner."""

    def __init__(self, strategy: Strategy[ProblemT]) -> None:
        self._strategy = strategy
        self._ready: deque[tuple[Situation[ProblemT], Ask]] = deque(maxlen=MOST_GUESSES)

    def __call__(self, situation: Situation[ProblemT]) -> Decision:
        if situation.answers and (ready := tuple(self._ready)):
            *earlier, last = situation.answers
            wanted = replace(situation, answers=(*earlier, replace(last, id=None, delay=None)))
            if found := next((ask for imagined, ask in ready if imagined == wanted), None):
                return found
        return self._strategy(situation)

    def guess(self, situation: Situation[ProblemT], by: int, labels: Sequence[str], chances: Floats) -> Iterator[None]:
        """For a situation with one pending request. It yields after each decision, so the caller may leave off."""
        order = np.argsort(-chances, kind="stable")
        count = np.clip(np.searchsorted(chances[order].cumsum(), ENOUGH) + 1, FEWEST_GUESSES, MOST_GUESSES)
        for place in order[:count]:
            imagined = imagine(situation, Answer(0, labels[place], by=by))
            # A stop may name answers by their ids, which an imagined one lacks.
            if isinstance(decision := self._strategy(imagined), Ask):
                self._ready.append((imagined, decision))
            yield


def imagine[ProblemT](situation: Situation[ProblemT], said: Answer) -> Situation[ProblemT]:
    """As it would be if that were the answer to the first pending request."""
    first, *rest = situation.pending
    return replace(situation, answers=(*situation.answers, as_bought(said, first)), pending=tuple(rest))
