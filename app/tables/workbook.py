"""Reading one sheet of an xlsx workbook. Cells are taken as they are stored, not as they are formatted."""

import io
from collections import defaultdict
from collections.abc import Iterator
from itertools import batched, chain, islice
from typing import Any

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    SheetTypeEnum,
    SheetVisibleEnum,
    load_workbook,
)

from app.errors import Invalid
from app.tables.grid import SAMPLE_LINES, choose_header
from app.tables.options import FileOptions
from app.tables.sheet import check_size
from app.tables.source import CELLS_AT_ONCE, Part, Source, make_part, spell
from app.wording import listed, quoted

type Row = tuple[int, list[Any]]  # its number, as a spreadsheet shows it, and its cells


def list_worksheets(content: bytes) -> list[str]:
    return _list_names(_open(content))


def open_workbook(content: bytes, options: FileOptions) -> Source:
    names = _list_names(book := _open(content))
    if options.sheet is not None and options.sheet not in names:
        raise Invalid(f"The workbook has no sheet {quoted(options.sheet)}. It has {listed(list(map(quoted, names)))}.")
    sheets = (_load(book, name) for name in (names if options.sheet is None else [options.sheet]))
    if (sheet := next((sheet for sheet in sheets if sheet.height), None)) is None:
        raise Invalid("The workbook is empty." if options.sheet is None else "That sheet is empty.")
    check_size(0, sheet.width)
    rows = (row for row in _read_rows(sheet) if any(map(spell, row[1])))
    top = list(islice(rows, SAMPLE_LINES + (options.header_row or 0)))
    header = choose_header([(line, [spell(cell) or "" for cell in cells]) for line, cells in top], options.header_row)
    notes = header.notes
    if options.sheet is None and len(names) > 1:
        others = listed([quoted(name) for name in names if name != sheet.name])
        notes = (f"The sheet {quoted(sheet.name)} was read, and not {others}.", *notes)
    body = chain((row for row in top if row[0] > header.line), rows)
    found = {"sheet": sheet.name, "header_row": header.line}
    return Source(header.names, _read_parts(body, len(header.names), sheet.total_height + 1), found, notes)


def _open(content: bytes) -> CalamineWorkbook:
    try:
        return load_workbook(io.BytesIO(content))
    except CalamineError as error:
        raise Invalid(f"The workbook cannot be opened ({error}). Save it again as xlsx.") from error


def _list_names(book: CalamineWorkbook) -> list[str]:
    """Hidden sheets come last."""
    sheets = sorted(book.sheets_metadata, key=lambda sheet: sheet.visible != SheetVisibleEnum.Visible)
    return [sheet.name for sheet in sheets if sheet.typ == SheetTypeEnum.WorkSheet]


def _load(book: CalamineWorkbook, name: str) -> CalamineSheet:
    try:
        return book.get_sheet_by_name(name, load_merged_cells=True)
    except CalamineError as error:
        raise Invalid(
            f"The sheet {quoted(name)} cannot be read ({error}). Copy its table to a new workbook."
        ) from error


def _read_rows(sheet: CalamineSheet) -> Iterator[Row]:
    """A cell that is merged down a column stands for each of its rows."""
    starting, margin = defaultdict[int, list[tuple[int, int]]](list), (sheet.start or (0, 0))[1]
    for (top, left), (bottom, right) in sheet.merged_cell_ranges or ():
        if left == right and 0 <= left - margin < sheet.width:
            starting[top].append((left - margin, bottom))
    carried: dict[int, tuple[Any, int]] = {}
    for index, cells in enumerate(sheet.iter_rows(empty_as_none=True)):
        carried = {place: one for place, one in carried.items() if one[1] >= index}
        if carried and any(map(spell, cells)):
            cells = [carried[place][0] if place in carried else cell for place, cell in enumerate(cells)]
        carried |= {place: (cells[place], bottom) for place, bottom in starting.get(index, ())}
        yield index + 1, cells


def _read_parts(rows: Iterator[Row], width: int, height: int) -> Iterator[Part]:
    for some in batched(rows, max(1, CELLS_AT_ONCE // width), strict=False):
        lines, cells = zip(*some, strict=True)
        yield make_part(zip(*cells, strict=True), lines, lines[-1] / height)
