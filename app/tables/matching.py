"""Reading a table's columns as those of another were read, and matching its cells to labels and types."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from app.errors import Invalid
from app.tables.columns import Column, Table, spell_as
from app.tables.dates import count_days
from app.tables.numbers import MISSING_MARKS, read_numbers
from app.tables.reading import Readings
from app.tables.sheet import Sheet, name_columns
from app.tables.stray_rows import refuse_total
from app.wording import listed, quoted

MISSING, UNKNOWN = -1, -2


def require_columns(present: Sequence[str], wanted: Sequence[str], where: str) -> None:
    if absent := [quoted(name) for name in dict.fromkeys(wanted) if name not in present]:
        raise Invalid(
            f"There is no column {listed(absent)} in {where}. A value may be empty, but its column must be there."
        )


def name_as(sheet: Sheet, names: Sequence[str]) -> Sheet:
    """Where one of the names is absent, and a single column differs from it only by letter case, that one takes it."""
    headers = sheet.cells.columns
    absent, folded = {name.casefold(): name for name in set(names) - set(headers)}, Counter(map(str.casefold, headers))
    found = [
        absent.get(own.casefold(), own) if folded[own.casefold()] == 1 and own not in names else own for own in headers
    ]
    return sheet if found == headers else replace(sheet, cells=name_columns(sheet.cells, found))


def conform(sheet: Sheet, columns: Sequence[Column]) -> Table:
    """Those of the columns that it has become numbers or dates, and all else stays text."""
    wanted = {column.name: column for column in columns if column.name in sheet.cells.columns}
    if sheet.lines is None:  # rows from a program have no file's habits in common, so each cell is read by itself
        spelt = (_spell_each(wanted[c.name], c) if c.name in wanted else c for c in sheet.cells)
        sheet = replace(sheet, cells=pl.DataFrame(list(spelt)), pointed=wanted)
    readings = Readings(sheet, {name: column.kind for name, column in wanted.items()})
    typed = [readings.read(name)[1].alias(name) for name in sheet.cells.columns]
    if sheet.lines is not None:
        refuse_total(sheet, typed)
    return Table(
        tuple(wanted.get(name) or Column(name, "category") for name in sheet.cells.columns), pl.DataFrame(typed)
    )


def _spell_each(column: Column, texts: pl.Series) -> pl.Series:
    is_plain = read_numbers(texts.alias(""), "point").count() == texts.count()
    return texts if is_plain else spell_as(column, texts.to_list()).alias(texts.name)


def match_names(column: Column, cells: pl.Series, names: Sequence[str]) -> NDArray[np.int32]:
    """Each cell's place among the names, or MISSING or UNKNOWN. Letter case counts only if the names differ by it."""
    cells, distinct = cells.alias(""), cells.alias("").drop_nulls().unique()
    column = column if cells.dtype == pl.String else Column(column.name, "number", unit=column.unit)
    spelt = spell_as(column, names).to_list() if column.kind == "number" else names
    exact = {name: place for place, name in enumerate(spelt)}
    if len(exact) < len(names):
        both = listed([quoted(name) for name, own in zip(names, spelt, strict=True) if spelt.count(own) > 1][:2])
        raise Invalid(
            f"{both} are one number in the column {quoted(column.name)}. "
            "Import the pool again with that column kept as text (categories)."
        )
    folded = Counter(name.casefold() for name in exact)
    loose = dict.fromkeys(MISSING_MARKS, MISSING) | {
        name.casefold(): place if folded[name.casefold()] == 1 else UNKNOWN for name, place in exact.items()
    }
    texts = spell_as(column, distinct.to_list()) if column.kind == "number" else distinct
    places = pl.Series([exact.get(text, loose.get(text.casefold(), UNKNOWN)) for text in texts], dtype=pl.Int32)
    return cells.replace_strict(distinct, places, default=MISSING, return_dtype=pl.Int32).to_numpy()


def numbers_in(table: Table, name: str) -> pl.Series:
    kind, cells = table.column(name).kind, table.cells.get_column(name).alias("")
    if kind != "category":
        return count_days(cells) if kind == "date" else cells
    numbers = read_numbers(cells, "point")
    if len(strays := (numbers.is_null() & cells.is_not_null()).arg_true()):
        raise Invalid(
            f"The column {quoted(name)} must hold numbers, but row {strays[0]} has {quoted(cells[strays[0]])}."
        )
    return numbers


def codes_in(table: Table, name: str, levels: pl.Series) -> pl.Series:
    """Each cell's place among the levels: the one after the last if it is not there, and -1 if it is missing."""
    kind, cells = table.column(name).kind, table.cells.get_column(name).alias("")
    # Without its one odd level, a category of 2, 4 and "5more" is read as numbers.
    known = read_numbers(levels, "point") if kind == "number" else levels
    firsts = (known.is_first_distinct() & known.is_not_null()).arg_true()
    codes = cells.replace_strict(known.gather(firsts), firsts, default=len(levels), return_dtype=pl.Int32)
    if kind != "number" and len(strange := ((codes == len(levels)) & cells.is_not_null()).arg_true()):
        plain = _plainly(levels)
        sole = plain.is_unique().arg_true()
        again = (plainly := _plainly(cells.gather(strange))).replace_strict(
            plain.gather(sole), sole, default=len(levels), return_dtype=pl.Int32
        )
        codes = codes.scatter(strange, again)
        codes = codes.scatter(strange.filter((again == len(levels)) & plainly.is_in(MISSING_MARKS)), -1)
    return codes.set(cells.is_null(), -1)


def _plainly(texts: pl.Series) -> pl.Series:
    return texts.str.normalize("NFKC").str.to_lowercase().str.strip_chars_end(".")
