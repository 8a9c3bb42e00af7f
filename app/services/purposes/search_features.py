"""A pool's columns as a search's features."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from app.engine.search.features import Features
from app.errors import Invalid
from app.services.caches import keep_recent
from app.tables.columns import Table
from app.tables.matching import codes_in, numbers_in


@dataclass(frozen=True, eq=False)
class FeatureColumns:
    numbers: list[str]
    levels: dict[str, pl.Series]  # of each category, in the order of their codes

    def read(self, table: Table) -> Features:
        """From any pool that has these columns. A level that the first pool lacks gets the code after the last."""
        numbers = [numbers_in(table, name).to_numpy() for name in self.numbers]
        codes = [codes_in(table, name, levels).to_numpy() for name, levels in self.levels.items()]
        size = table.cells.height
        return Features(np.array(numbers, float).reshape(-1, size), np.array(codes, np.int32).reshape(-1, size))


@keep_recent(256, lambda found: 4 * (found[1].numbers.nbytes + found[1].categories.nbytes))
def load_features(table: Table, hidden: frozenset[str]) -> tuple[FeatureColumns, Features]:
    usable = table.features(hidden) or table.features(hidden, "id")  # a bare list of names can still be searched
    if not usable:
        raise Invalid("The pool has no column left to search by, once the goals and hidden columns are set aside.")
    categories = (table.cells.get_column(column.name) for column in usable if column.kind == "category")
    columns = FeatureColumns(
        [column.name for column in usable if column.kind != "category"],
        {cells.name: cells.alias("").drop_nulls().unique().sort() for cells in categories},
    )
    return columns, columns.read(table)
