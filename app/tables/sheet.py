"""A table whose cells are all still text, and the limits on its size."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import polars as pl

from app.errors import TooLarge
from app.tables.options import UNSAID, FileOptions

type Cell = bool | int | float | str | None

MOST_BYTES = 256 * 2**20
MOST_UNPACKED_BYTES = 2**30
MOST_ROWS = 2_000_000
MOST_COLUMNS = 5_000
MOST_CELLS = 50_000_000
MOST_CELL_LENGTH = 1_000_000


@dataclass(frozen=True)
class Sheet:
    cells: pl.DataFrame  # trimmed text, null where empty
    lines: pl.Series | None = None  # where each row starts, if its file has lines
    options: FileOptions = UNSAID  # with what was worked out
    notes: tuple[str, ...] = ()  # whatever was left out or renamed
    pointed: Collection[str] = ()  # columns with cells that were numbers already, so that a point is a decimal point
    is_whole: bool = True

    def locate(self, row: int) -> str:
        return f"row {row}" if self.lines is None else f"line {self.lines[row]}"


def check_size(rows: int, columns: int) -> None:
    for count, most, what in (
        (rows, MOST_ROWS, "rows"),
        (columns, MOST_COLUMNS, "columns"),
        (rows * columns, MOST_CELLS, "cells"),
    ):
        if count > most:
            raise TooLarge(f"The table has more than {most:,} {what}, which is the limit.")


def check_unpacked(size: int) -> None:
    if size > MOST_UNPACKED_BYTES:
        raise TooLarge(f"Unpacked, the file is larger than {MOST_UNPACKED_BYTES // 2**20:,} MB, which is the limit.")


def name_columns(cells: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
    """Naming comes last, because in an expression polars reads a name like `*` or `^a$` as a pattern."""
    return pl.DataFrame([column.alias(name) for column, name in zip(cells, names, strict=True)])


def blank(cells: pl.Series, where: pl.Series) -> pl.Series:
    return cells.set(where.fill_null(False), None) if where.any() else cells


def as_text(cell: Cell) -> str | None:
    """A cell as a person would type it, so that the number 2.0 is the type or label "2"."""
    if isinstance(cell, bool):
        return str(cell).lower()
    if isinstance(cell, float):
        return str(whole_if_possible(cell))
    return None if cell is None else str(cell).strip() or None


def whole_if_possible(number: float) -> float:
    return int(number) if number.is_integer() and abs(number) < 1e15 else number
