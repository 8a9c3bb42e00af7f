"""A table of rules: a row for each, with its name, its prior and the label that it gives each type."""

from collections.abc import Sequence
from typing import TypedDict

import polars as pl

from app.errors import Invalid
from app.tables.categories import find_spellings
from app.tables.reading import Reading
from app.tables.sheet import Sheet
from app.wording import quoted


class RuleRow(TypedDict):
    name: str
    prior: float
    labels: dict[str, str]


def read_rules(sheet: Sheet, labels: Sequence[str] = ()) -> list[RuleRow]:
    """With no column called `rule`, the first holds the names. With none called `prior`, all are equally likely."""
    called = {column.casefold(): column for column in sheet.cells.columns}
    name_column, prior_column = called.get("rule", sheet.cells.columns[0]), called.get("prior")
    types = [column for column in sheet.cells.columns if column not in (name_column, prior_column)]
    if not types or name_column == prior_column:
        raise Invalid("The table needs a column called `rule` for the rules' names, and a column for each type.")
    for column in sheet.cells:
        if column.has_nulls():
            raise Invalid(f"Column {quoted(column.name)} is empty on {sheet.locate(column.is_null().arg_true()[0])}.")
    priors = _read_priors(sheet, prior_column) if prior_column else [1.0] * sheet.cells.height
    given = pl.concat([sheet.cells.get_column(type_).alias("") for type_ in types])
    spellings = {odd: usual for odd, usual in find_spellings(given, labels).items() if odd not in labels}
    return [
        {
            "name": row[name_column],
            "prior": prior,
            "labels": {type_: spellings.get(row[type_], row[type_]) for type_ in types},
        }
        for row, prior in zip(sheet.cells.iter_rows(named=True), priors, strict=True)
    ]


def _read_priors(sheet: Sheet, column: str) -> list[float]:
    texts = sheet.cells.get_column(column)
    # Priors are scaled to sum to 1, so a column of percentages needs no conversion.
    priors = Reading(texts, is_pointed=column in sheet.pointed).numbers(sheet, sheet.options.decimal_mark)
    for row, prior in enumerate(priors):
        if prior is None or prior < 0:
            raise Invalid(f"The prior on {sheet.locate(row)} must be a number from 0 up, not {quoted(texts[row])}.")
    return priors.to_list()
