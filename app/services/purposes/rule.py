"""What a rule session does whatever its family."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from statistics import fmean
from typing import Any

import polars as pl

from app.engine.anticipating import Anticipating
from app.engine.arrays import Floats, Ints
from app.engine.rule.endings import describe_basis
from app.engine.rule.fitted.repeats import OVERLAP
from app.engine.rule.premises import Premises
from app.engine.seam import Answer, Decision, Prospect, Request, Situation
from app.errors import Conflict
from app.portable.inputs import Embed, Types
from app.portable.rule import Predicted, Rule
from app.services.backend import Backend
from app.services.pools import load_table
from app.services.purposes.base import Given, Outcome, hidden_columns
from app.services.purposes.names import Names, check_label
from app.services.purposes.rule_settings import RuleSessionSpec
from app.tables.matching import conform
from app.tables.records import sheet_from_rows
from app.tables.sheet import Cell

ARRIVAL = "the arrival"


class RulePurpose(ABC):
    kind: str  # of its family
    problem: Premises
    strategy: Anticipating[Any]
    types: Types
    size: int
    fans_out = False
    columns_read: Sequence[str] = ()  # besides the type

    def __init__(
        self, backend: Backend, spec: RuleSessionSpec, labels: Sequence[str], user_ids: Mapping[str, int]
    ) -> None:
        self.spec, self.table, self.deadline = spec, load_table(backend, spec.pool_id), spec.deadline
        self.receiving = load_table(backend, spec.receiving.pool_id) if spec.receiving.pool_id else self.table
        self.hidden = hidden_columns(self.table, spec)
        self.wanted, self._labels = {"labels": labels}, Names("label", labels)
        self.people = {name: {user_ids[person] for person in one.people} for name, one in spec.answerers.items()}
        self._specialists = {user_ids[person] for person in spec.specialists}

    def check(self, given: Given) -> None:
        check_label(self._labels, given, "a rule session")

    def is_whole(self, given: Given) -> bool:
        return True

    def foresee(self, situation: Situation[Any], decision: Decision) -> Prospect:
        return decision.prospect

    def think_ahead(self, situation: Situation[Any], by: int) -> Iterator[None]:
        """With a deadline or a stream, or with others at work, the next situation cannot be foreseen."""
        if not self.problem.stream and (chances := self._expect_answer(situation)) is not None:
            yield
            if len(situation.pending) == 1 and not self.deadline:
                yield from self.strategy.guess(situation, by, self.problem.labels, chances)

    def may_take(self, user_id: int, request: Request, answers: Sequence[Answer]) -> bool:
        """A second opinion goes to someone who has not given one, while any of the named people has not."""
        people = self.people.get(request.answerer or "")
        if people and user_id not in people:
            return False
        heard = self._find_heard(request, answers)
        return user_id not in heard or (request.phase != OVERLAP and (people or self._specialists) <= heard)

    def admit(self, case: Mapping[str, Cell]) -> str:
        """The type of a case from a stream. Refuses one that cannot be read."""
        table = conform(sheet_from_rows([case]), ())
        return self.types.names[int(self.types.read(table, ARRIVAL)[0])]

    def guess(self, answers: Sequence[Answer], case: Mapping[str, Cell], embedding_model: str | None) -> str | None:
        """The rule's label for a case, if there is a rule and it gives one."""
        with suppress(Conflict):
            (label,) = self.require_rule(answers).predict([case], embedding_model, with_chances=False).labels
            return label if label in self.problem.labels else None
        return None

    def can_predict(self, answers: Sequence[Answer]) -> bool:
        """Return False if the family needs a labelled example and has none."""
        return True

    def require_rule(self, answers: Sequence[Answer]) -> Rule:
        """Return the rule for users. Raises `Conflict` unless `can_predict`, since it would give an arbitrary label."""
        if not self.can_predict(answers):
            raise Conflict("The session has no labelled case yet, so it has no rule. Answer a query first.")
        return self.make_rule(answers)

    def get_free_labels(self) -> pl.Series:
        """Return each row's label from `label_column`, or null."""
        return pl.Series(dtype=pl.String).clear(self.table.cells.height)

    def estimate_rule_loss(self, situation: Situation[Any]) -> float | None:
        """Return the expected loss to store with a frozen copy of the rule."""
        return self.conclude(situation).expected_loss

    def predict_session_pool(
        self, answers: Sequence[Answer], rule: Rule, embed: Embed, *, with_probabilities: bool
    ) -> Predicted:
        """Apply `rule`, which was made from `answers`, to the session's pool."""
        return rule.apply(self.table, "the pool", embed, with_chances=with_probabilities)

    def describe_answering(self, answers: Sequence[Answer]) -> dict[str, Any]:
        """The part of the result that every family has."""
        basis = describe_basis(self.problem, answers)
        return {"kind": self.kind, "answerers": self.describe_answerers(answers), "basis": basis}

    def describe_answerers(self, answers: Sequence[Answer]) -> list[dict[str, Any]]:
        described = []
        for one in self.problem.answerers:
            delays = [answer.delay for answer in answers if answer.answerer == one.name and answer.delay is not None]
            if delays or one.name or one.available:
                facts = {"name": one.name, "kind": "model" if one.is_model else "people", "answers": len(delays)}
                observed = fmean(delays) if delays else None
                described.append(facts | {"assumed_delay_seconds": one.delay, "observed_delay_seconds": observed})
        return described

    def _read_types(self) -> tuple[Ints, Ints]:
        """Of the pool's cases, and of the receiving ones."""
        own = self.types.read(self.table, "the pool")
        return own, own if self.receiving is self.table else self.types.read(self.receiving, "the receiving pool")

    @abstractmethod
    def conclude(self, situation: Situation[Any]) -> Outcome: ...
    @abstractmethod
    def make_rule(self, answers: Sequence[Answer]) -> Rule: ...
    @abstractmethod
    def _expect_answer(self, situation: Situation[Any]) -> Floats | None:
        """Each label's chance, for the first pending request. None if no guess is to be made."""

    @abstractmethod
    def _find_heard(self, request: Request, answers: Sequence[Answer]) -> set[int | None]:
        """The people who have answered the same question."""
