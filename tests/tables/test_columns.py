import pytest

from app.errors import Invalid
from app.tables.columns import Choice, type_columns
from app.tables.files import read_file
from app.tables.matching import conform, numbers_in
from app.tables.numbers import read_typed_number
from app.tables.options import FileOptions
from app.tables.records import sheet_from_rows


def column(cells, delimiter="\t", name="x", kind=None, **options):
    lines = [f"{name}{delimiter}other", *(f"{cell}{delimiter}word" for cell in cells)]
    return (
        type_columns(read_file("\n".join(lines).encode(), FileOptions(**options)), chosen={name: Choice(kind=kind)})
        .cells[name]
        .to_list()
    )


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1", "-2.5", "1e3", ".5", "+4"], [1, -2.5, 1000, 0.5, 4]),
        (["1", "?", "NA", "NaN", "", "#N/A"], [1, None, None, None, None, None]),
        (["1,5", "−2", "1.234,5"], [1.5, -2, 1234.5]),
        (["1,234.5", "12", "1 000"], [1234.5, 12, 1000]),
        (["$1,200.50", "($3.25)", "-$4", "#DIV/0!"], [1200.5, -3.25, -4, None]),
        (["12,5 %", "3,5- %"], [12.5, -3.5]),
        (["\uff11\uff12", "1\u202f000"], [12, 1000]),
        (["1.234", "2.500"], [1.234, 2.5]),
        (["1"] * 5000 + ["1.5"], [1] * 5000 + [1.5]),
    ],
)
def test_numbers_are_read_as_people_write_them(cells, values):
    assert column(cells) == values


@pytest.mark.parametrize(
    "cells",
    [
        ["007", "7"],
        ["1234567890123456789", "2"],
        ["NA", "DE", "FR"],
        ["2", "4", "5more"],
        ["1", "inf"],
        ["$5", "€5"],
        ["5%", "0.05"],
        ["1.2.3", "1.2"],
    ],
)
def test_what_is_not_a_measurement_keeps_its_text(cells):
    assert column(cells) == cells


@pytest.mark.parametrize(("cell", "delimiter"), [("1,234", "\t"), ("1.234", ";")])
def test_a_number_with_two_readings_needs_the_decimal_mark(cell, delimiter):
    with pytest.raises(Invalid, match=r"on line 3 could be .* \(decimal_mark\)"):
        column(["5", cell], delimiter)
    assert {column([cell], delimiter, decimal_mark=mark)[0] for mark in ("point", "comma")} == {1.234, 1234}


def test_another_column_can_settle_the_decimal_mark():
    assert type_columns(read_file(b"a;b\n1.234;0,5\n")).cells.row(0) == (1234, 0.5)


def test_one_word_among_many_measurements_is_named_unless_the_column_is_kept_as_text():
    cells = [*map(str, range(100)), "l2"]
    with pytest.raises(Invalid, match='line 102 has "l2"'):
        column(cells)
    assert column(cells, kind="category") == cells


def test_a_private_word_for_missing_is_named_however_common():
    with pytest.raises(Invalid, match='line 2 has "unknown"'):
        column(["unknown"] * 50 + list(map(str, range(50))))


def test_a_row_of_totals_is_refused_but_not_a_case_called_total():
    with pytest.raises(Invalid, match="line 4, is a total"):
        type_columns(read_file(b"firm,sales\nA,1\nB,2\nTotal,3\n"))
    assert type_columns(read_file(b"firm,sales\nA,1\nB,2\nTotal,4\n")).cells.height == 3


def test_names_mean_something_only_in_the_ezr_style():
    content = read_file(b"Size,doors,Make,IdX,class!,Cost-,Speed+\n01,2,a,1,y,3,4\n?,?,?,2,n,5,6\n")
    ezr = type_columns(content, "ezr")
    assert [c.role for c in ezr.columns] == ["feature"] * 3 + ["ignored", "label", "min", "max"]
    assert ezr.cells.rows() == [(1, "2", "a", 1, "y", 3, 4), (None, None, None, 2, "n", 5, 6)]
    assert {c.role for c in type_columns(content).columns} == {"feature"}


def test_json_rows_keep_their_places_and_values():
    rows = [{"a": 0.1 + 0.2, "b": True}, {}, {"a": 1e21, "b": 2.0, "*": "007"}]
    table = type_columns(sheet_from_rows(rows))
    assert table.cells.rows() == [(0.1 + 0.2, "true", None), (None, None, None), (1e21, "2", "007")]


@pytest.mark.parametrize(
    ("typed", "number"), [(" 12,5 ", 12.5), ("1.234", 1.234), ("0,125", 0.125), ("1,234.5", 1234.5)]
)
def test_a_typed_number_may_use_either_mark(typed, number):
    assert read_typed_number(typed, "It") == number


