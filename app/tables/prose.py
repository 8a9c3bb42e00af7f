"""Telling free text from a category."""

import polars as pl

MOST_LOOKED_AT, FEW_VALUES = 2000, 20
_WORD = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]{2}|\b\p{L}{2,}"


def holds_prose(cells: pl.Series) -> bool:
    """Its cells are sentences, or they are phrases of which most differ."""
    if cells.dtype != pl.String or not cells.count():
        return False
    known = cells.alias("").drop_nulls()
    some = known.gather_every(1 + len(known) // MOST_LOOKED_AT).str.slice(0, 200)
    # An id such as 5f3a-be01-cafe has runs of letters too, but no spaces.
    words = some.str.count_matches(_WORD) * some.str.contains(r"\s|[^\x00-\x7f]")
    distinct, usual = some.n_unique(), words.sum() / len(some)
    if distinct <= FEW_VALUES:
        return usual >= 3 and distinct > len(some) / 2
    return usual >= 3 or (usual >= 1.5 and distinct > len(some) / 5)
