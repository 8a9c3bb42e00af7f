"""What a rule session takes."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from decimal import Decimal
from typing import Annotated, Any, Literal, Self

from pydantic import AwareDatetime, Discriminator, Field, StringConstraints, Tag, model_validator

from app.errors import Invalid
from app.services.fields import Id, Key, Label, Name, Price, Spec, Weight
from app.services.purposes.base import HoldSeconds, Requests, SessionSpec, TypedPriceSpec
from app.wording import listed

MOST_ANSWERERS = 100
MOST_ARRIVALS = 10**9
MOST_NESTING = 5


def _shape(given: object) -> str:
    return "<table>" if isinstance(given, dict) else "<one>"


Chance = Annotated[Weight, Field(le=1)]
Doubt = Annotated[Weight, Field(lt=1)]
Delay = Annotated[Weight, Field(le=366 * 86400)]
Deadline = Annotated[AwareDatetime, Field(gt=datetime(2000, 1, 1, tzinfo=UTC), lt=datetime(3000, 1, 1, tzinfo=UTC))]
Matrix = dict[Name, dict[Name, Weight]]
ErrorLoss = Annotated[Annotated[Weight, Tag("<one>")] | Annotated[Matrix, Tag("<table>")], Discriminator(_shape)]
CannotTell = Annotated[
    Annotated[Doubt, Tag("<one>")] | Annotated[dict[Name, Doubt], Tag("<table>")], Discriminator(_shape)
]
ExistingRule = Annotated[
    Annotated[Label, Tag("<one>")] | Annotated[dict[Name, Label], Tag("<table>")], Discriminator(_shape)
]
Example = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=20_000)]


class RulePriceSpec(TypedPriceSpec):
    preparation: Price = Decimal(0)
    preparation_per_round: Price = Decimal(0)
    waiting_per_hour: Weight = 0


class AnswererPriceSpec(Spec):
    default: Price | None = None
    by_type: dict[Name, Price] = Field(default_factory=dict)


class AnswererSpec(Spec):
    """What it leaves out is as the session says."""

    kind: Literal["people", "model"] = "people"
    people: Annotated[list[Name], Field(max_length=1000)] = []
    price: AnswererPriceSpec = AnswererPriceSpec()
    answer_error: Doubt | None = None
    confusion: Matrix | None = None
    cannot_tell: CannotTell | None = None
    delay_seconds: Delay | None = None
    available: bool = True

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        if self.kind == "model" and not self.people:
            raise ValueError("a model needs `people`: the account whose token answers for it")
        if self.answer_error is not None and self.confusion is not None:
            raise ValueError("give `answer_error` or `confusion`, not both")
        return self


class ReceivingSpec(Spec):
    pool_id: Id | None = None
    counts: dict[Name, Weight] | None = None
    total: Weight | None = None

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if self.pool_id and self.counts is not None:
            raise ValueError("give `pool_id` or `counts`, not both")
        return self


class StreamSpec(Spec):
    arrivals: Annotated[int, Field(ge=0, le=MOST_ARRIVALS)]
    proportions: dict[Name, Weight] | None = None


class RuleSessionSpec(SessionSpec):
    purpose: Literal["rule"]
    strategy: Name = "conditional"
    family_id: Id
    type_column: Key | None = None
    label_column: Key | None = None
    label_error: Doubt | None = None
    added_labels: Annotated[list[Label], Field(max_length=100)] = []
    max_requests: Requests | None = None
    hold_seconds: HoldSeconds | None = None

    receiving: ReceivingSpec = ReceivingSpec()
    error_loss: ErrorLoss = 1.0
    error_loss_by_type: dict[Name, ErrorLoss] = {}
    predictions: list[Label] | None = None
    referral_loss: Weight | None = None

    price: RulePriceSpec = RulePriceSpec()
    delay_seconds: Delay = 0
    deadline: Deadline | None = None

    answer_error: Doubt = 0
    confusion: Matrix | None = None
    cannot_tell: CannotTell = 0.0
    repeat_answers: Literal["same", "independent"] = "same"
    shared_error: Chance | None = None
    answerers: Annotated[dict[Name, AnswererSpec], Field(max_length=MOST_ANSWERERS)] = {}
    overlap: Annotated[Weight, Field(le=0.5)] = 0
    examples: dict[Name, Example] = {}
    consumes: list[Label] = []
    moves: dict[Name, dict[Name, dict[Name, Chance]]] = {}
    stream: StreamSpec | None = None

    exploration: Chance = 0
    surprise_level: Doubt = 0.001
    existing_rule: ExistingRule | None = None
    adequate_loss: Weight = 0
    required_loss: Weight | None = None
    planning_seconds: Annotated[float, Field(gt=0, le=60)] = 0.05
    planning_price: Weight = 0

    @property
    def hold(self) -> float:
        """By default, a query must not expire while its answer is still expected."""
        delays = [self.delay_seconds, *(answerer.delay_seconds or 0 for answerer in self.answerers.values())]
        return self.hold_seconds or max(1800, 3 * max(delays))

    @property
    def receives_pool(self) -> bool:
        return not any(value is not None for _, value in self.receiving)

    def refuse_any(self, names: Sequence[str], family: str) -> None:
        if given := [f"`{name}`" for name in names if getattr(self, name) != getattr(DEFAULTS, name)]:
            raise Invalid(f"A session on {family} takes no {listed(given, joiner='or')}.")

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        for is_wrong, cause in [
            (self.answer_error and self.confusion, "Give `answer_error` or `confusion`, not both"),
            (
                self.shared_error and self.repeat_answers == "independent",
                "Independent answers share no errors. Leave out `repeat_answers` or `shared_error`",
            ),
            (
                self.required_loss is not None and self.required_loss < self.adequate_loss,
                "`adequate_loss` is above `required_loss`, so the session would stop short of what is required",
            ),
            (
                self.exploration and self.max_requests is None and self.budget_id is None,
                "`exploration` is a share of the limits, so it needs a budget or `max_requests`",
            ),
            (self.stream and self.overlap, "A stream's cases are asked about once, so it takes no `overlap`"),
            (self.predictions == [] and self.referral_loss is None, "`predictions` permits nothing"),
            (self.stream and self.strategy != "conditional", "A stream is planned by the `conditional` strategy only"),
            (
                self.stream and (self.examples or self.consumes),
                "A stream asks only about cases as they arrive, so it takes no `examples` or `consumes`",
            ),
        ]:
            if is_wrong:
                raise ValueError(cause)
        return self


# For a form that starts a session, which has no pool or family to check against yet.
DEFAULTS = RuleSessionSpec(name="new", purpose="rule", pool_id=1, family_id=1)


def merge(stored: Any, change: Any, *, keep_nulls: bool = False, depth: int = MOST_NESTING) -> Any:
    """As RFC 7396: objects merge, null removes, and anything else replaces."""
    if not isinstance(change, Mapping) or not depth:
        return change
    merged = dict(stored) if isinstance(stored, dict) else {}
    for key, value in change.items():
        merged[key] = merge(merged.get(key), value, keep_nulls=keep_nulls, depth=depth - 1)
    return {key: value for key, value in merged.items() if keep_nulls or value is not None}
