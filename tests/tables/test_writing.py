import io

import openpyxl
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.errors import TooLarge
from app.tables import writing_xlsx
from app.tables.columns import Choice, type_columns
from app.tables.files import read_file
from app.tables.writing import Output, write_table

RISKY = ["=1+1", "+SUM(A1)", "-2+3", "@x", "<b>&amp;", "_x000D_", "_x0041_x0042_", "a\r\nb\x01c", "007", '"q", r']


def written(*parts, **output):
    return b"".join(write_table(parts, Output(**output)))


texts = (
    st.none() | st.sampled_from(RISKY) | st.text(st.characters(codec="utf-8", min_codepoint=1)).map(lambda t: f"a{t}z")
)
numbers = st.none() | st.floats(allow_nan=False, allow_infinity=False) | st.integers(-(10**17), 10**17).map(float)


@pytest.mark.parametrize("format", ["csv", "xlsx", "jsonl", "parquet"])
@settings(max_examples=25)
@given(st.lists(st.tuples(texts, numbers), max_size=5))
def test_what_is_written_is_read_back_to_the_same_cells(format, drawn):
    rows = [(row, *cells) for row, cells in enumerate([*drawn, *((text, 0.5) for text in RISKY)])]
    table = pl.DataFrame(rows, {"row": pl.Int64, "=text": pl.String, "^n.*$": pl.Float64}, orient="row")
    content = written(table[:1], table[1:], format=format, raw=True)
    cells = type_columns(read_file(content), chosen={"=text": Choice(kind="category")}).cells
    assert (cells.columns, cells.rows()) == (table.columns, rows)


def test_no_text_is_a_formula_in_a_spreadsheet():
    table = pl.DataFrame({"=name": RISKY[:4], "n": [-1.5, 2, None, float("nan")], "ok": [True] * 4})
    assert written(table).decode().splitlines()[:3] == ["\ufeff'=name,n,ok", "'=1+1,-1.5,true", "'+SUM(A1),2.0,true"]
    sheet = openpyxl.load_workbook(io.BytesIO(written(table, format="xlsx"))).active
    assert [(cell.value, cell.data_type) for cell in sheet["A"]] == [(text, "s") for text in ("=name", *RISKY[:4])]
    assert [cell.value for cell in (*sheet["B"], sheet["C2"])] == ["n", -1.5, 2, None, None, True]


def test_what_xlsx_cannot_hold_is_refused_and_not_cut(monkeypatch):
    with pytest.raises(TooLarge, match='column "a" has more than 32,767'):
        write_table([pl.DataFrame({"a": ["x" * 32_768]})], Output(format="xlsx"))
    monkeypatch.setattr(writing_xlsx, "MOST_ROWS", 3)
    with pytest.raises(TooLarge, match="more than 3 rows"):
        write_table([pl.DataFrame({"a": [1, 2]})] * 2, Output(format="xlsx"))
