"""The pieces that requests and replies are made of."""

import math
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    StrictBool,
    StrictInt,
    StringConstraints,
    TypeAdapter,
    ValidationError,
    WithJsonSchema,
)

from app.engine.seam import NO_ROW
from app.errors import Invalid
from app.money import PLACES, from_millionths, to_millionths
from app.tables.sheet import MOST_CELL_LENGTH, as_text, whole_if_possible

MOST_PRICE = 10**9


class Spec(BaseModel):
    """Input. Unknown fields are refused, so that a misspelt limit is not silently ignored."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True)


class View(BaseModel):
    model_config = ConfigDict(from_attributes=True, frozen=True, use_attribute_docstrings=True)


def _printable(text: str) -> str:
    if any(character < " " for character in text):
        raise ValueError("must not contain line breaks or control characters")
    return text


def _number_as_text(value: object) -> object:
    return as_text(value) if isinstance(value, int | float) else value


def _not_true_or_false(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("must be a number, not true or false")
    return value


def _finite_or_missing(cell: object) -> object:
    """Python's own JSON writer sends NaN for a missing number."""
    if isinstance(cell, float) and not math.isfinite(cell):
        if math.isinf(cell):
            raise ValueError("must be finite, or null if it is missing")
        return None
    return cell


def _to_money(amount: Decimal) -> Decimal:
    """Rounding absorbs float noise such as 0.1 + 0.2, but must not change what something costs."""
    rounded = from_millionths(to_millionths(amount))
    if abs(rounded - amount) > amount / 1000:
        raise ValueError(f"is too small for money's {PLACES} decimal places; use a smaller unit")
    return rounded


def _json_number(amount: Decimal) -> float:
    return whole_if_possible(float(amount))


Id = Annotated[int, Field(ge=1, lt=2**63)]
Name = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200), AfterValidator(_printable)
]
Prose = Annotated[str, StringConstraints(strip_whitespace=True, pattern="^[^\\x00]*$")]  # PostgreSQL refuses NUL
Label = Annotated[Name, BeforeValidator(_number_as_text)]
Key = Annotated[str, StringConstraints(max_length=MOST_CELL_LENGTH)]  # a column or type, exactly as it is spelt
Number = Annotated[float, Field(ge=-1e300, le=1e300), BeforeValidator(_not_true_or_false)]
Weight = Annotated[float, Field(ge=0, le=1e15), BeforeValidator(_not_true_or_false)]
RowNumber = Annotated[int, Field(ge=0, lt=2**31), BeforeValidator(_not_true_or_false)]
Limit = Annotated[Decimal, Field(ge=0, le=10**12), AfterValidator(_to_money)]
Price = Annotated[Decimal, Field(ge=0, le=MOST_PRICE), AfterValidator(_to_money)]
Amount = Annotated[Decimal, PlainSerializer(_json_number, when_used="json"), WithJsonSchema({"type": "number"})]
_Float = Annotated[float, Field(strict=True, allow_inf_nan=True)]
Row = dict[Key, Annotated[Key | StrictBool | StrictInt | _Float | None, AfterValidator(_finite_or_missing)]]
Rows = list[Row]
RowOrNone = Annotated[int | None, BeforeValidator(lambda row: None if row == NO_ROW else row)]


def parse[T](kind: type[T] | TypeAdapter[T], given: object) -> T:
    """For input from forms and command lines."""
    try:
        return (kind if isinstance(kind, TypeAdapter) else TypeAdapter(kind)).validate_python(given)
    except ValidationError as error:
        first = error.errors()[0]
        fields, brief = [str(part)[:60] for part in reversed(first["loc"])], describe([{**first, "loc": ()}])
        raise Invalid(
            describe(error.errors()), fields=fields, brief=brief.replace("Input should", "It must")
        ) from error


def parse_json[T](kind: type[T], body: bytes) -> T:
    try:
        return TypeAdapter(kind).validate_json(body)
    except ValidationError as error:
        raise Invalid(describe(error.errors(include_input=False))) from error


def describe(errors: Iterable[Mapping[str, Any]]) -> str:
    """Pydantic's errors as sentences: the first for each field, and only a few."""
    causes: dict[str, str] = {}
    for error in errors:
        # Pydantic names the member of a union that it tried, which means nothing to the user.
        path = [str(part)[:60] for part in error["loc"] if not _is_schema_name(str(part))]
        causes.setdefault(".".join(path), error["msg"].removeprefix("Value error, "))
        if len(causes) == 3:
            break
    return " ".join(f"{field}: {cause}." if field else f"{cause}." for field, cause in causes.items())


def _is_schema_name(part: str) -> bool:
    return part in ("str", "int", "bool", "float", "[key]") or part.startswith(
        ("constrained-", "function-", "dict[", "<")
    )
