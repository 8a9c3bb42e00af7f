import pytest

from app.errors import Invalid
from app.tables.files import read_file
from app.tables.options import FileOptions
from app.tables.worksheet import read_entries

HEADER = "askwise_query,askwise_row,yield,time,askwise_failure\n"


def read(text, mark=None, encoding="utf-8"):
    entries = read_entries(read_file(text.encode(encoding), FileOptions(decimal_mark=mark)), ["yield", "time"])
    return [(entry.query_id, entry.row, entry.values, entry.failure) for entry in entries]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (HEADER + "1200,5,12.5,1500,\n1201,6,3,,failed\n1202,7,,,\n", "utf-8-sig"),
        ("askwise_query;askwise_row;yield;time\n1.200;5;12,5;1.500\n1.201;6;3;Failed\n1.202;7;-;n/a\n", "cp1252"),
        (HEADER + '"1,200",5.0,12.5%,"1,500",\n1201,6,3%,, FAILED \n', "utf-16"),
        (
            "Time\tnote\tYield\taskwise_failure\taskwise_row\taskwise_query\n1500\tok\t12.5\t\t5\t1200\n\t\t3\tfailed\t6\t1201",
            "utf-8",
        ),
    ],
)
def test_a_worksheet_reads_the_same_however_it_was_saved(text, encoding):
    wanted = [(1200, 5, {"yield": 12.5, "time": 1500}, None), (1201, 6, {"yield": 3}, "failed")]
    assert read(text, encoding=encoding) == wanted


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (HEADER.replace("time", "hours") + "1,5,1,2,\n", 'one column called "time"'),
        (HEADER.replace("\n", ",time\n") + "1,5,1,,,2\n", 'two columns called "time"'),
        (HEADER + '1,5,"1,500",2,\n', "could be 1500 or 1.5"),
        (HEADER + '1,5,1.5,2,\n2,6,"2,5",2,\n', 'on line 3 is "2,5"'),
        (HEADER + "1,5,<0.1,2,\n", 'on line 2 is "<0.1"'),
        (HEADER + "1,5,inf,2,\n", 'on line 2 is "inf"'),
    ],
)
def test_what_is_unclear_is_refused(text, cause):
    with pytest.raises(Invalid, match=cause):
        read(text)


def test_the_decimal_mark_can_be_stated():
    assert read(HEADER + '1,5,"1,500",2,\n', "comma")[0][2] == {"yield": 1.5, "time": 2}
