import csv
import io

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from app.errors import Invalid, TooLarge
from app.tables import delimited, sheet
from app.tables.files import read_file
from app.tables.options import FileOptions

HEADER = ["part", "maker", "weight"]
ROWS = [("bolt, long", "Søren & Söhne", "12"), ('the "big" nut', "two\nlines", None), ("pin; small", "Éclair", "3")]


def saved(rows=(HEADER, *ROWS), encoding="utf-8", **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue().encode(encoding)


@pytest.mark.parametrize(
    "content",
    [
        saved(),
        saved(encoding="utf-8-sig"),
        saved(encoding="cp1252"),
        saved(encoding="utf-16", delimiter="\t"),
        saved(delimiter=";"),
        saved(delimiter="|", quoting=csv.QUOTE_ALL),
        saved(lineterminator="\r", quoting=csv.QUOTE_ALL),
        saved().rstrip(),
        saved([[], ["", "", ""], HEADER, ROWS[0], [], [" ", "", ""], *ROWS[1:], []]),
        saved([["Parts in stock"], HEADER, *ROWS]),
        saved([["Parts in stock", "", ""], ["", "", ""], HEADER, *ROWS]),
        saved([["sep=;"], HEADER, *ROWS], delimiter=";", quotechar='"').replace(b'"sep=;"', b"sep=;"),
        saved([[*row, ""] for row in (HEADER, *ROWS)]),
        saved([HEADER, *([*row, ""] for row in ROWS)]),
        saved([[f" {cell or ''} " for cell in row] for row in (HEADER, *ROWS)]),
    ],
    ids=range(15),
)
def test_a_file_as_people_save_it_gives_the_clean_cells(content):
    cells = read_file(content).cells
    assert (cells.columns, cells.rows()) == (HEADER, ROWS)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"\n \n", "empty"),
        (b"a,b\n", "no rows"),
        (b'a,b\n"x\ny",2\n3,4,5\n6,7\n', "Line 4 has 3 cells"),
        (b"a,b,c\n1,2,3\n4,5\n", "Line 3 has 2 cells"),
        (b"a,b\n1,2,3,4\n5,6,7,8\n", "Line 2 has 4 cells"),
        (b'a,b\n1,2\n3,"open\n5,6\n', "line 3 has a quote that is never closed"),
        (b"a,b\n1,2\na,b\n3,4\n", "Line 3 repeats the header"),
        (b"Title\na,b\n1,2\n3,4\n5,6\n7,8\n9\n", "Line 7 has 1 cell"),
        (b"PK\x03\x04\x00\x00\x08\x00", "cannot be unpacked"),
        (b"name\nSmith, Jo\nDoe, Al\nRoe, Bo\n", "could be a title or the header"),
        (b"a,b\n1," + b"x" * 1_000_001, "longer than 1,000,000 characters"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_file_is_refused_with_its_cause(content, cause):
    with pytest.raises(Invalid, match=cause):
        read_file(content)


@pytest.mark.parametrize("cells", [["Hello, you", "Why; and when?", "Fine"], ["1,5", "2,25", "3,75"]])
def test_a_header_without_a_delimiter_means_one_column(cells):
    assert read_file("\n".join(["text", *cells]).encode()).cells["text"].to_list() == cells


@pytest.mark.parametrize("cell", ["−2", "€", "é", "日本", "a🙂"])
def test_utf_8_is_read_as_such_however_short(cell):
    assert read_file(f"a,b\n1,{cell}".encode()).cells.row(0) == ("1", cell)


def test_what_is_left_out_or_renamed_is_noted():
    read = read_file(b"Report\n\n,a,a,a (2),*,^b$\n1,2,3,4,5,6\n")
    assert read.cells.columns == ["column 1", "a", "a (3)", "a (2)", "*", "^b$"]
    assert "line 3" in read.notes[0]
    assert '"column 1" and "a (3)"' in read.notes[1]


@pytest.mark.parametrize("limit", ["MOST_ROWS", "MOST_COLUMNS", "MOST_CELLS"])
def test_a_table_past_a_limit_is_refused(limit, monkeypatch):
    monkeypatch.setattr(sheet, limit, 2)
    with pytest.raises(TooLarge, match=limit.removeprefix("MOST_").lower()):
        read_file(saved())


words = st.text('ab1é,;|\t\n"\\#= ', min_size=1, max_size=8).map(str.strip).filter(bool)


@given(st.lists(st.tuples(words, words, words), min_size=1, max_size=6), st.sampled_from(",;\t|"))
@example([(";", ";", "1;"), (";", ";", "1;"), (";", ";", ";")], ",")
def test_whatever_is_written_is_read_back(rows, delimiter):
    assert read_file(saved([HEADER, *rows], delimiter=delimiter)).cells.rows() == rows


def outcome(content, options):
    try:
        found = read_file(content, options)
    except Invalid as refusal:
        return str(refusal)
    return found.cells.rows(), found.lines.to_list()


cells = st.sampled_from(
    ["a", "", " b ", '"c,d"', '"e\nf"', '"g\r\n\r\n"', '""', '"h""i"', '5"', ' "j"', '"k', "\ufeffl", "#"]
)
rows = st.tuples(
    st.lists(cells, min_size=1, max_size=3) | st.lists(cells, min_size=2, max_size=2),
    st.sampled_from(["\n", "\r\n", "\n", "\r", "\n\n"]),
)


@settings(max_examples=300)
@given(st.lists(rows, min_size=1, max_size=6), st.sampled_from([1, 9, 1000]), st.sampled_from(["x,y\n", "x\n"]))
def test_the_fast_parser_agrees_with_the_strict_one_on_cells_lines_and_refusals(rows, at_once, header):
    content = (header + "".join(",".join(cells) + end for cells, end in rows)).encode()
    options = FileOptions(header_row=1, delimiter="comma", encoding="utf-8")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "CHARACTERS_AT_ONCE", at_once)
        fast = outcome(content, options)
        patch.setattr(delimited, "_read_regular", lambda *_: None)
        assert fast == outcome(content, options)


def test_what_cannot_be_worked_out_can_be_said():
    content = 'Měření "1\núkol: a\nnázev váha\nžluť 1\nšeď 2\n'.encode("cp1250")
    read = read_file(content, FileOptions(encoding="windows-1250", delimiter=" ", header_row=3))
    assert (read.cells.to_dicts()[1], read.locate(1)) == ({"název": "šeď", "váha": "2"}, "line 5")
    with pytest.raises(Invalid, match="not text in utf_8"):
        read_file(content, FileOptions(encoding="utf-8"))


def test_a_file_with_no_header_keeps_its_first_row_once_that_is_said():
    assert "set header_row to 0" in read_file(b"1,2.5\n3,4\n").notes[0]
    cells = read_file(b"1,2.5\n3,4\n", FileOptions(header_row=0)).cells
    assert (cells.columns, cells.rows()) == (["column 1", "column 2"], [("1", "2.5"), ("3", "4")])
