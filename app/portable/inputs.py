"""The columns that a rule reads, and how their cells become the engine's cases."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from app.engine.arrays import Floats, Ints
from app.engine.rule.fitted.cases import Cases
from app.errors import Invalid
from app.tables.columns import Column, Table
from app.tables.matching import MISSING, UNKNOWN, codes_in, match_names, numbers_in, require_columns
from app.tables.sheet import as_text
from app.wording import listed, quoted

type Embed = Callable[[str, Ints, Sequence[str]], Floats]  # a column, rows and their texts -> their vectors


@dataclass(frozen=True)
class Category:
    name: str
    levels: tuple[str, ...]


@dataclass(frozen=True)
class Types:
    """With no column, every case is of the first type."""

    column: Column | None
    names: tuple[str, ...]

    def read(self, table: Table, where: str) -> Ints:
        if self.column is None:
            return np.zeros(table.cells.height, dtype=np.int32)
        require_columns(table.cells.columns, [self.column.name], where)
        cells, name = table.cells.get_column(self.column.name), quoted(self.column.name)
        if ((types := match_names(self.column, cells, self.names)) < 0).any():
            if (text := as_text(cells[row := int((types < 0).argmax())])) is None:
                raise Invalid(f"Row {row} of {where} has no type in the column {name}.")
            raise Invalid(f"No rule covers the type {quoted(text)}, in the column {name} at row {row} of {where}.")
        return types


@dataclass(frozen=True)
class Inputs:
    numbers: tuple[Column, ...] = ()
    categories: tuple[Category, ...] = ()
    texts: tuple[str, ...] = ()
    embedded: tuple[str, ...] = ()
    embedding_model: str | None = None  # its digest
    candidates: tuple[Column, ...] = ()

    @cached_property
    def names(self) -> list[str]:
        """In the order of the engine's features."""
        named: list[Column | Category] = [*self.numbers, *self.categories, *self.candidates]
        return [*(one.name for one in named), *self.texts, *self.embedded]

    def open(self, table: Table, where: str, labels: Sequence[str], embed: Embed) -> Callable[[Ints], Cases]:
        """Checks every row now, and returns what reads some of them."""
        require_columns(table.cells.columns, self.names, where)
        numbers = [numbers_in(table, column.name).to_numpy() for column in self.numbers]
        levels = (codes_in(table, one.name, pl.Series(one.levels, dtype=pl.String)) for one in self.categories)
        codes: list[Ints] = [some.to_numpy().astype(np.int8) for some in levels]
        codes += [read_labels(table, column, labels, where) for column in self.candidates]
        written = {name: table.cells.get_column(name) for name in (*self.texts, *self.embedded)}

        def take(rows: Ints) -> Cases:
            texts = {name: [as_text(cell) or "" for cell in cells.gather(rows)] for name, cells in written.items()}
            return Cases(
                np.array([values[rows] for values in numbers], dtype=float).reshape(len(numbers), len(rows)),
                np.array([values[rows] for values in codes], dtype=np.int16).reshape(len(codes), len(rows)),
                tuple(texts[name] for name in self.texts),
                tuple(embed(name, rows, texts[name]) for name in self.embedded),
            )

        return take


def read_labels(table: Table, column: Column, labels: Sequence[str], where: str) -> Ints:
    """[row] -> its label, or -1 where the cell is empty."""
    places = match_names(column, cells := table.cells.get_column(column.name), labels)
    if (places == UNKNOWN).any():
        row, known = int((places == UNKNOWN).argmax()), listed([quoted(label) for label in labels], most=12)
        raise Invalid(
            f"The column {quoted(column.name)} has {quoted(as_text(cells[row]) or '')} at row {row} of {where}, which "
            f"is not a label. The labels are {known}. Add it to them, or leave the cell empty."
        )
    return places.clip(MISSING).astype(np.min_scalar_type(-len(labels)))
