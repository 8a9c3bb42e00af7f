"""What commands that read or write a table have in common."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

FORMATS = ("csv", "xlsx", "jsonl", "parquet")


def _reading(help: str) -> Any:
    return typer.Option(help=help, rich_help_panel="How the file is read (worked out if left out)", show_default=False)


Sheet = Annotated[str | None, _reading("A workbook's sheet, or a zip's table.")]
HeaderRow = Annotated[int | None, _reading("The line of the column names, or 0 for none.")]
Delimiter = Annotated[str | None, _reading("comma, semicolon, tab, bar, space or none.")]
Encoding = Annotated[str | None, _reading("Such as cp1250.")]
DecimalMark = Annotated[Literal["point", "comma"] | None, _reading("Of its numbers.")]
DateOrder = Annotated[Literal["day_first", "month_first"] | None, _reading("Of its dates.")]
Missing = Annotated[list[str] | None, _reading("A further mark for a missing cell. Repeat for several.")]
HeaderStyle = Annotated[
    Literal["plain", "ezr"], typer.Option(help="With ezr, a name ends in + or - for a goal, and ! for the label.")
]
Columns = Annotated[str | None, _reading('Kinds and roles as JSON: {"zip": {"kind": "category", "role": "ignored"}}')]

Target = Annotated[Path | None, typer.Option("--output", "-o", dir_okay=False, help="Instead of standard output.")]
Format = Annotated[
    Literal["csv", "xlsx", "jsonl", "parquet"] | None, typer.Option(show_default="as the output's name ends, or csv")
]
Raw = Annotated[bool, typer.Option("--raw", help="CSV for programs, with nothing escaped for spreadsheets.")]

_READING = (
    "sheet",
    "header_row",
    "delimiter",
    "encoding",
    "decimal_mark",
    "date_order",
    "missing",
    "header_style",
    "columns",
)


def said_of_file(context: typer.Context) -> dict[str, Any]:
    return {name: value for name in _READING if (value := context.params.get(name)) not in (None, ())}


def choose_format(format: str | None, target: Path | None) -> str:
    ending = target.suffix.lower().removeprefix(".") if target else ""
    return format or (ending if ending in FORMATS else "csv")


def save(chunks: Iterable[bytes], target: Path | None) -> None:
    """A file appears only once it is whole, so a broken download cannot pass for a short one."""
    if target is None:
        sys.stdout.buffer.writelines(chunks)
        return
    partial = target.with_name(f"{target.name}.part") if target.is_file() or not target.exists() else target
    try:
        with partial.open("wb") as file:
            file.writelines(chunks)
        partial.replace(target)
    finally:
        if partial != target:
            partial.unlink(missing_ok=True)
