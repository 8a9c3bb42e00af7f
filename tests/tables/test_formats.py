import gzip
import io
import json
from datetime import date

import openpyxl
import polars as pl
import pytest

from app.errors import Invalid, TooLarge
from app.tables import sheet
from app.tables.columns import type_columns
from app.tables.files import list_sheets, read_file
from app.tables.options import FileOptions
from tests.support.api import as_csv
from tests.support.files import as_xlsx, as_zip

HEADER = ["code", "account", "country", "dose", "rate", "share", "day", "ok"]
ROWS = [
    ["007", "1234567890123456789", "NA", 1e-12, 1.234, "0,5", date(2024, 3, 1), True],
    ["7", "2", "DE", None, 2.125, "1,25", date(2024, 12, 31), False],
]
CLEAN = [
    ("007", "1234567890123456789", "NA", 1e-12, 1.234, 0.5, "2024-03-01", "true"),
    ("7", "2", "DE", None, 2.125, 1.25, "2024-12-31", "false"),
]
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
LINES = [json.dumps(row | {"account": int(row["account"])}, default=str) for row in RECORDS]
CSV = as_csv([dict(zip(HEADER, row, strict=True)) for row in CLEAN])


def as_parquet(table):
    table.write_parquet(file := io.BytesIO())
    return file.getvalue()


FORMS = {
    "xlsx": as_xlsx(data=[HEADER, *ROWS]),
    "xlsx with a title and a margin": as_xlsx(
        empty=[], data=[[], [None, "Doses"], [], *([None, *row] for row in (HEADER, ROWS[0], [], ROWS[1]))]
    ),
    "json": f" [{', '.join(LINES)}]\n".encode(),
    "json in an envelope": f'{{"page": 1, "data": [{", ".join(LINES)}]}}'.encode("utf-16"),
    "jsonl": "\r\n\r\n".join(LINES).encode("utf-8-sig"),
    "parquet": as_parquet(
        pl.DataFrame(RECORDS).cast({"account": pl.Int64, "rate": pl.Float32, "country": pl.Categorical})
    ),
    "gzipped csv": gzip.compress(CSV),
    "gzipped jsonl": gzip.compress("\n".join(LINES).encode()),
    "zip": as_zip({"__MACOSX/._a.csv": b"\0", "folder/a.csv": CSV, "folder/x.png": b""}),
    "xlsx in a zip": as_zip({"a.xlsx": as_xlsx(data=[HEADER, *ROWS])}),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_format_gives_the_same_cells(form):
    cells = type_columns(read_file(FORMS[form])).cells
    assert (cells.columns, cells.rows()) == (HEADER, CLEAN)


def test_a_sheet_can_be_chosen_and_the_others_are_named():
    book = as_xlsx(Notes=[["read me"], ["x"]], Data=[["a", "b"], [], [1, 2]])
    assert (list_sheets(book), read_file(book).notes) == (
        ["Notes", "Data"],
        ('The sheet "Notes" was read, and not "Data".',),
    )
    chosen = read_file(book, FileOptions(sheet="Data"))
    assert (chosen.cells.rows(), chosen.locate(0)) == ([("1", "2")], "line 3")
    with pytest.raises(Invalid, match='no sheet "data"'):
        read_file(book, FileOptions(sheet="data"))
    assert read_file(as_zip({"a.csv": "x\n1", "b.csv": "y\n2"}), FileOptions(sheet="b.csv")).cells.columns == ["y"]


def test_a_cell_merged_down_a_column_stands_for_each_row():
    book = openpyxl.load_workbook(
        io.BytesIO(as_xlsx(data=[[None, "site", "n"], [None, "A", 1], [None, None, 2], [None, None, 3]]))
    )
    book.active.merge_cells("B2:B3")
    book.save(file := io.BytesIO())
    assert read_file(file.getvalue()).cells["site"].to_list() == ["A", "A", None]


def test_nested_json_becomes_columns_and_late_columns_are_kept(monkeypatch):
    monkeypatch.setattr("app.tables.records.ROWS_AT_ONCE", 1)
    read = read_file(b'{"a": {"b": 1, "c": {"d": NaN}}}\n{}\n{"tags": ["x", 2], "a": {"b": 2.0}}')
    assert read.cells.columns == ["a.b", "a.c.d", "tags"]
    assert (read.cells.rows(), read.locate(2)) == ([("1", None, None), (None,) * 3, ("2", None, '["x", 2]')], "line 3")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{"a": 1}\n{"a": }\n', "broken on line 2"),
        (b'[{"a": 1},\n{"a": 2}', "broken on line 2"),
        (b'[{"a": 1}]\n[{"a": 2}]', "Extra data"),
        (b'{"a": 1}\n[2]\n', "Line 2 is not an object"),
        (b'{"a": {"0": 1, "1": 2}, "b": {"0": 3, "1": 4}}', "not a list of rows"),
        (b'[{"a.b": 1, "a": {"b": 2}}]', 'both be called "a.b"'),
        (b'[{"a": "\\ud800"}]', "half of a Unicode character"),
        (b'[{"\\ud800": 1}]', "half of a Unicode character"),
        (b"[]", "empty"),
        (b"[" * 500_000, "Nested too deeply"),
        (b'[{"a":' + b'{"a":' * 30 + b"1" + b"}" * 31 + b"]", "more than 20 deep"),
        (b'[{"a": "' + b"x" * 1_000_001 + b'"}]', 'row 0 in column "a" is longer'),
        (FORMS["parquet"][:-20], "Parquet file cannot be read"),
        (FORMS["gzipped csv"][:-9], "cannot be unpacked"),
        (as_zip({"x.png": b""}), "holds no table"),
        (as_zip({"a.csv": CSV, "b.csv": CSV}), '"a.csv" and "b.csv". Say which'),
        (as_zip({"[Content_Types].xml": b""}), "workbook cannot be opened"),
        (as_xlsx(far=[["a"], *[[]] * 20_000, {"XFD": 1}]), "Copy its table to a new workbook"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "old xls format"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_file_is_refused_with_its_cause(content, cause):
    with pytest.raises((Invalid, TooLarge), match=cause):
        read_file(content)


@pytest.mark.parametrize("form", ["gzipped csv", "zip", "xlsx", "parquet"])
def test_what_unpacks_past_the_limit_is_refused(form, monkeypatch):
    monkeypatch.setattr(sheet, "MOST_UNPACKED_BYTES", 50)
    with pytest.raises(TooLarge, match="Unpacked"):
        read_file(FORMS[form])
