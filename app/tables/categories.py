"""Making a column of words the same however it was typed: one spelling of each, and null where one is missing."""

from collections.abc import Collection, Sequence

import polars as pl

from app.tables.numbers import ERROR_MARKS
from app.tables.sheet import blank
from app.wording import listed, quoted

MOST_LEVELS = 1000


def tidy_category(texts: pl.Series, file_marks: Collection[str]) -> tuple[pl.Series, list[str]]:
    """`file_marks` are what the file's other columns have for a missing number. Also returns notes of what changed."""
    name, texts, notes = quoted(texts.name), texts.alias("level"), []
    levels = texts.drop_nulls().unique(maintain_order=True)
    marks = levels.filter(levels.is_in([*file_marks, *map(str.upper, ERROR_MARKS)])).to_list()
    others = levels.filter(~levels.is_in(marks)) if marks else levels
    if marks := [mark for mark in marks if not _is_one_of(mark, others)]:
        texts = blank(texts, texts.is_in(marks))
        notes.append(f"In column {name}, {listed(list(map(quoted, marks)))} is read as missing.")
    if len(others) <= MOST_LEVELS and (spellings := find_spellings(texts)):
        texts = texts.replace(spellings)
        pairs = [f"{quoted(odd)} as {quoted(usual)}" for odd, usual in spellings.items()]
        notes.append(f"Column {name} has one word in several letter cases, and reads {listed(pairs)}.")
    return texts, notes


def _is_one_of(mark: str, levels: pl.Series) -> bool:
    """NA among codes in capitals is Namibia or North America, and a dash beside a plus is a sign."""
    if mark == "NA":
        return len(levels) > 0 and bool(levels.str.contains("^[A-Z]{2,5}$").all())
    return mark == "-" and "+" in levels


def find_spellings(texts: pl.Series, preferred: Sequence[str] = ()) -> dict[str, str]:
    """From each rarer spelling to the usual. Only among words: in a genotype such as Aa, the case is the meaning."""
    levels = texts.drop_nulls().unique(maintain_order=True)
    rivals = levels.filter(levels.str.to_lowercase().is_duplicated()).to_list()
    is_word = (one in (one.lower(), one.upper(), one.title(), one.capitalize()) for one in rivals)
    if not rivals or not all(is_word) or not levels.str.contains(r"\p{L}{3}").any():
        return {}
    counts, usual = dict(texts.alias("level").value_counts().iter_rows()), dict[str, str]()
    for level in sorted(rivals, key=lambda level: (level not in preferred, -counts[level])):
        usual.setdefault(level.lower(), level)
    return {level: usual[level.lower()] for level in rivals if level != usual[level.lower()]}
