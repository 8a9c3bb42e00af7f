"""Audits."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from app.engine.audit.breakdown import break_down
from app.engine.audit.forecast import forecast
from app.engine.audit.population import NO_PREDICTION, SET_ASIDE, Population
from app.engine.audit.problem import AuditProblem, Interval
from app.engine.audit.record import DECLINED, OUT, Record, read_record
from app.engine.audit.strategies import STRATEGIES, measure
from app.engine.seam import Answer, Decision, Prospect, Request, Situation
from app.services.purposes.audit_settings import AuditSessionSpec
from app.services.purposes.base import Given, Outcome, TypedPriceSpec, choose_strategy, hidden_columns
from app.services.purposes.names import Names, check_label
from app.tables.columns import Table

OWN_COLUMNS = "askwise_"  # as a download of predictions names them
ANSWERS_TO_A_FORECAST = 16  # one takes several times as long as a draw


@dataclass(frozen=True, eq=False)
class Subject:
    """What is audited. It is stored whole at the start, so that nothing later can move the predictions."""

    population: Population
    types: tuple[str, ...]

    def write(self) -> bytes:
        arrays = {field.name: getattr(self.population, field.name) for field in fields(Population)}
        np.savez_compressed(file := io.BytesIO(), type_names=np.array(self.types, dtype=str), **arrays)
        return file.getvalue()

    @classmethod
    def read(cls, stored: bytes) -> Subject:
        with np.load(io.BytesIO(stored)) as arrays:
            population = Population(**{field.name: arrays[field.name] for field in fields(Population)})
            return cls(population, tuple(arrays["type_names"].tolist()))


def find_audit_hidden_columns(table: Table, spec: AuditSessionSpec) -> frozenset[str]:
    """Return the hidden columns, with the audited ones and those that a download of predictions adds."""
    audited_names = (spec.prediction_column, spec.confidence_column)
    prediction_names = {name for name in table.cells.columns if name in audited_names or name.startswith(OWN_COLUMNS)}
    return hidden_columns(table, spec) | prediction_names


class AuditPurpose:
    deadline, fans_out = None, False

    def __init__(self, spec: AuditSessionSpec, table: Table, subject: Subject) -> None:
        self.spec, self.table, self.subject = spec, table, subject
        self.strategy = choose_strategy(STRATEGIES, spec.strategy)
        self.wanted, self._labels = {"labels": spec.labels}, Names("label", spec.labels or ())
        self.hidden = find_audit_hidden_columns(table, spec)
        price = spec.price or TypedPriceSpec()
        Names("type", subject.types).find_all(price.by_type, "price.by_type")
        self.problem = AuditProblem(
            subject.population,
            tuple(self._labels.names),
            level=spec.level,
            half_width=spec.half_width,
            required=spec.required_accuracy,
            expected=spec.expected_accuracy,
            together=spec.together,
            sample_size=spec.sample_size,
            prices=tuple(price.by_type.get(type_, price.default) for type_ in subject.types),
        )
        self.size = int(table.cells.estimated_size()) + 16 * table.cells.height + subject.population.loss.nbytes + 2**20

    def may_take(self, user_id: int, request: Request, answers: Sequence[Answer]) -> bool:
        return True

    def check(self, given: Given) -> None:
        check_label(self._labels, given, "an audit")

    def is_whole(self, given: Given) -> bool:
        return True

    def conclude(self, situation: Situation[AuditProblem]) -> Outcome:
        problem, record = self.problem, read_record(situation)
        accuracy = measure(record)
        is_done = accuracy is not None and (problem.sample_size or problem.is_settled(accuracy))
        result = {
            **dict(zip(("accuracy", "low", "high"), accuracy or (None,) * 3, strict=True)),
            "verdict": problem.judge(accuracy),
            **(self._break_down(record, accuracy) if accuracy else {"mean_loss": None, "by_label": None}),
            **self.spec.model_dump(include={"level", "together", "half_width", "required_accuracy", "sample_size"}),
            "audited": self.spec.model_dump(include={"rule_id", "prediction_column", "confidence_column"}),
            "revealing_columns": [
                name for name in self.spec.revealing_columns or () if name in self.spec.desk.omitted_columns
            ],
            "population": {
                "size": problem.population.size,
                "set_aside": int((problem.population.predicted == SET_ASIDE).sum()),
                "no_prediction": int((problem.population.predicted == NO_PREDICTION).sum()),
                "strata": len(problem.population.sizes),
            },
            "draws": record.draws,
            "observed": len(record.rows) - record.draws,
            "out": int((record.labels == OUT).sum()),
            "declined_rows": record.rows[record.labels == DECLINED].tolist(),
            "forecast": None if is_done else self._forecast(record),
        }
        return Outcome(result)

    def foresee(self, situation: Situation[AuditProblem], decision: Decision) -> Prospect:
        if sum(answer.bought for answer in situation.answers) % ANSWERS_TO_A_FORECAST:
            return Prospect()
        record = read_record(situation)
        return Prospect(spend=max(0, forecast(record).answers - record.heard) * self.problem.mean_price)

    def think_ahead(self, situation: Situation[AuditProblem], by: int) -> Iterator[None]:
        return iter(())

    def _break_down(self, record: Record, accuracy: Interval) -> dict[str, Any]:
        found, counts = break_down(record, accuracy), self.problem.population.of_label.tolist()
        each = zip(self.problem.labels, counts, found.precision, found.recall, strict=True)
        by_label = {
            label: {"predicted": count, "precision": _show(precision), "recall": _show(recall)}
            for label, count, precision, recall in each
        }
        return {"mean_loss": _show(found.loss), "by_label": by_label}

    def _forecast(self, record: Record) -> dict[str, Any]:
        names, counts = ("low", "estimate", "high"), forecast(record)
        costs = (round(count * self.problem.mean_price, 6) for count in counts)
        return {"answers": dict(zip(names, counts, strict=True)), "cost": dict(zip(names, costs, strict=True))}


def _show(interval: Interval | None) -> dict[str, float | None] | None:
    return interval._asdict() if interval else None
