"""What an audit takes."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from app.engine.audit.fixed import MOST_DRAWS
from app.services.families import MOST_LABELS
from app.services.fields import Id, Key, Label, Name, RowNumber
from app.services.purposes.base import HoldSeconds, Requests, SessionSpec, TypedPriceSpec
from app.services.purposes.rule_settings import ErrorLoss

DEFAULT_HALF_WIDTH, LEAST_HALF_WIDTH = 0.05, 0.001

Accuracy = Annotated[float, Field(gt=0, lt=1)]


class AuditSessionSpec(SessionSpec):
    """With a `rule_id`, omitted settings are those of the rule's session, whose concealed columns stay concealed."""

    purpose: Literal["audit"]
    strategy: Name = "sequential"
    rule_id: Id | None = None
    prediction_column: Key | None = None
    confidence_column: Key | None = None
    labels: Annotated[list[Label], Field(min_length=2, max_length=MOST_LABELS)] | None = None
    error_loss: ErrorLoss | None = None
    excluded_rows: list[RowNumber] = []
    exclude_recurring: bool = True
    """Whether to set aside the rows that repeat a case from which the rule learned."""
    revealing_columns: list[Key] | None = None
    """Columns that reveal the prediction, to be added to `desk.omitted_columns`. Detected if it is null."""

    level: Annotated[float, Field(ge=0.5, le=0.9999)] = 0.95
    together: bool = False
    half_width: Annotated[float, Field(ge=LEAST_HALF_WIDTH, lt=0.5)] | None = None
    required_accuracy: Accuracy | None = None
    expected_accuracy: Accuracy | None = None
    sample_size: Annotated[int, Field(ge=1, le=MOST_DRAWS)] | None = None

    price: TypedPriceSpec | None = None
    max_requests: Requests | None = None
    hold_seconds: HoldSeconds = 1800

    @property
    def wanted_half_width(self) -> float | None:
        """The default applies only where nothing else says when to stop."""
        has_end = self.sample_size if self.strategy == "fixed" else self.required_accuracy
        return self.half_width or (None if has_end else DEFAULT_HALF_WIDTH)

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        is_column = self.prediction_column is not None
        for is_wrong, cause in [
            (is_column == bool(self.rule_id), "Say what to audit: a `prediction_column` or a `rule_id`, and not both"),
            (self.desk.show_prediction, "An audit is blind, so it takes no `show_prediction`"),
            (is_column and not self.labels, "An audit of a column needs `labels`: every label that may be true"),
            (
                self.rule_id and self.confidence_column,
                "A rule has its own confidences, so leave out `confidence_column`",
            ),
            (is_column and self.price and self.price.by_type, "A column has no types, so it takes no `price.by_type`"),
            (is_column and self.confidence_column == self.prediction_column, "The two columns must differ"),
            (
                self.sample_size and self.strategy != "fixed",
                "`sample_size` is for the `fixed` strategy. To limit a sequential audit, give `max_requests`",
            ),
        ]:
            if is_wrong:
                raise ValueError(cause)
        return self
