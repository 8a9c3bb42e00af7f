"""Finds a pool's exact duplicates for a fitted family."""

import numpy as np
import polars as pl

from app.engine.rule.fitted.duplicates import Duplicates
from app.portable.inputs import Inputs
from app.services.media import has_media_names
from app.tables.columns import Table
from app.tables.prose import holds_prose

MIN_DISTINCT_TEXTS = 10


def find_duplicates(table: Table, inputs: Inputs, hidden: frozenset[str], type_column: str | None) -> Duplicates | None:
    """Compare rows on every column that the model reads or a specialist sees, apart from ids.

    Other `hidden` columns are left out, because they may hold the answers. Returns None if all rows differ.
    """
    visible = [column for column in table.columns if column.name not in hidden]
    media_names = [column.name for column in visible if has_media_names(table.cells.get_column(column.name))]
    described = {column.name for column in visible if column.role != "id"}.union(media_names)
    described -= {column.name for column in inputs.candidates}
    if inputs.candidates and not described:
        return None  # equal votes do not make two cases equal
    names = sorted(described.union(inputs.names, [type_column] if type_column else []))
    cells = pl.DataFrame([table.cells.get_column(name).alias(str(index)) for index, name in enumerate(names)])
    if cells.hash_rows().n_unique() == cells.height:
        return None
    row = pl.int_range(pl.len(), dtype=pl.Int32).alias("row")
    first_rows = cells.with_columns(row).select(pl.col("row").min().over(cells.columns)).to_series().to_numpy()
    content_names = [*media_names, *inputs.texts, *(n for n in described if contains_text(table.cells.get_column(n)))]
    if not content_names:
        return Duplicates(first_rows, has_text=False)
    # Rows with no text and no media file have nothing that identifies them as one case.
    has_content = np.any([table.cells.get_column(name).is_not_null().to_numpy() for name in content_names], axis=0)
    return Duplicates(np.where(has_content, first_rows, np.arange(cells.height, dtype=np.int32)), has_text=True)


def contains_text(cells: pl.Series) -> bool:
    """Return whether a column holds sentences, however often they repeat."""
    distinct_cells = cells.unique(maintain_order=True)
    return len(distinct_cells) >= MIN_DISTINCT_TEXTS and holds_prose(distinct_cells)
