"""The ways of choosing which cases to ask about."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import numpy as np

from app.engine.arrays import Flags, Floats, Ints
from app.engine.rule.exploration import CONFIDENT
from app.engine.rule.fitted.cases import Sample
from app.engine.rule.fitted.duplicates import Grouping
from app.engine.rule.fitted.losses import weigh_rivals
from app.engine.rule.fitted.problem import FittedProblem
from app.engine.rule.fitted.standing import Standing

SHORTLIST = 300
MOST_SPOKEN_FOR = 100


@dataclass(frozen=True, eq=False)
class Choice:
    """What there is to choose from."""

    problem: FittedProblem
    standing: Standing
    closed: frozenset[int]  # the representatives of the rows that have been answered or are out
    pending_rows: frozenset[int]
    spoken_for: Sequence[int]  # rows whose answers the fit has not had, and whose like is not wanted as well
    prices: Floats  # [type], infinite where it cannot be asked
    rng: np.random.Generator

    @property
    def grouping(self) -> Grouping:
        return self.standing.evidence.grouping

    def filter_affordable(self, rows: Ints) -> Ints:
        """Return the `rows` whose type has a finite price."""
        return rows[np.isfinite(self.prices)[self.problem.type_of_row[rows]]]

    def exclude_rows(self, rows: Ints) -> Choice:
        """Return the choice that remains once `rows` are pending."""
        closed = self.closed.union(self.grouping.representatives[rows].tolist())
        return replace(self, closed=closed, spoken_for=[*self.spoken_for, *rows.tolist()])

    def list_unanswered(self, count: int) -> tuple[Ints, Ints, Floats]:
        """Return the rows, types and raw probabilities of a random part of the rows that can get a first answer."""
        view, is_open = self.in_view(count)
        rows, types = view.rows[is_open], view.types[is_open]
        probabilities = self.standing.fit.chances(view)[is_open] if len(rows) else self.standing.fit.held_out[:0]
        if not self.problem.free_labels_may_err:
            return rows, types, probabilities
        taught = self.standing.evidence.taught
        is_recheckable = (
            (taught.rows >= 0) & ~np.isin(taught.rows, self._closed) & np.isfinite(self.prices)[taught.types]
        )
        # Thin the free labels to the share of the unlabelled rows that is in view.
        in_view_share = (len(rows) + 1) / (len(self.grouping.unlabelled_rows) + 1)
        kept_count = max(count, round(in_view_share * len(self.problem.survey.labelled)), SHORTLIST * (not len(rows)))
        indices = self.rng.permutation(np.flatnonzero(is_recheckable))[:kept_count]
        return (
            np.concatenate([rows, taught.rows[indices]]),
            np.concatenate([types, taught.types[indices]]),
            np.concatenate([probabilities, self.standing.fit.held_out[indices]]),
        )

    def first_open(self, count: int) -> Ints:
        """In the pool's random order."""
        rows = self.grouping.unlabelled_rows
        if not np.isfinite(self.prices).all():
            rows = self.filter_affordable(rows)
        rows = rows[: len(self.closed) + count]
        return np.fromiter(islice((row for row in rows.tolist() if row not in self.closed), count), dtype=int)

    def in_view(self, count: int) -> tuple[Sample, Flags]:
        """Some cases, at least `count` of them open if so many are left, and which are open."""
        survey = self.problem.survey
        view = survey.view(len(self.closed))
        is_open = self.grouping.is_unlabelled[view.rows] & np.isfinite(self.prices)[view.types]
        is_open &= ~np.isin(view.rows, self._closed)
        if is_open.sum() >= count + SHORTLIST or len(view) == len(survey.known):
            return view, is_open
        view = survey.read(self.first_open(count + 2 * SHORTLIST))
        return view, np.ones(len(view), dtype=bool)

    @cached_property
    def bargain(self) -> Floats:
        """[type] -> the inverse of its price, as a share of the cheapest's. Free cases come first."""
        return np.asarray((self.prices.min() + 1e-9) / (self.prices + 1e-9))

    @cached_property
    def _closed(self) -> Ints:
        return np.fromiter(self.closed, dtype=int)


Chooser = Callable[[Choice, int], Ints]


def by_loss_saved(choice: Choice, count: int) -> Ints:
    """Each is chosen as if those before it had been answered, so none is redundant."""
    view, is_open = choice.in_view(count)
    guide = np.where(is_open, choice.standing.fit.shortlist(view, choice.rng) * choice.bargain[view.types], -1)
    listed = view[np.argsort(-guide, kind="stable")[: min(is_open.sum(), count + SHORTLIST)]]
    if not len(listed):
        return listed.rows
    worth, chosen = Worth(choice, listed), list[int]()
    while len(chosen) < min(count, len(listed)):
        worth.suppose_answered(chosen[-1:])
        values = worth.for_price()
        values[chosen] = -1
        chosen.append(int(values.argmax()))
    choice.problem.survey.keep(listed[np.array(chosen)])
    return listed.rows[chosen]


def by_uncertainty(choice: Choice, count: int) -> Ints:
    view, is_open = choice.in_view(count)
    closeness = weigh_rivals(choice.standing.fit.chances(view), view.types, choice.problem.loss)[0]
    return view.rows[is_open][np.argsort(-closeness[is_open], kind="stable")[:count]]


def at_random(choice: Choice, count: int) -> Ints:
    return choice.first_open(count)


def find_probe(choice: Choice) -> tuple[int, float] | None:
    """A random case of which the model is confident, and how confident."""
    view, is_open = choice.in_view(1)
    confidence = choice.standing.fit.chances(view).max(axis=1)
    if not len(sure := np.flatnonzero(is_open & (confidence >= CONFIDENT))):
        return None
    place = choice.rng.choice(sure)
    return int(view.rows[place]), float(confidence[place])


class Worth:
    """Of an answer about each of some cases, once those that are spoken for have been answered."""

    def __init__(self, choice: Choice, sample: Sample) -> None:
        others = choice.problem.survey.look_up(np.array(choice.spoken_for[-MOST_SPOKEN_FOR:], dtype=int))
        self._leverages, factors = choice.standing.fit.leverage(sample + others)
        self._factors = factors[: len(sample)] * choice.bargain[sample.types]
        self.suppose_answered(range(len(sample), len(factors)))

    def suppose_answered(self, places: Sequence[int]) -> None:
        self._leverages = [leverage.after(np.array(places, dtype=int)) for leverage in self._leverages]

    def for_price(self) -> Floats:
        gains = np.sum([leverage.gains() for leverage in self._leverages], axis=0)
        return np.asarray(gains[: len(self._factors)] * self._factors)
