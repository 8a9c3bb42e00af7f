"""Reading rows that name their own cells: JSON, JSON Lines, and the rows of a call."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import batched, chain, repeat
from typing import Any

from app.errors import Invalid, TooLarge
from app.tables.options import UNSAID, FileOptions
from app.tables.sheet import Cell, Sheet, check_size
from app.tables.source import Part, Source, gather, make_part
from app.wording import quoted

type Found = tuple[Any, int | None, float]  # a row, its line if that tells it apart, and the share read

LOOKS_LIKE_JSON = re.compile(r'\s*(?:\{\s*["}]|\[\s*[\[{\]])')
ROWS_AT_ONCE, MOST_DEPTH = 5000, 20
_SPACE = re.compile(r"\s*")
_DECODER = json.JSONDecoder()


def sheet_from_rows(rows: Sequence[Mapping[str, Cell]], options: FileOptions = UNSAID) -> Sheet:
    if not any(rows):
        raise Invalid("The table is empty: give at least one row with one column.")
    return gather(_open((row, None, 1) for row in rows), options)


def open_json(text: str) -> Source:
    start = _skip(text, 0)
    if text[start] == "[":
        return _open(_read_array(text, start + 1))
    first, end = _decode(text, start)
    if _skip(text, end) < len(text):
        return _open(_read_lines(text, start))
    lists = [name for name, cells in first.items() if cells and isinstance(cells, list) and isinstance(cells[0], dict)]
    if len(lists) == 1:
        notes = (f"The rows are those under {quoted(lists[0])}; the rest was left out.",) * (len(first) > 1)
        return _open(((row, None, 1) for row in first[lists[0]]), notes)
    if first and all(isinstance(cells, list | dict) for cells in first.values()):
        raise Invalid(
            'The JSON is not a list of rows. Save it as [{"column": value, …}, …]; pandas does with orient="records".'
        )
    return _open([(first, None, 1)])


def _open(rows: Iterable[Found], notes: tuple[str, ...] = ()) -> Source:
    header: list[str] = []
    return Source(header, _read_parts(rows, header), notes=notes)


def _read_parts(found: Iterable[Found], header: list[str]) -> Iterator[Part]:
    count = 0
    for some in batched(found, ROWS_AT_ONCE, strict=False):
        rows: list[dict[str, Any]] = []
        for row, line, _ in some:
            if not isinstance(row, dict):
                where = f"Row {count + len(rows)}" if line is None else f"Line {line}"
                raise Invalid(f'{where} is not an object. Write each row as {{"column": value, …}}.')
            rows.append(row)
        if dict in set(map(type, chain.from_iterable(map(dict.values, rows)))):
            rows = list(map(_flatten, rows))
        header[:] = dict.fromkeys(chain(header, chain.from_iterable(rows)))
        check_size(count := count + len(rows), len(header))
        if not header:
            raise Invalid("The first rows have no cells.")
        lines = [line for _, line, _ in some if line is not None]
        try:
            "".join(header).encode()
            yield make_part(
                (list(map(dict.get, rows, repeat(name), strict=False)) for name in header), lines or None, some[-1][2]
            )
        except UnicodeError as error:
            raise Invalid("A cell or a name holds half of a Unicode character, such as \\ud83d alone.") from error


def _flatten(row: dict[str, Any], depth: int = 1) -> dict[str, Any]:
    """`{"a": {"b": 1}}` has the column `a.b`."""
    if depth > MOST_DEPTH:
        raise TooLarge(f"A row has objects more than {MOST_DEPTH} deep, which is the limit.")
    flat = {name: cell for name, cell in row.items() if not isinstance(cell, dict)}
    for name in (name for name in row if name not in flat):
        for inner, cell in _flatten(row[name], depth + 1).items():
            if (path := f"{name}.{inner}") in flat:
                raise Invalid(f"A row has two cells that would both be called {quoted(path)}. Rename one.")
            flat[path] = cell
    return flat


def _read_array(text: str, place: int) -> Iterator[Found]:
    """One row at a time, since all of them as objects would take ten times the memory."""
    while not text.startswith("]", place := _skip(text, place)):
        row, place = _decode(text, place)
        yield row, None, place / len(text)
        if not text.startswith((",", "]"), place := _skip(text, place)):
            raise _broken(json.JSONDecodeError("Expecting ',' or ']'", text, place))
        place += text[place] == ","
    if (place := _skip(text, place + 1)) < len(text):
        raise _broken(json.JSONDecodeError("Extra data after the list of rows", text, place))


def _read_lines(text: str, place: int) -> Iterator[Found]:
    line, counted = 1, 0
    while place < len(text):
        line, counted = line + text.count("\n", counted, place), place
        row, end = _decode(text, place)
        yield row, line, end / len(text)
        place = _skip(text, end)


def _decode(text: str, place: int) -> tuple[Any, int]:
    try:
        return _DECODER.raw_decode(text, place)
    except json.JSONDecodeError as error:
        raise _broken(error) from error
    except (RecursionError, ValueError) as error:
        raise _broken(json.JSONDecodeError("Nested too deeply, or too long a number", text, place)) from error


def _skip(text: str, place: int) -> int:
    return match.end() if (match := _SPACE.match(text, place)) else place


def _broken(error: json.JSONDecodeError) -> Invalid:
    return Invalid(f"The JSON is broken on line {error.lineno}, at character {error.colno}: {error.msg}.")
