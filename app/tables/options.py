"""What a user can say about a file. Whatever they leave out is worked out from it."""

from typing import Annotated, Literal

from charset_normalizer.utils import iana_name
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

type DecimalMark = Literal["point", "comma"]
type DateOrder = Literal["day_first", "month_first"]

DELIMITER_NAMES = {"comma": ",", "semicolon": ";", "tab": "\t", "bar": "|", "space": " ", "none": "\0"}


def _known_encoding(name: str) -> str:
    try:
        return iana_name(name.replace(" ", "_").lower().replace("-", "_").removesuffix("_sig"))
    except ValueError:
        raise ValueError("must name an encoding, such as utf-8, cp1250 or shift_jis") from None


def _name_delimiter(given: object) -> object:
    return next((name for name, character in DELIMITER_NAMES.items() if character == given), given)


Delimiter = Annotated[Literal["comma", "semicolon", "tab", "bar", "space", "none"], BeforeValidator(_name_delimiter)]
Short = Annotated[str, Field(max_length=200, pattern="^[^\\x00]*$")]


class FileOptions(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True)

    sheet: Short | None = None
    """A workbook's sheet, or the table in a zip that holds several."""
    header_row: Annotated[int, Field(ge=0, le=10_000)] | None = None
    """The line of the column names, from 1. With 0 there is none."""
    delimiter: Delimiter | None = None
    encoding: Annotated[Short, AfterValidator(_known_encoding)] | None = None
    decimal_mark: DecimalMark | None = None
    date_order: DateOrder | None = None
    missing: Annotated[list[Short], Field(max_length=20)] = []
    """Further marks for a missing cell, in every column."""


UNSAID = FileOptions()
