"""What every rule session assumes, whatever its family: who answers, at what price, and what an error costs."""

import math
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

import numpy as np

from app.engine.arrays import Floats, Ints
from app.engine.rule.options import TIE
from app.engine.seam import NO_ROW, Answer, Request

# Under noise the expected loss never reaches zero. Below this share of the worst loss it counts as none.
NEGLIGIBLE = 1e-15


@dataclass(frozen=True, eq=False)
class Answerer:
    name: str | None
    likelihood: Floats  # [true label, answer], given that it can tell
    charges: Ints  # [type], millionths
    cannot_tell: Floats  # [type], a chance
    delay: float = 0.0  # seconds
    is_model: bool = False
    available: bool = True

    @cached_property
    def error_free(self) -> bool:
        return bool(np.array_equal(self.likelihood, np.eye(len(self.likelihood))))

    @cached_property
    def accuracy(self) -> float:
        return float(self.likelihood.diagonal().mean())


@dataclass(frozen=True, eq=False)
class Stream:
    arrivals: int  # expected in all
    shares: Floats  # [type], summing to 1


@dataclass(frozen=True, eq=False, kw_only=True)
class Premises:
    """A *query* is a type put to an answerer, and is numbered answerer × types + type."""

    types: tuple[str, ...]
    labels: tuple[str, ...]
    type_of_row: Ints  # the pool
    receiving: Floats  # [type] -> how many cases the rule will be used on
    predictions: tuple[str, ...]  # those permitted
    loss: Floats  # [type, true label, prediction]
    answerers: tuple[Answerer, ...]  # the first has no name, and also stands behind observations
    shared_error: float = 1.0  # the share of types on which all answers err together
    preparation_once: Decimal = Decimal(0)
    preparation_each_round: Decimal = Decimal(0)
    waiting_price: float = 0.0  # for each second
    stream: Stream | None = None
    exploration: float = 0.0
    adequate_loss: float = 0.0
    required_loss: float | None = None

    @cached_property
    def worst_loss(self) -> Floats:
        """[type], over its receiving cases."""
        return np.asarray(self.loss.max(axis=(1, 2)) * self.receiving)

    @cached_property
    def cases(self) -> Ints:
        return np.bincount(self.type_of_row, minlength=len(self.types))

    @cached_property
    def error_free(self) -> bool:
        return all(answerer.error_free for answerer in self.answerers)

    @cached_property
    def required(self) -> float:
        return math.inf if self.required_loss is None else self.level(self.required_loss)

    @cached_property
    def label_of_prediction(self) -> Ints:
        """[prediction] -> its label, or -1 for a referral to a person."""
        return map_predictions_to_labels(self.predictions, self.labels)

    def get_answerer(self, name: str | None) -> Answerer:
        return next(answerer for answerer in self.answerers if answerer.name == name)

    def level(self, loss: float) -> float:
        """The most that counts as being at or below a stated loss."""
        return max(loss * TIE, NEGLIGIBLE * float(self.worst_loss.sum()))

    def type_of(self, query: int) -> int:
        return query % len(self.types)

    def answerer_of(self, query: int) -> Answerer:
        return self.answerers[query // len(self.types)]

    def number_query(self, answerer: int, type_: int) -> int:
        return answerer * len(self.types) + int(type_)

    def query_of(self, case: Request | Answer) -> int:
        type_ = self.types.index(str(case.type)) if case.row == NO_ROW else int(self.type_of_row[case.row])
        return self.number_query([answerer.name for answerer in self.answerers].index(case.answerer), type_)

    def name_query(self, query: int) -> str:
        type_, answerer = self.types[self.type_of(query)], self.answerer_of(query).name
        return f"{type_} ({answerer})" if answerer else type_


def map_predictions_to_labels(predictions: tuple[str, ...], labels: tuple[str, ...]) -> Ints:
    """Return the index in `labels` of each of `predictions`, or -1 for one that is not a label."""
    indices = {label: index for index, label in enumerate(labels)}
    return np.array([indices.get(prediction, -1) for prediction in predictions])


def even_noise(labels: int, error: float) -> Floats:
    """The likelihood of answers that are wrong with chance `error`, spread evenly over the other labels."""
    return np.where(np.eye(labels, dtype=bool), 1 - error, error / (labels - 1))
