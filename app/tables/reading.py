"""Deciding whether columns of text hold numbers or dates, and how their file writes those."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Literal, NoReturn

import polars as pl

from app.errors import Invalid
from app.tables.dates import Dating, may_hold_dates
from app.tables.numbers import MISSING_MARKS, read_numbers, split_unit
from app.tables.options import DecimalMark
from app.tables.sheet import Sheet, blank
from app.wording import quoted

type Kind = Literal["number", "date", "category"]

CODE = r"^(?:0[0-9]+|[+-]?[0-9]{16,})$"  # as a number it would lose its leading zeros or its last digits
ONLY_WITH_A_POINT = r"\.(?:[0-9]{1,2}|[0-9]{4,})$|^-?0?\."
FEW_VALUES, FEW_WORDS, STRAY_SHARE = 20, 3, 0.05


class Reading:
    """One column as numbers, with each decimal mark that it might have."""

    def __init__(self, texts: pl.Series, *, is_pointed: bool = False) -> None:
        self.name, self.marks = texts.name, list[str]()
        self.texts, self.unit = split_unit(texts.alias(""))
        self.by_mark: dict[DecimalMark, pl.Series] = {"point": read_numbers(self.texts, "point")}
        if not self._fits("point"):
            self.texts, self.marks = _blank_marks(self.texts, self.by_mark["point"])
        # Most columns rule out the comma by one of their first cells, which saves reading them twice.
        if not is_pointed and not (self._fits("point") and self.texts.head(100).str.contains(ONLY_WITH_A_POINT).any()):
            has_marks = self.texts.str.contains("[.,]").any()
            self.by_mark["comma"] = read_numbers(self.texts, "comma") if has_marks else self.by_mark["point"]
        self.fitting = [mark for mark in self.by_mark if self._fits(mark)]
        self.proven_mark = self.fitting[0] if len(self.fitting) == 1 and not is_pointed else None
        self.likeliest = max(self.by_mark.values(), key=pl.Series.count)

    @cached_property
    def strays(self) -> pl.Series:
        return _find_strays(self.texts, self.likeliest)

    def numbers(self, sheet: Sheet, file_mark: DecimalMark | None) -> pl.Series:
        """Null where a cell is no number."""
        if len(self.fitting) < len(self.by_mark) or len(self.by_mark) == 1:
            return self.likeliest
        differing = (self.by_mark["point"] != self.by_mark["comma"]).arg_true()
        if file_mark or differing.is_empty():
            return self.by_mark[file_mark or "point"]
        row = differing[0]
        if "." in self.texts[row] and sheet.options.delimiter != "semicolon":
            return self.by_mark["point"]
        raise Invalid(
            f"In column {quoted(self.name)}, {quoted(self.texts[row])} on {sheet.locate(row)} could be "
            f"{self.by_mark['point'][row]:g} or {self.by_mark['comma'][row]:g}. "
            "Say whether the decimal mark is a point or a comma (decimal_mark)."
        )

    def _fits(self, mark: DecimalMark) -> bool:
        return 0 < self.by_mark[mark].count() == self.texts.count()


class Readings:
    """Some columns of one sheet. What one of them proves about the file settles another that is in doubt."""

    def __init__(self, sheet: Sheet, kinds: Mapping[str, Kind | None], *, cautious: bool = True) -> None:
        """Where a kind is None it is worked out. `cautious` keeps codes as text, and refuses slips."""
        self._sheet, self._kinds, self._cautious = sheet, kinds, cautious
        self.numbers: dict[str, Reading] = {}
        self._dates: dict[str, Dating] = {}
        self.marks: set[str] = set()  # as the file spells them
        for name, kind in kinds.items():
            texts = sheet.cells.get_column(name)
            if kind == "date" or (kind is None and may_hold_dates(texts.alias(""))):
                self._dates[name] = Dating(_blank_marks(texts)[0])
            elif kind or texts.alias("").str.contains(r"^[^\p{L}]*\p{N}").any():
                self.numbers[name] = one = Reading(texts, is_pointed=name in sheet.pointed)
                self.marks.update(one.marks if one.fitting else ())
        self._mark = sheet.options.decimal_mark or _agreed(one.proven_mark for one in self.numbers.values())
        self._order = _agreed(one.proven_order for one in self._dates.values())

    def read(self, name: str) -> tuple[Kind, pl.Series, str]:
        """Its kind, its cells and their unit."""
        is_chosen = self._kinds.get(name) is not None
        if dating := self._dates.get(name):
            likeliest = max(dating.by_order.values(), key=pl.Series.count)
            if self._holds("dates", name, dating.texts, likeliest):
                dates = dating.dates(self._sheet, self._order)
                if dates.count() < likeliest.count():
                    self._refuse("dates", name, dating.texts, _find_strays(dating.texts, dates)[0])
                return "date", dates, ""
        elif one := self.numbers.get(name):
            is_code = self._cautious and not is_chosen and one.texts.str.contains(CODE).any()
            if not is_code and self._holds("numbers", name, one.texts, one.likeliest):
                return "number", one.numbers(self._sheet, self._mark), one.unit
        return "category", self._sheet.cells.get_column(name), ""

    def _holds(self, what: str, name: str, texts: pl.Series, values: pl.Series) -> bool:
        """A slip, or a private word for missing, must not turn all the measurements around it into names."""
        is_chosen = self._kinds[name] is not None
        if values.count() == texts.count():
            return is_chosen or values.count() > 0
        strays = _find_strays(texts, values)
        are_few = len(strays) <= STRAY_SHARE * texts.count() or texts.gather(strays).n_unique() <= FEW_WORDS
        if is_chosen or (self._cautious and are_few and values.drop_nulls().n_unique() > FEW_VALUES):
            self._refuse(what, name, texts, strays[0])
        return False

    def _refuse(self, what: str, name: str, texts: pl.Series, row: int) -> NoReturn:
        is_chosen = self._kinds[name] is not None
        raise Invalid(
            f"The column {quoted(name)} {'must hold' if is_chosen else 'holds'} {what}, but {self._sheet.locate(row)} "
            f"has {quoted(texts[row])}. Correct it, or name it as a mark for a missing cell (missing)"
            f"{'' if is_chosen else ', or make the column a category (columns)'}."
        )


def _blank_marks(texts: pl.Series, values: pl.Series | None = None) -> tuple[pl.Series, list[str]]:
    words = (texts if values is None else texts.filter(values.is_null())).unique()
    marks = words.filter(words.str.to_lowercase().is_in(MISSING_MARKS)).to_list()
    return blank(texts, texts.is_in(marks)) if marks else texts, marks


def _find_strays(texts: pl.Series, values: pl.Series) -> pl.Series:
    return (values.is_null() & texts.is_not_null()).arg_true()


def _agreed[T](proofs: Iterable[T | None]) -> T | None:
    proven = set(proofs) - {None}
    return proven.pop() if len(proven) == 1 else None
