"""Finds the rows of an audited pool that repeat a case from which the rule learned."""

from collections.abc import Collection, Iterable, Sequence

import numpy as np
import polars as pl

from app.engine.arrays import Flags
from app.engine.seam import Plain
from app.services.purposes.fitted_duplicates import contains_text
from app.tables.columns import Table
from app.tables.matching import conform
from app.tables.records import sheet_from_rows

MIN_DISTINCT_SHARE = 0.9  # of a pool's rows, for columns without text to identify a case


def flag_recurring_rows(
    audited: Table,
    source: Table,
    is_training_row: Flags,
    *,
    ignored_names: Collection[str],
    feature_names: Collection[str] = (),
    arrivals: Sequence[Plain] = (),
) -> Flags:
    """Return [row of `audited`]: whether it is the same case as a training row of `source`, or as one of `arrivals`.

    `feature_names` are the columns that the rule reads. Columns in `ignored_names` are not compared.
    """
    is_recurring = np.zeros(audited.cells.height, dtype=bool)
    shared_names = [name for name in source.cells.columns if name in audited.cells and name not in ignored_names]
    key_names = _choose_key(source, shared_names, feature_names)
    if not key_names:
        return is_recurring
    audited_keys = _build_keys(audited.cells[name] for name in key_names)
    training_cells = [[source.cells[name].filter(is_training_row) for name in key_names]]
    if arrivals and set(key_names) <= set(feature_names):
        sheet = sheet_from_rows([{name: case.get(name) for name in key_names} for case in arrivals])
        arrived = conform(sheet, [column for column in source.columns if column.kind != "category"])
        training_cells.append(arrived.cells.get_columns())
    for cells in training_cells:
        is_recurring |= audited_keys.is_in(_build_keys(cells).drop_nulls().implode()).fill_null(False).to_numpy()
    return is_recurring


def _choose_key(source: Table, shared_names: Sequence[str], feature_names: Collection[str]) -> list[str]:
    """Return the columns that identify a case: its text, or else the first set whose rows nearly all differ.

    Equal rows of a few categories are different cases, and excluding them would bias the audit.
    """
    features = [name for name in shared_names if name in feature_names]
    for names in features, shared_names:
        if text_names := [name for name in names if contains_text(source.cells[name])]:
            return text_names
    descriptive_names = [name for name in shared_names if source.column(name).role != "id"]
    for names in filter(None, (features, descriptive_names, shared_names)):
        distinct_count = _build_keys(source.cells[name] for name in names).n_unique()
        if distinct_count >= MIN_DISTINCT_SHARE * source.cells.height:
            return list(names)
    return []


def _build_keys(columns: Iterable[pl.Series]) -> pl.Series:
    """Return a hash of each row, ignoring letter case and spacing. It is null for a row with no filled cell."""
    cells = pl.DataFrame([_normalize_cells(column.alias(str(index))) for index, column in enumerate(columns)])
    is_empty = cells.select(pl.all_horizontal(pl.all().is_null())).to_series()
    return cells.hash_rows().set(is_empty, None)


def _normalize_cells(cells: pl.Series) -> pl.Series:
    if cells.dtype.is_numeric():
        return cells.cast(pl.Float64)
    return cells.cast(pl.String).str.normalize("NFKC").str.to_lowercase().str.replace_all(r"\s+", " ")