@pytest.mark.parametrize(
    ("typed", "cause"), [("1,234", "could be 1234 or 1.234"), ("nan", "finite"), ("1e999", "finite"), ("", "finite")]
)
def test_a_typed_number_is_refused_if_it_is_ambiguous_or_not_finite(typed, cause):
    with pytest.raises(Invalid, match=cause):
        read_typed_number(typed, "It")


def typed(text, **options):
    return type_columns(read_file(text.encode(), FileOptions(**options)))


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-03-01", "2024-12-31"],
        ["2024/3/1", "2024/12/31"],
        ["01/03/2024", "31/12/2024"],
        ["3/1/24", "12/31/24"],
        ["1.3.2024", "31.12.2024"],
        ["1 Mar 2024", "31 December 2024"],
        ["01-Mar-24", "31-DEC-24"],
        ["March 1, 2024", "Dec. 31, 2024"],
        ["2024-03-01 00:00:00", "12/31/2024 12:00 AM"],
    ],
    ids=lambda cells: cells[0],
)
def test_dates_are_the_same_however_they_are_written(cells):
    assert column([*cells, "n/a"]) == ["2024-03-01", "2024-12-31", None]


def test_times_are_kept_and_a_date_counts_as_days():
    table = typed("at,n\n1/13/1970 6:00 PM,1\n1970-01-02T12:00:00Z,2\n")
    assert table.cells["at"].to_list() == ["1970-01-13 18:00:00", "1970-01-02T12:00:00Z"]
    assert '"1/13/1970 6:00 PM" is read as 1970-01-13 18:00:00' in table.notes[0]
    assert (table.columns[0].kind, numbers_in(table, "at").to_list()) == ("date", [12.75, 1.5])
    further = conform(read_file(b"at\n31.01.1970\n"), table.columns[:1])
    assert numbers_in(further, "at").to_list() == [30]


def test_a_date_with_two_readings_needs_the_order_or_another_column():
    with pytest.raises(Invalid, match=r"line 2 could be 2024-02-01 or 2024-01-02.*date_order"):
        column(["1/2/2024"])
    assert column(["1/2/2024"], date_order="month_first") == ["2024-01-02"]
    assert typed("from,to\n1/2/2024,13/2/2024\n").cells.row(0) == ("2024-02-01", "2024-02-13")
    with pytest.raises(Invalid, match='line 3 has "13/2/2024"'):
        column(["1/2/2024", "13/2/2024"], date_order="month_first")
    with pytest.raises(Invalid, match='holds dates, but line 30 has "30'):
        column([f"{day}.2.2023" for day in (*range(1, 29), 30)])


def test_letter_case_is_merged_in_words_and_said_so():
    table = typed("label,gene\nYes,AA\nyes,Aa\nYes,aa\nNO,AA\nNo,AA\nNo,AA\n")
    assert table.cells.get_columns()[0].to_list() == ["Yes"] * 3 + ["No"] * 3
    assert table.cells["gene"].n_unique() == 3
    assert '"yes" as "Yes"' in table.notes[0]
    assert column(["Yes", "yes"], kind="category") == ["Yes", "yes"]


def test_a_word_is_missing_only_where_the_numbers_use_it_and_it_is_no_code():
    text = "size,country,colour\n1,NA,NA\n{},DE,red\n3,FR,#N/A\n"
    assert typed(text.format("NA")).cells.rows() == [(1, "NA", None), (None, "DE", "red"), (3, "FR", None)]
    assert typed(text.format("")).cells.row(0) == (1, "NA", "NA")
    assert column(["1", "-999", "Unknown"], missing=["-999", "unknown"]) == [1, None, None]


def test_a_chosen_kind_overrides_what_is_worked_out():
    assert column(["007", "8"], kind="number") == [7, 8]
    with pytest.raises(Invalid, match='must hold numbers, but line 3 has "5more"'):
        column(["2", "5more"], kind="number")
    with pytest.raises(Invalid, match='no column "y"'):
        type_columns(read_file(b"x\n1\n"), chosen={"y": Choice(role="id")})


def test_ids_are_no_features_but_a_setting_that_counts_up_is():
    rows = [
        {"Unnamed: 0": i, "ticketId": 7 * i, "serial": f"k{i}x", "threads": i + 1, "grid": 3 * i, "site_id": i % 2}
        | {"Reynolds number": 100 * i, "text": f"my card number {i} is lost"}
        for i in range(30)
    ]
    table = type_columns(sheet_from_rows(rows))
    assert [one.name for one in table.columns if one.role == "id"] == ["Unnamed: 0", "ticketId", "serial"]


@pytest.mark.parametrize(("header", "fits"), [("Size,Cost-", True), ("a,class!", True), ("TAX,Age 65+", False)])
def test_the_ezr_style_is_suggested_where_it_fits(header, fits):
    assert any("ezr" in note for note in typed(f"{header}\n1,2\n").notes) == fits


def test_a_row_of_units_is_named():
    with pytest.raises(Invalid, match="line 2, has words over columns of numbers"):
        typed("part,width,weight\n,cm,kg\na,1,2\nb,3,4\nc,5,6\n")
