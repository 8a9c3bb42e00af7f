"""A worksheet that has been filled in: a line for each query, with a column for each goal."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import polars as pl

from app.errors import Invalid
from app.tables.numbers import read_numbers
from app.tables.reading import Readings
from app.tables.sheet import Sheet, blank
from app.tables.writing import as_plain_text
from app.wording import quoted

QUERY, ROW, FAILURE = "askwise_query", "askwise_row", "askwise_failure"
FAILURES = ["failed", "impossible"]


@dataclass(frozen=True)
class Entry:
    where: str
    query_id: int
    row: int
    values: dict[str, float]
    failure: str | None


def read_entries(sheet: Sheet, goals: Sequence[str]) -> Iterator[Entry]:
    """Lines with nothing filled in are left out. The word for a failure may also stand in place of a value."""
    texts = [_column(sheet, goal) for goal in goals]
    words = [column.alias("").str.to_lowercase() for column in (*texts, _column(sheet, FAILURE, required=False))]
    measured = pl.DataFrame([blank(column, word.is_in(FAILURES)) for column, word in zip(texts, words, strict=False)])
    readings = Readings(replace(sheet, cells=measured), dict.fromkeys(measured.columns, "number"))
    for reading in readings.numbers.values():
        for row in reading.strays.head(1):
            raise Invalid(
                f"{quoted(reading.name)} on {sheet.locate(row)} is {quoted(reading.texts[row])}. Give a number "
                'written like the others, "failed" or "impossible", or leave it empty if it is still to come.'
            )
    values = zip(*(readings.read(name)[1] for name in measured.columns), strict=True)
    ids = zip(*(_whole_numbers(_column(sheet, name)) for name in (QUERY, ROW)), strict=True)
    for i, (numbers, said, (query_id, row)) in enumerate(zip(values, zip(*words, strict=True), ids, strict=True)):
        where = sheet.locate(i)
        if said[-1] not in (None, *FAILURES):
            raise Invalid(f'{FAILURE} on {where} must be "failed", "impossible" or empty, not {quoted(said[-1])}.')
        failure = next((word for word in reversed(FAILURES) if word in said), None)
        given = {goal: number for goal, number in zip(goals, numbers, strict=True) if number is not None}
        if not given and not failure:
            continue
        if query_id is None or row is None:
            raise Invalid(f"There is a result on {where}, but not the {QUERY} and {ROW} that the worksheet came with.")
        yield Entry(where, query_id, row, given, failure)


def _column(sheet: Sheet, name: str, *, required: bool = True) -> pl.Series:
    names, spellings = sheet.cells.columns, [name, as_plain_text(pl.Series([name]))[0]]
    found = [n for n in names if n in spellings] or [n for n in names if n.casefold() in map(str.casefold, spellings)]
    if not found and not required:
        return pl.Series(dtype=pl.String).clear(sheet.cells.height)
    if len(found) != 1:
        raise Invalid(f"The file needs one column called {quoted(name)}. Keep the header that the worksheet came with.")
    if f"{found[0]} (2)" in names and any(quoted(f"{found[0]} (2)") in note for note in sheet.notes):
        raise Invalid(f"The file has two columns called {quoted(name)}. Remove or rename one.")
    return sheet.cells.get_column(found[0])


def _whole_numbers(texts: pl.Series) -> list[int | None]:
    numbers = read_numbers(texts.alias("").str.replace_all(r"\.(\d{3})\b", "${1}"), "point")
    return [int(n) if n is not None and n.is_integer() and 0 <= n < 2**53 else None for n in numbers]
