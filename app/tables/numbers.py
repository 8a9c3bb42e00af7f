"""Numbers as people write them: with a decimal point or comma, and with or without thousands separators."""

import polars as pl

from app.errors import Invalid
from app.tables.options import DecimalMark
from app.tables.sheet import blank
from app.wording import quoted

ERROR_MARKS = ["#n/a", "#div/0!", "#value!", "#num!", "#ref!", "#name?"]  # of spreadsheets
MISSING_MARKS = ["?", "na", "n/a", "nan", "null", "-", "–", "—", "\\n", *ERROR_MARKS]
_SPACES = " '’"
_UNIT = r"[\p{Sc}%]"


def _pattern(point: str, group: str) -> str:
    whole = rf"[0-9]+|[1-9][0-9]{{0,2}}(?:[{group}{_SPACES}][0-9]{{3}})+"
    return rf"^[+-]?(?:(?:{whole})(?:[{point}][0-9]*)?|[{point}][0-9]+)(?:[eE][+-]?[0-9]+)?$"


_PATTERNS = {"point": _pattern(".", ","), "comma": _pattern(",", ".")}


def read_numbers(texts: pl.Series, mark: DecimalMark) -> pl.Series:
    """Null wherever the text is not a finite number."""
    numbers = texts.cast(pl.Float64, strict=False)
    if mark == "comma" or numbers.count() < texts.count():
        # Words, or marks among plain numbers, are not worth a closer look.
        odd = texts if mark == "comma" else texts.filter(numbers.is_null())
        if odd.str.contains(r"[A-DF-Za-df-z]|^\W+$").all():
            return numbers.clear(len(numbers)) if mark == "comma" else blank(numbers, ~numbers.is_finite())
        texts = _plainly(texts)
        bare = texts.str.replace_all(f"[{',' if mark == 'point' else '.'}{_SPACES}]", "")
        bare = bare.str.replace(",", ".", literal=True)
        numbers = blank(bare.cast(pl.Float64, strict=False), ~texts.str.contains(_PATTERNS[mark]))
    return blank(numbers, ~numbers.is_finite())


def _plainly(texts: pl.Series) -> pl.Series:
    """With ordinary digits and spaces, and the minus sign in front where accountants write (5.00) or 5.00-."""
    plain = texts.str.normalize("NFKC").str.replace("−", "-", literal=True)
    return plain.str.replace(r"^\(([0-9][^()]*)\)$|^([0-9][^-]*[.,][0-9]+)-$", "-${1}${2}")


def split_unit(texts: pl.Series) -> tuple[pl.Series, str]:
    """Without the currency or percent sign, if every number has the same one; and that sign."""
    first = texts.drop_nulls().head(100)
    if not first.str.contains(_UNIT).any():
        return texts, ""
    units = texts.filter(texts.str.contains(r"^[^#]*\d")).str.extract(_UNIT, 0).unique()
    if len(units) != 1 or units[0] is None:
        return texts, ""
    return texts.str.replace(rf"\s*{_UNIT}\s*", ""), units[0]


def read_typed_number(text: str, what: str) -> float:
    """One number from a form, where either decimal mark is accepted."""
    texts = pl.Series([text.strip()])
    with_point, with_comma = read_numbers(texts, "point")[0], read_numbers(texts, "comma")[0]
    if with_point is None and with_comma is None:
        raise Invalid(f"{what} must be a finite number, not {quoted(text)}.")
    if "," in text and None not in (with_point, with_comma):
        raise Invalid(f"{what} could be {with_point:g} or {with_comma:g}. Type it as one of those.")
    return float(with_comma if with_point is None else with_point)
