"""Dates as people write them. A column of them is kept as ISO 8601 text, and counts as a number of days."""

import re

import polars as pl

from app.errors import Invalid
from app.tables.options import DateOrder
from app.tables.sheet import Sheet, blank
from app.wording import quoted

_TIME = r"(?P<hour>[01]?\d|2[0-3]):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d(?:\.\d+)?))?"
_CLOCK = rf"(?:,?[ T]+{_TIME} ?(?P<half>[AaPp][Mm])?)?"
_ISO = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}(?:[T ][0-9]{2}:[0-9]{2}(?::[0-9]{2}(?:\.[0-9]+)?)?(?:Z|[+-][0-9]{2}:?[0-9]{2})?)?$"
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-zA-Z]{0,6}\.?"
# Each shape with its formats, day first and month first. A short year comes only with slashes: 1.2.10 is a version.
_SHAPES = {
    r"\d{4}[-/.]\d\d?[-/.]\d\d?": ("%Y %m %d",) * 2,
    r"\d\d?[-/]\d\d?[-/]\d{4}": ("%d %m %Y", "%m %d %Y"),
    r"\d\d?/\d\d?/\d\d": ("%d %m %y", "%m %d %y"),
    r"\d\d?\. ?\d\d?\. ?\d{4}": ("%d %m %Y",) * 2,
    rf"\d\d?[- ]{_MONTH}[- ]\d{{4}}": ("%d %B %Y",) * 2,
    rf"\d\d?-{_MONTH}-\d\d": ("%d %B %y",) * 2,
    rf"{_MONTH} \d\d?,? \d{{4}}": ("%B %d %Y",) * 2,
}
_WRITTEN = rf"^(?P<day>{'|'.join(_SHAPES)}){_CLOCK}$"
_EITHER = re.compile(f"{_WRITTEN}|{_ISO}")


def may_hold_dates(texts: pl.Series) -> bool:
    return any(map(_EITHER.match, texts.drop_nulls().head(20)))


class Dating:
    """One column, read with the day first and with the month first. Null wherever it is no date."""

    def __init__(self, texts: pl.Series) -> None:
        self.name, self.texts = texts.name, texts.alias("")
        is_iso = self.texts.str.contains(_ISO) & _read_days(self.texts).is_not_null()
        iso, rest = blank(self.texts, ~is_iso), self.texts.filter(~is_iso).unique()
        self.by_order: dict[DateOrder, pl.Series] = {"day_first": iso, "month_first": iso}
        if len(rest):
            for place, order in enumerate(self.by_order):
                rewritten = self.texts.replace_strict(rest, _rewrite(rest, place), default=None, return_dtype=pl.String)
                self.by_order[order] = iso.fill_null(rewritten)
        day_first, month_first = (dates.count() for dates in self.by_order.values())
        self.proven_order: DateOrder | None = None
        if day_first != month_first:
            self.proven_order = "day_first" if day_first > month_first else "month_first"

    def dates(self, sheet: Sheet, file_order: DateOrder | None) -> pl.Series:
        order = sheet.options.date_order or self.proven_order or file_order
        day_first, month_first = self.by_order.values()
        if order is None and len(differing := (day_first != month_first).arg_true()):
            row = differing[0]
            raise Invalid(
                f"In column {quoted(self.name)}, {quoted(self.texts[row])} on {sheet.locate(row)} could be "
                f"{day_first[row]} or {month_first[row]}. Say whether the day or the month comes first (date_order), "
                "or write the year first."
            )
        dates = self.by_order[order or "day_first"]
        # Programs write a day as its midnight.
        days = dates.str.replace(r"[ T]00:00(?::00(?:\.0+)?)?$", "")
        return days if (days.str.len_bytes() == len("2000-01-01")).all() else dates


def count_days(dates: pl.Series) -> pl.Series:
    """Since 1970, by the clock as it is written."""
    hours, minutes = (dates.str.slice(place, 2).cast(pl.Float64, strict=False).fill_null(0) for place in (11, 14))
    return _read_days(dates).cast(pl.Float64) + (hours + minutes / 60) / 24


def _read_days(texts: pl.Series) -> pl.Series:
    return texts.str.head(10).str.to_date("%Y-%m-%d", strict=False)


def _rewrite(texts: pl.Series, order: int) -> pl.Series:
    day, half = pl.col("day"), pl.col("half").str.to_lowercase()
    spaced = day.str.replace_all(r"[-/., ]+", " ").str.replace(r"(?i)\bsept\b", "sep")
    date = pl.coalesce(
        pl.when(day.str.contains(f"^(?:{shape})$")).then(spaced.str.to_date(formats[order], strict=False))
        for shape, formats in _SHAPES.items()
    )
    hour = pl.col("hour").cast(pl.Int32, strict=False)
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "pm"))
    clock = pl.format(" {}:{}:{}", hour.cast(pl.String).str.zfill(2), "minute", pl.col("second").fill_null("00"))
    parts = texts.str.extract_groups(_WRITTEN).struct.unnest()
    return parts.select(date.cast(pl.String) + clock.fill_null("")).to_series()
