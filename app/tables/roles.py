"""What a column is for: said by the user, marked in an ezr header, or seen to be an id."""

import re
from collections.abc import Sequence
from typing import Literal

import polars as pl

from app.tables.prose import holds_prose

type Role = Literal["feature", "id", "min", "max", "label", "ignored"]

EZR_ROLES: dict[str, Role] = {"-": "min", "+": "max", "!": "label", "X": "ignored"}
FEWEST_UNNAMED_IDS = 20
_NAMES_AN_ID = re.compile(r"(?:^|[\W_])(?i:id|uuid|guid)$|[a-z](?:Id|ID)$|^(?i:id)[\W_]")
_NAMES_A_COUNT = re.compile(
    r"(?i)(?:^|[\W_])(?:row|index|idx|case|item|sample|record|number|no\.?|nr\.?)$|^#$|^unnamed|^column 1$"
)


def looks_like_id(cells: pl.Series) -> bool:
    """Numbers need a name that says so: a grid of settings may count from 1 too."""
    name, cells = cells.name, cells.alias("")
    is_text, count = cells.dtype == pl.String, cells.count()
    if _NAMES_AN_ID.search(name):
        return (is_text or bool((cells % 1 == 0).all())) and cells.drop_nulls().n_unique() > max(1, count / 2)
    if not is_text:
        return count > 2 and bool(_NAMES_A_COUNT.search(name)) and bool((cells.diff() == 1).all())
    all_differ = all(some.is_unique().all() for some in (cells.head(1000).drop_nulls(), cells.drop_nulls()))
    return count >= FEWEST_UNNAMED_IDS and all_differ and not holds_prose(cells)


def fits_ezr(names: Sequence[str]) -> bool:
    """`Age 65+` and `TAX` are ordinary names, so it takes a goal or a label that is marked after a word."""
    return any(re.search(r"^[A-Z].*[^\d\s+-][+-]$|^[A-Z]\w*[+-]$|\w!$", name) for name in names)
