"""Finding the header among the first rows of a delimited file or a worksheet."""

import re
from dataclasses import dataclass

from app.errors import Invalid

type Record = tuple[int, list[str]]  # the line it starts on, and its cells

SAMPLE_LINES = 30
LOOKS_NUMERIC = re.compile(r"\s*[+-]?[.,]?\d[\d.,]*([eE][+-]?\d+)?\s*")


@dataclass(frozen=True)
class Header:
    line: int  # 0 if there is none
    names: list[str]
    notes: tuple[str, ...]


def choose_header(top: list[Record], line: int | None) -> Header:
    """`top` has the first records that are not blank, and reaches the `line` if one is given."""
    if not top:
        raise Invalid("The file is empty.")
    if line == 0:
        return Header(0, [f"column {place + 1}" for place in range(len(top[0][1]))], ())
    line = line or _find_header(top)
    if (names := dict(top).get(line)) is None:
        raise Invalid(f"No row starts on line {line}, so that cannot be the header (header_row).")
    notes = [f"The header is line {line}; what stands above it was left out."] * (line > top[0][0])
    if 2 * sum(bool(LOOKS_NUMERIC.fullmatch(name)) for name in names) >= count_filled(names):
        notes.append(f"Line {line} is read as the header, though it has numbers. If it is a case, set header_row to 0.")
    return Header(line, names, tuple(notes))


def count_filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _find_header(top: list[Record]) -> int:
    width = max(count_filled(cells) for _, cells in top)
    margin = min(next(i for i, cell in enumerate(cells) if cell.strip()) for _, cells in top)
    # A title starts in the first cell and fills at most half of the table's width.
    start = next(i for i, (_, cells) in enumerate(top) if not cells[margin].strip() or 2 * count_filled(cells) > width)
    (first_line, first), (line, header), below = top[0], top[start], top[start + 1 :]
    alike = [cells for _, cells in below if len(cells) == len(header)]
    is_table = start > 0 and len(alike) > 0.7 * len(below)
    set_apart = line > top[start - 1][0] + 1
    heads_numbers = not any(map(LOOKS_NUMERIC.fullmatch, header)) and any(
        any(column) and all(map(LOOKS_NUMERIC.fullmatch, filter(None, column))) for column in zip(*alike, strict=True)
    )
    if is_table and (set_apart or heads_numbers):
        return line
    if is_table and len(first) == 1 and not all(map(LOOKS_NUMERIC.fullmatch, header)):
        raise Invalid(
            f"Line {first_line} could be a title or the header of a single column. Say which line is the header "
            f"(header_row): {line} or {first_line}."
        )
    # A header would name more than one of three columns.
    return line if is_table and count_filled(first) == 1 < len(header) - margin - 1 else first_line
