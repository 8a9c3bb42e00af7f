"""From a rule session's settings, which go by names, to the premises that every family shares."""

from collections.abc import Mapping, Sequence
from decimal import Decimal

import numpy as np

from app.engine.arrays import Floats, Ints
from app.engine.rule.premises import Answerer, Premises, Stream, even_noise
from app.errors import Invalid, TooLarge
from app.money import to_millionths
from app.services.families import MOST_ENTRIES
from app.services.purposes.names import Names, read_losses
from app.services.purposes.rule_settings import AnswererSpec, RuleSessionSpec
from app.wording import figure, quoted

REFERRAL = "send to a person"
ROUNDING = 0.011  # how far from 1 a row of chances may sum, as when thirds are typed as 0.33


class PremisesBuilder:
    def __init__(self, spec: RuleSessionSpec, types: Sequence[str], labels: Sequence[str]) -> None:
        if max(1, len(spec.answerers)) * len(types) * len(labels) ** 2 > MOST_ENTRIES:
            raise TooLarge(f"Answerers × types × labels × labels is more than {MOST_ENTRIES:,}, which is the limit.")
        self.spec, self.types, self.labels = spec, Names("type", types), Names("label", labels)
        permitted = sorted(set(self.labels.find_all(spec.predictions or (), "predictions")))
        self._permitted = list(range(len(self.labels))) if spec.predictions is None else permitted
        self._referral = [] if spec.referral_loss is None else [spec.referral_loss]
        if self._referral and REFERRAL in labels:
            raise Invalid(f"The family has a label {quoted(REFERRAL)}, so `referral_loss` cannot add it.")
        names = [labels[label] for label in self._permitted] + [REFERRAL] * len(self._referral)
        self.predictions = Names("permitted prediction", names)

    def build(self, type_of_row: Ints, type_of_receiving: Ints) -> Premises:
        spec, receiving = self.spec, self._count_receiving(type_of_receiving)
        own = self._answerer(None, AnswererSpec(available=not spec.answerers))
        return Premises(
            types=tuple(self.types.names),
            labels=tuple(self.labels.names),
            type_of_row=type_of_row,
            receiving=receiving,
            predictions=tuple(self.predictions.names),
            loss=self._losses(),
            answerers=(own, *(self._answerer(name, one) for name, one in spec.answerers.items())),
            shared_error=float(spec.repeat_answers == "same") if spec.shared_error is None else spec.shared_error,
            preparation_once=spec.price.preparation,
            preparation_each_round=spec.price.preparation_per_round,
            waiting_price=spec.price.waiting_per_hour / 3600,
            stream=self._stream(receiving),
            exploration=spec.exploration,
            adequate_loss=spec.adequate_loss,
            required_loss=spec.required_loss,
        )

    def _count_receiving(self, type_of_case: Ints) -> Floats:
        receiving = self.spec.receiving
        counts = np.bincount(type_of_case, minlength=len(self.types)).astype(float)
        if receiving.counts is not None:
            counts = self.types.spread(receiving.counts, "receiving.counts")
        if not counts.any():
            raise Invalid("`receiving` has no cases, so no rule would be used on anything.")
        return counts if receiving.total is None else counts * (receiving.total / counts.sum())

    def _losses(self) -> Floats:
        usual, by_type = self._loss_matrix(self.spec.error_loss, "error_loss"), self.spec.error_loss_by_type
        losses = np.broadcast_to(usual, (len(self.types), *usual.shape))
        losses = losses.copy() if by_type else losses
        for name, own in by_type.items():
            losses[self.types.find(name, "error_loss_by_type")] = self._loss_matrix(own, f"error_loss_by_type.{name}")
        return losses

    def _loss_matrix(self, given: float | Mapping[str, Mapping[str, float]], setting: str) -> Floats:
        loss = read_losses(self.labels, given, setting, self._permitted)
        return np.hstack([loss, np.tile(self._referral, (len(loss), 1))])

    def _answerer(self, name: str | None, own: AnswererSpec) -> Answerer:
        spec, where = self.spec, f"answerers.{name}." if name else ""
        by_type: dict[str, Decimal] = (spec.price.by_type if own.price.default is None else {}) | own.price.by_type
        charges = np.full(len(self.types), to_millionths(_first(own.price.default, spec.price.default)))
        charges[self.types.find_all(by_type, f"{where}price.by_type")] = list(map(to_millionths, by_type.values()))
        unable = _first(own.cannot_tell, spec.cannot_tell)
        confusion = own.confusion or (spec.confusion if own.answer_error is None else None)
        return Answerer(
            name,
            self._confusion(confusion, f"{where}confusion")
            if confusion
            else even_noise(len(self.labels), _first(own.answer_error, spec.answer_error)),
            charges,
            self.types.spread(unable, f"{where}cannot_tell")
            if isinstance(unable, dict)
            else np.full(len(charges), float(unable)),
            delay=_first(own.delay_seconds, spec.delay_seconds),
            is_model=own.kind == "model",
            available=own.available,
        )

    def _confusion(self, rows: Mapping[str, Mapping[str, float]], setting: str) -> Floats:
        """A true label that is left out is always answered rightly."""
        likelihood = np.eye(len(self.labels))
        for true, row in rows.items():
            likelihood[self.labels.find(true, setting)] = as_chances(self.labels.spread(row, setting), true, setting)
        return likelihood

    def _stream(self, receiving: Floats) -> Stream | None:
        if (stream := self.spec.stream) is None:
            return None
        weights = receiving if stream.proportions is None else self.types.spread(stream.proportions, "proportions")
        if not weights.any():
            raise Invalid("The stream's `proportions` are all 0, so no case could arrive.")
        return Stream(stream.arrivals, weights / weights.sum())


def _first[ValueT](own: ValueT | None, usual: ValueT) -> ValueT:
    return usual if own is None else own


def as_chances(row: Floats, name: str, setting: str) -> Floats:
    if abs(row.sum() - 1) > ROUNDING:
        raise Invalid(f"In `{setting}`, the chances for {quoted(name)} add up to {figure(float(row.sum()))}, not 1.")
    return np.asarray(row / row.sum())
