"""Rows that spreadsheets put among the cases: units below the header, and totals at the end."""

import math

import polars as pl

from app.errors import Invalid
from app.tables.reading import Readings
from app.tables.sheet import Sheet

FEWEST_ROWS = 4


def refuse_units(sheet: Sheet, readings: Readings) -> None:
    if sheet.lines is None or sheet.cells.height < FEWEST_ROWS:
        return
    numbers = [one for one in readings.numbers.values() if one.likeliest.count() > 1]
    worded = sum(one.strays.to_list() == [0] for one in numbers if not one.fitting)
    if worded > 1 and all(one.likeliest[0] is None for one in numbers):
        raise Invalid(
            f"The first row, {sheet.locate(0)}, has words over columns of numbers. If those are units or a second "
            "header, remove that line, so that it is not taken for a case."
        )


def refuse_total(sheet: Sheet, typed: list[pl.Series]) -> None:
    last = sheet.cells.height - 1
    named_total = any(
        str(cell).casefold().rstrip(":s") in ("total", "grand total", "sum") for cell in sheet.cells.row(last)
    )
    sums = ((cells[last], cells[:last].sum()) for cells in typed if cells.dtype.is_float() and cells[last])
    if named_total and last > 1 and any(math.isclose(given, total, rel_tol=1e-3) for given, total in sums):
        raise Invalid(f"The last row, {sheet.locate(last)}, is a total. Remove it, so that it is not taken for a case.")
