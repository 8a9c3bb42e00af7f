"""From a sheet of text to a typed table. A column is typed as a whole, never from its first rows."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import polars as pl
from pydantic import BaseModel, ConfigDict

from app.errors import Invalid
from app.tables.categories import tidy_category
from app.tables.numbers import read_numbers
from app.tables.reading import Kind, Readings
from app.tables.roles import EZR_ROLES, Role, fits_ezr, looks_like_id
from app.tables.sheet import Cell, Sheet, as_text, blank, whole_if_possible
from app.tables.stray_rows import refuse_total, refuse_units
from app.wording import listed, quoted

type HeaderStyle = Literal["plain", "ezr"]

EZR_NOTE = "Some column names end in +, - or !. If those mark goals or a label, choose the ezr header style."


class Choice(BaseModel):
    """What the user says of a column. A chosen `category` keeps every cell exactly as it is written."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    kind: Kind | None = None
    role: Role | None = None


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind
    role: Role = "feature"
    unit: str = ""  # a currency or percent sign that its numbers were written with


@dataclass(frozen=True, eq=False)
class Table:
    columns: tuple[Column, ...]
    cells: pl.DataFrame
    notes: tuple[str, ...] = ()

    def column(self, name: str) -> Column:
        for column in self.columns:
            if column.name == name:
                return column
        raise Invalid(
            f"The pool has no column {quoted(name)}. It has {listed([quoted(c.name) for c in self.columns])}."
        )

    def features(self, hidden: Collection[str], role: Role = "feature") -> list[Column]:
        return [column for column in self.columns if column.role == role and column.name not in hidden]

    def units(self, hidden: Collection[str] = ()) -> dict[str, str]:
        return {column.name: column.unit for column in self.columns if column.unit and column.name not in hidden}

    def case(self, row: int, hidden: Collection[str] = ()) -> dict[str, Cell]:
        cells = zip(self.columns, self.cells.row(row), strict=True)
        return {c.name: whole_if_possible(v) if isinstance(v, float) else v for c, v in cells if c.name not in hidden}


def type_columns(sheet: Sheet, style: HeaderStyle = "plain", chosen: Mapping[str, Choice] | None = None) -> Table:
    names, is_plain = sheet.cells.columns, style == "plain"
    choices = dict.fromkeys(names, Choice()) | dict(chosen or {})
    if unknown := [quoted(name) for name in list(choices)[len(names) :]]:
        raise Invalid(f"The table has no column {listed(unknown)}. It has {listed(list(map(quoted, names)))}.")
    kinds = {name: choices[name].kind or (None if is_plain or _is_ezr_number(name) else "category") for name in names}
    readings = Readings(sheet, {name: kind for name, kind in kinds.items() if kind != "category"}, cautious=is_plain)
    if is_plain:
        refuse_units(sheet, readings)
    columns, typed, notes = [], [], list(sheet.notes)
    for texts in sheet.cells:
        name, choice = texts.name, choices[texts.name]
        kind, cells, unit = readings.read(name)
        if kind == "category" and not choice.kind:
            cells, said = tidy_category(texts, readings.marks) if is_plain else (blank(texts, texts == "?"), [])
            notes += said
        if kind == "date" and len(rows := (cells != texts).arg_true()):
            notes.append(f"Column {quoted(name)} holds dates: {quoted(texts[rows[0]])} is read as {cells[rows[0]]}.")
        marked = None if is_plain else EZR_ROLES.get(name[-1:])
        typed.append(cells := cells.alias(name))
        role = choice.role or marked or ("id" if kind != "date" and looks_like_id(cells) else "feature")
        columns.append(Column(name, kind, role, unit))
    refuse_total(sheet, typed)
    if is_plain and fits_ezr([name for name in names if not choices[name].role]):
        notes.append(EZR_NOTE)
    return Table(tuple(columns), pl.DataFrame(typed), tuple(notes))


def spell_as(column: Column, cells: Sequence[Cell]) -> pl.Series:
    """Cells from elsewhere, spelt as the column's own are when cast to text: among numbers, "2.50" is "2.5"."""
    texts = pl.Series([as_text(cell) for cell in cells], dtype=pl.String)
    if column.kind != "number":
        return texts
    bare = texts.str.replace(column.unit, "", literal=True).str.strip_chars()
    return read_numbers(bare, "point").fill_null(read_numbers(bare, "comma")).cast(pl.String).fill_null(texts)


def _is_ezr_number(name: str) -> bool:
    return name[:1].isupper() or name.endswith(("+", "-"))
