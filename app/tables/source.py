"""What the reader of each format gives, a part at a time, and how those parts become one sheet."""

import json
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, time, timedelta
from types import NoneType
from typing import Any

import polars as pl

from app.errors import Invalid, TooLarge
from app.tables.options import FileOptions
from app.tables.sheet import MOST_CELL_LENGTH, Sheet, as_text, check_size, check_unpacked, name_columns
from app.wording import listed, quoted

type Progress = Callable[[float], None]

CELLS_AT_ONCE = 200_000


@dataclass(frozen=True)
class Part:
    cells: pl.DataFrame  # text, in columns that are named by their places
    lines: pl.Series | None
    share: float  # of the file, read by its end
    pointed: Collection[int] = ()


@dataclass(frozen=True)
class Source:
    header: list[str]  # where each row names its own cells, this grows as the parts are read
    parts: Iterator[Part]
    found: dict[str, Any] = field(default_factory=dict)  # options
    notes: tuple[str, ...] = ()

    @property
    def is_grid(self) -> bool:
        """In a grid, an empty row is layout. Elsewhere it is a case that keeps its place."""
        return "header_row" in self.found


def make_part(columns: Iterable[Sequence[Any] | pl.Series], lines: Sequence[int] | None, share: float) -> Part:
    """From cells of any type."""
    texts, pointed = [], []
    for place, cells in enumerate(columns):
        kinds: set[type] = (
            {float if cells.dtype.is_numeric() else object} if isinstance(cells, pl.Series) else set(map(type, cells))
        )
        series = cells if isinstance(cells, pl.Series) else _as_series(cells, kinds - {NoneType})
        texts.append(as_texts(series.alias(str(place))))
        pointed += [place] * (float in kinds)
    return Part(pl.DataFrame(texts), None if lines is None else pl.Series(lines, dtype=pl.Int64), share, pointed)


def gather(source: Source, options: FileOptions, progress: Progress | None = None, enough: int | None = None) -> Sheet:
    """It may stop once it has `enough` rows."""
    parts, rows, size, is_whole = [], 0, 0, True
    for part in source.parts:
        if enough and rows >= enough:
            is_whole = False
            break
        check_size(0, len(source.header))
        lengths = part.cells.select(pl.all().str.len_bytes())
        check_unpacked(size := size + sum(lengths.cast(pl.Int64).sum().row(0)))
        if max(length or 0 for length in lengths.max().row(0)) > MOST_CELL_LENGTH:
            _refuse_long_cell(part, source.header, rows)
        parts.append(part := _tidy(part, source, options.missing))
        check_size(rows := rows + part.cells.height, len(source.header))
        if progress:
            progress(part.share)
    if not rows:
        raise Invalid("The file has a header but no rows below it." if source.header else "The table is empty.")
    cells = pl.concat([part.cells for part in parts], how="diagonal", rechunk=False)
    header = [name.strip() for name in source.header]
    used = [i for i, name in enumerate(header) if name or cells[:, i].count()]
    names, notes = distinct_names([header[i] for i in used])
    pointed = {place for part in parts for place in part.pointed}
    lines = [part.lines for part in parts if part.lines is not None]
    return Sheet(
        name_columns(cells[:, used], names),
        pl.concat(lines) if lines else None,
        options.model_copy(update=source.found),
        (*source.notes, *notes),
        {name for name, place in zip(names, used, strict=True) if place in pointed},
        is_whole,
    )


def distinct_names(header: list[str]) -> tuple[list[str], list[str]]:
    """The names, and a note if any had to be made up."""
    names, taken, copies = [], set(header), Counter[str]()
    for position, given in enumerate(header, 1):
        name = stem = given or f"column {position}"
        if not given or copies[stem]:
            while name in taken:
                copies[stem] += 1
                name = f"{stem} ({copies[stem]})"
        copies[stem] = copies[stem] or 1
        taken.add(name)
        names.append(name)
    made_up = [quoted(name) for name, given in zip(names, header, strict=True) if name != given]
    return names, [f"Columns with no name, or a repeated one, are called {listed(made_up)}."] if made_up else []


def spell(cell: Any) -> str | None:
    if isinstance(cell, list | dict):
        return json.dumps(cell, ensure_ascii=False, default=str)
    if isinstance(cell, date | time | timedelta):
        return str(cell)
    return as_text(cell) if cell == cell else None  # NaN is how programs write a missing number


def _as_series(cells: Sequence[Any], kinds: set[type]) -> pl.Series:
    if kinds == {float}:
        return pl.Series(cells, dtype=pl.Float64)
    return pl.Series(cells if kinds <= {str} else list(map(spell, cells)), dtype=pl.String)


def as_texts(cells: pl.Series) -> pl.Series:
    if cells.dtype.is_float():
        return cells.fill_nan(None).cast(pl.String).str.replace(r"^(-?[0-9]{1,15})\.0$", "${1}")
    if cells.dtype == pl.Datetime:
        return cells.dt.to_string("%FT%T%.f%:z" if getattr(cells.dtype, "time_zone", None) else "%F %T%.f")
    if cells.dtype.is_nested() or cells.dtype == pl.Duration:
        return pl.Series(cells.name, list(map(spell, cells.to_list())), pl.String)
    return cells.cast(pl.String)


def _tidy(part: Part, source: Source, missing: Sequence[str]) -> Part:
    cells, lines = part.cells.select(pl.all().str.strip_chars().replace("", None)), part.lines
    if source.is_grid and lines is not None:
        if all(column.has_nulls() for column in cells):
            is_kept = cells.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
            cells, lines = cells.filter(is_kept), lines.filter(is_kept)
        _refuse_second_header(cells, lines, source.header)
    if marks := [mark.strip().lower() for mark in missing]:
        cells = cells.select(pl.when(~pl.all().str.to_lowercase().is_in(marks)).then(pl.all()))
    return Part(cells, lines, part.share, part.pointed)


def _refuse_second_header(cells: pl.DataFrame, lines: pl.Series, header: list[str]) -> None:
    named = [(place, name.strip()) for place, name in enumerate(header) if name.strip()]
    repeats = pl.Series([len(named) > 1])
    for place, name in named:
        if not (repeats := repeats & (cells.to_series(place) == name)).any():
            return
    if named:
        line = lines[repeats.arg_true()[0]]
        raise Invalid(f"Line {line} repeats the header. Remove it, so that it is not taken for a case.")


def _refuse_long_cell(part: Part, header: list[str], rows_before: int) -> None:
    for name, cells in zip(header, part.cells, strict=True):
        for row in (cells.str.len_chars() > MOST_CELL_LENGTH).arg_true().head(1):
            where = f"row {rows_before + row}" if part.lines is None else f"line {part.lines[row]}"
            raise TooLarge(
                f"The cell on {where} in column {quoted(name)} is longer than {MOST_CELL_LENGTH:,} characters, "
                "which is the limit."
            )
