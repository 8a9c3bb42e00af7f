"""A statement's rows as parts of a table. Whole columns are converted, which is faster than cell by cell."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import Any

import polars as pl
from sqlalchemy import BigInteger, Boolean, ColumnElement, Connection, Float, Integer, Select, Text, cast, type_coerce

from app.money import PLACES
from app.store.types import Moment, Money

type Reading = Callable[[], AbstractContextManager[Connection]]

ROWS_AT_ONCE = 20_000


def read_parts(reading: Reading, statement: Select[*tuple[Any, ...]], key: str = "id") -> Iterator[pl.DataFrame]:
    """In order of the key. Each part is read by itself, so a slow download holds no connection. JSON stays text."""
    columns, after = statement.selected_columns, 0
    plain, stored, conversions = zip(*map(_plan, columns.keys(), columns, strict=True), strict=True)
    statement = statement.with_only_columns(*plain).order_by(columns[key])
    while True:
        with reading() as connection:
            rows = connection.execute(statement.where(columns[key] > after).limit(ROWS_AT_ONCE)).all()
        cells = zip(*rows, strict=True) if rows else [()] * len(columns)
        part = pl.DataFrame(list(map(pl.Series, columns.keys(), cells, stored, strict=True))).select(conversions)
        yield part
        if len(rows) < ROWS_AT_ONCE:
            return
        after = part[key][-1]


def _plan(name: str, column: ColumnElement[Any]) -> tuple[ColumnElement[Any], type[pl.DataType], pl.Expr]:
    """What to select, what arrives, and what to make of it."""
    cells = pl.col(name)
    match column.type:
        case Money():
            return type_coerce(column, BigInteger), pl.Int64, (cells / 10**PLACES).round(PLACES)
        case Moment():
            return cast(column, Text), pl.String, cells.str.to_datetime("%F %T%.f", time_unit="us", time_zone="UTC")
        case Boolean():
            return cast(column, Integer), pl.Int64, cells.cast(pl.Boolean)
        case Integer():
            return column, pl.Int64, cells
        case Float():
            return column, pl.Float64, cells
    return cast(column, Text), pl.String, cells
