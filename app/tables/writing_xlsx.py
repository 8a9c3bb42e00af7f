"""Writing xlsx. XlsxWriter makes the workbook and its header. The rows are added as XML, thirty times as fast."""

import io
import re
import zipfile
from collections.abc import Iterator
from itertools import chain
from typing import IO

import polars as pl

from app.errors import TooLarge
from app.wording import quoted

MOST_ROWS, MOST_CELL_LENGTH = 1_048_575, 32_767
SHEET = "xl/worksheets/sheet1.xml"
ELSEWHERE = "which is all that xlsx can hold. Choose another format."
# The format's own escape, _xHHHH_, stands for what XML forbids or would change.
_FORBIDDEN = [code for code in (*range(32), 0xFFFE, 0xFFFF) if chr(code) not in "\t\n"]
_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"} | {chr(code): f"_x{code:04X}_" for code in _FORBIDDEN}


def write_workbook(parts: Iterator[pl.DataFrame], file: IO[bytes]) -> None:
    first = next(parts)
    with _make_empty(first.columns) as empty, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book:
        for name in empty.namelist():
            if name != SHEET:
                book.writestr(name, empty.read(name))
        above, end, below = re.sub(rb"<dimension [^>]*>", b"", empty.read(SHEET)).partition(b"</sheetData>")
        with book.open(SHEET, "w") as sheet:
            sheet.write(above)
            rows = 0
            for part in chain([first], parts):
                if (rows := rows + part.height) > MOST_ROWS:
                    raise TooLarge(f"The table has more than {MOST_ROWS:,} rows, {ELSEWHERE}")
                sheet.write(_write_rows(part, rows - part.height + 2))
            sheet.write(end + below)


def _make_empty(names: list[str]) -> zipfile.ZipFile:
    import xlsxwriter  # here, since few need it

    with xlsxwriter.Workbook(file := io.BytesIO(), {"in_memory": True}) as book:
        sheet, bold = book.add_worksheet(), book.add_format({"bold": True})
        for place, name in enumerate(names):
            sheet.write_string(0, place, name, bold)
            sheet.set_column(place, place, min(40, max(12, len(name) + 2)))
        sheet.freeze_panes(1, 0)
    return zipfile.ZipFile(file)


def _write_rows(part: pl.DataFrame, first_line: int) -> bytes:
    start = pl.format('<row r="{}">', pl.int_range(first_line, first_line + pl.len()))
    cells = (_write_cells(cells, pl.nth(place)).fill_null("<c/>") for place, cells in enumerate(part))
    rows = part.select(pl.concat_str(start, *cells, pl.lit("</row>")))
    rows.write_csv(file := io.BytesIO(), include_header=False, quote_style="never")
    return file.getvalue()


def _write_cells(cells: pl.Series, column: pl.Expr) -> pl.Expr:
    if cells.dtype == pl.Boolean:
        return pl.format('<c t="b"><v>{}</v></c>', column.cast(pl.Int8))
    if cells.dtype.is_numeric():
        return pl.format("<c><v>{}</v></c>", pl.when(column.is_finite()).then(column))
    if (cells.alias("").cast(pl.String).str.len_chars() > MOST_CELL_LENGTH).any():
        raise TooLarge(
            f"A cell in column {quoted(cells.name)} has more than {MOST_CELL_LENGTH:,} characters, {ELSEWHERE}"
        )
    text = column.cast(pl.String).str.replace_all("_(x[0-9A-Fa-f]{4})", "_x005F_${1}").str.replace_many(_ESCAPES)
    return pl.format('<c t="inlineStr"><is><t>{}</t></is></c>', text)
