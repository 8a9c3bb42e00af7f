"""Writing tables, a part at a time. No cell becomes a formula when a spreadsheet opens the file."""

import io
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import IO, Literal

import polars as pl
from pydantic import BaseModel, ConfigDict

from app.tables.source import as_texts, distinct_names
from app.tables.writing_xlsx import write_workbook

type Format = Literal["csv", "xlsx", "jsonl", "parquet"]
type Parts = Iterable[pl.DataFrame]  # at least one, though it may have no rows

MEDIA_TYPES: dict[Format, str] = {
    "csv": "text/csv",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "jsonl": "application/jsonl",
    "parquet": "application/vnd.apache.parquet",
}
CELLS_AT_ONCE, BYTES_AT_ONCE = 500_000, 2**20


class Output(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)

    format: Format = "csv"
    raw: bool = False
    """CSV for programs: no apostrophe before text that a spreadsheet would run, and no byte order mark."""


def as_plain_text(texts: pl.Series) -> pl.Series:
    return texts.str.replace(r"^[=+\-@\t\r]", "'${0}")


def as_part(columns: Sequence[pl.Series]) -> pl.DataFrame:
    """A column whose name an earlier one has gets a number after it."""
    names, _ = distinct_names([column.name for column in columns])
    return pl.DataFrame([column.alias(name) for column, name in zip(columns, names, strict=True)])


def write_table(parts: Parts, output: Output) -> Iterator[bytes]:
    """Text formats are made as they are taken. The others are made now, on disk, so they can still be refused."""
    if output.format == "csv":
        return (_write_csv(part, raw=output.raw, is_first=not i) for i, part in enumerate(_in_slices(parts)))
    if output.format == "jsonl":
        return (part.write_ndjson().encode() for part in _in_slices(parts))
    if output.format == "xlsx":
        return spool(partial(write_workbook, _in_slices(parts)))
    return spool(partial(_write_parquet, parts))


def spool(write: Callable[[IO[bytes]], None]) -> Iterator[bytes]:
    def chunks() -> Iterator[bytes]:
        with tempfile.TemporaryFile() as file:
            write(file)
            file.seek(0)
            yield b""
            yield from iter(partial(file.read, BYTES_AT_ONCE), b"")

    next(started := chunks())
    return started


def _in_slices(parts: Parts) -> Iterator[pl.DataFrame]:
    for part in parts:
        for first in range(0, max(1, part.height), step := max(1, CELLS_AT_ONCE // part.width)):
            yield pl.DataFrame([as_texts(c) if c.dtype == pl.Datetime else c for c in part.slice(first, step)])


def _write_csv(part: pl.DataFrame, *, raw: bool, is_first: bool) -> bytes:
    names = part.columns if raw else as_plain_text(pl.Series(part.columns)).to_list()
    table = as_part([_readable(cells, raw=raw).alias(name) for cells, name in zip(part, names, strict=True)])
    table.write_csv(
        file := io.BytesIO(), include_bom=is_first and not raw, include_header=is_first, line_terminator="\r\n"
    )
    return file.getvalue()


def _readable(cells: pl.Series, *, raw: bool) -> pl.Series:
    if cells.dtype == pl.String:
        return cells if raw else as_plain_text(cells.alias(""))
    is_whole = cells.dtype.is_float() and ((cells := cells.alias("")) % 1 == 0).all() and (cells.abs() < 1e15).all()
    return cells.cast(pl.Int64) if is_whole else cells


def _write_parquet(parts: Parts, file: IO[bytes]) -> None:
    """Polars cannot add to a file, but it can stream several into one."""
    with tempfile.TemporaryDirectory() as folder:
        paths: list[Path] = []
        for part in parts:
            paths.append(Path(folder, str(len(paths))))
            part.write_ipc(paths[-1])
        pl.scan_ipc(paths).sink_parquet(file)
