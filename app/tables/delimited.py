"""Reading CSV and its relatives as people save them. No row is dropped, padded or merged without a word."""

import csv
import re
from collections.abc import Iterator
from itertools import batched, islice

import polars as pl

from app.errors import Invalid
from app.tables.grid import SAMPLE_LINES, Record, choose_header, count_filled
from app.tables.options import DELIMITER_NAMES, FileOptions
from app.tables.sheet import MOST_CELL_LENGTH, check_size
from app.tables.source import CELLS_AT_ONCE, Part, Source, make_part
from app.wording import counted

DELIMITERS = ",;\t|"
NO_DELIMITER = DELIMITER_NAMES["none"]  # cannot occur, since a file that holds it is refused
SAMPLE_CHARACTERS, CHARACTERS_AT_ONCE = 40_000, 4_000_000
MOST_SNIFFED = 5000  # CleverCSV's time grows with the square of a cell's length
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")

csv.field_size_limit(MOST_CELL_LENGTH)


class _Cursor:
    def __init__(self, text: str, delimiter: str) -> None:
        self.text, self.delimiter, self.place, self.line = text, delimiter, 0, 1

    def records(self, until: int) -> Iterator[Record]:
        """Each that starts before that place and is not blank."""
        # Spaces may pad a quoted cell, as in `a, "b, c"`.
        reader = csv.reader(self._lines(), delimiter=self.delimiter, strict=True, skipinitialspace=True)
        while self.place < until:
            line = self.line
            try:
                cells = next(reader)
            except csv.Error as error:
                if "field limit" in str(error):
                    cause = f"has a cell longer than {MOST_CELL_LENGTH:,} characters, or a quote that is never closed"
                else:
                    cause = (
                        'has a quote that is never closed, or text after a closing quote. Inside quotes, write " as ""'
                    )
                raise Invalid(f"The row that starts on line {line} {cause}.") from error
            if cells and (cells[0].strip() or "".join(cells).strip()):
                yield line, cells

    def skip_to(self, line: int) -> None:
        for _ in islice(self._lines(), line - self.line):
            pass

    def _lines(self) -> Iterator[str]:
        for match in _LINE.finditer(self.text, self.place):
            self.place, self.line = match.end(), self.line + 1
            yield match[0]


def open_delimited(text: str, options: FileOptions) -> Source:
    first_line = options.header_row or 1
    (cursor := _Cursor(text, "")).skip_to(first_line)
    opening = text[cursor.place : cursor.place + SAMPLE_CHARACTERS]
    delimiter = DELIMITER_NAMES[options.delimiter] if options.delimiter else _find_delimiter(opening)
    top = _read_top(text, delimiter, first_line)
    if first_line > 1:
        top.insert(0, (0, []))  # whatever stands above need not be CSV
    header = choose_header(top, options.header_row)
    check_size(0, len(header.names))
    if len(header.names) == 1 and not options.delimiter:
        delimiter = NO_DELIMITER
    cursor = _Cursor(text, delimiter)
    if header.line:
        cursor.skip_to(header.line)
        next(cursor.records(len(text)))
    name = next(name for name, character in DELIMITER_NAMES.items() if character == delimiter)
    found = {"delimiter": name, "header_row": header.line}
    return Source(header.names, _read_parts(cursor, header.names), found, header.notes)


def _read_top(text: str, delimiter: str, first_line: int = 1) -> list[Record]:
    (cursor := _Cursor(text, delimiter)).skip_to(first_line)
    return list(islice(cursor.records(len(text)), SAMPLE_LINES))


def _find_delimiter(opening: str) -> str:
    import clevercsv  # here, since it is slow to load

    lines = [match[0] for match in islice(_LINE.finditer(opening), SAMPLE_LINES)]
    sample, first = "".join(lines)[:MOST_SNIFFED], "".join(lines[:1])
    dialect = clevercsv.Detector().detect(sample, delimiters=DELIMITERS) if sample.strip() else None
    own = max(DELIMITERS, key=first.count)
    delimiter = (dialect and dialect.delimiter) or own
    # Cells that hold lists, as in `a;b;c`, can outvote the delimiter that the header and every row share.
    return own if delimiter not in first and own in first and _is_even(opening, own) else delimiter


def _is_even(opening: str, delimiter: str) -> bool:
    whole = opening if len(opening) < SAMPLE_CHARACTERS else opening.rpartition("\n")[0]
    try:
        return len({len(cells) for _, cells in _read_top(whole, delimiter)}) == 1
    except Invalid:
        return False


def _read_parts(cursor: _Cursor, header: list[str]) -> Iterator[Part]:
    text, width = cursor.text, len(header)
    while cursor.place < len(text):
        end = _find_break(text, cursor.place)
        if (part := _read_regular(cursor, end, width)) is not None:
            yield part
            continue
        for some in batched(cursor.records(end), max(1, CELLS_AT_ONCE // width), strict=False):
            rows = (cells if len(cells) == width else _fit(line, cells, header) for line, cells in some)
            yield make_part(zip(*rows, strict=True), [line for line, _ in some], cursor.place / len(text))


def _find_break(text: str, start: int) -> int:
    """The end of a line some way on, outside quotes if one is near."""
    end = text.find("\n", start + CHARACTERS_AT_ONCE) + 1 or len(text)
    quotes = text.count('"', start, end)
    while quotes % 2 and end < min(len(text), start + 2 * CHARACTERS_AT_ONCE):
        end, last = text.find("\n", end) + 1 or len(text), end
        quotes += text.count('"', last, end)
    return end


def _read_regular(cursor: _Cursor, end: int, width: int) -> Part | None:
    """Polars is twenty times as fast, but pads short rows and guesses at quotes. It gets text that needs neither."""
    text, delimiter = cursor.text[cursor.place : end], cursor.delimiter
    if delimiter == " " or text.startswith("\ufeff") or not (body := text.rstrip("\r\n")):
        return None
    between = rf"\x{ord(delimiter):02x}"
    cell = rf'(?:"(?:[^"\r]|""|\r\n)*"|[^"\r\n{between}]*)'
    if not pl.Series([body]).str.contains(rf"\A{cell}(?:(?:{between}|\r?\n){cell})*\z").item():
        return None
    try:
        schema = {str(place): pl.String for place in range(width)}
        cells = pl.read_csv(f"{body}\n".encode(), has_header=False, separator=delimiter, schema=schema)
    except pl.exceptions.PolarsError:
        return None

    def count_within(character: str) -> pl.Series:
        return cells.select(pl.sum_horizontal(pl.all().str.count_matches(character, literal=True))).to_series()

    spare = body.count(delimiter) - cells.height * (width - 1)
    if (spare or '"' in body) and spare != count_within(delimiter).sum():
        return None
    lines = pl.int_range(cursor.line, cursor.line + cells.height, eager=True)
    if body.count("\n") >= cells.height:
        lines += count_within("\n").cum_sum().shift(fill_value=0)
    cursor.place, cursor.line = end, cursor.line + body.count("\n") + len(_LINE.findall(text, len(body)))
    return Part(cells, lines, end / len(cursor.text))


def _fit(line: int, cells: list[str], header: list[str]) -> list[str]:
    """Trailing delimiters are harmless. Any other difference in width may have shifted cells into wrong columns."""
    if count_filled(cells[len(header) :]) or count_filled(header[len(cells) :]):
        raise Invalid(
            f"Line {line} has {counted(len(cells), 'cell')}, but the header has {len(header)}. Give every row the "
            "same number of cells, and put a cell that contains the delimiter in double quotes."
        )
    return (cells + [""] * len(header))[: len(header)]
