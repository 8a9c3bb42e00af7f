"""Reading Parquet. Its cells become text like any others, so a table is the same in every format."""

from collections.abc import Iterator
from contextlib import contextmanager

import polars as pl

from app.errors import Invalid
from app.tables.sheet import check_size
from app.tables.source import Part, Source, make_part
from app.wording import listed, quoted

CELLS_AT_ONCE = 3_000_000


def open_parquet(content: bytes) -> Source:
    with _reading():
        table = pl.scan_parquet(content)
        rows, schema = table.select(pl.len()).collect().item(), table.collect_schema()
    check_size(rows, len(schema))
    # pandas stores its row numbers under such a name.
    kept = [name for name, kind in schema.items() if kind != pl.Binary and not name.startswith("__index_level_")]
    left_out = [quoted(name) for name in schema if name not in kept]
    notes = (f"Columns of raw bytes or of row numbers were left out: {listed(left_out)}.",) * bool(left_out)
    return Source(kept, _read_parts(table, kept, rows if kept else 0), notes=notes)


def _read_parts(table: pl.LazyFrame, names: list[str], rows: int) -> Iterator[Part]:
    for first in range(0, rows, step := CELLS_AT_ONCE // max(1, len(names))):
        with _reading():
            cells = table.slice(first, step).collect()
            part = make_part(map(cells.get_column, names), None, (first + cells.height) / rows)
        yield part


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise Invalid(f"The Parquet file cannot be read ({str(error)[:200]}). Save it again.") from error
