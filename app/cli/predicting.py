from pathlib import Path
from typing import Annotated

import typer
from threadpoolctl import threadpool_limits

from app.cli import tables
from app.cli.opening import read_settings
from app.errors import Refusal


def predict(
    context: typer.Context,
    rule: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="An exported rule.")],
    cases: Annotated[typer.FileBinaryRead, typer.Argument(help="A table, or - for standard input.")],
    output: tables.Target = None,
    format: tables.Format = None,
    raw: tables.Raw = False,
    probabilities: bool = True,
    sheet: tables.Sheet = None,
    header_row: tables.HeaderRow = None,
    delimiter: tables.Delimiter = None,
    encoding: tables.Encoding = None,
    decimal_mark: tables.DecimalMark = None,
    date_order: tables.DateOrder = None,
    missing: tables.Missing = None,
) -> None:
    """Label further cases with an exported rule. It needs no server or database."""
    from app.portable.files import load_rule
    from app.services.fields import parse
    from app.tables.options import FileOptions
    from app.tables.writing import Output, write_table

    try:
        loaded, options = load_rule(rule), parse(FileOptions, tables.said_of_file(context))
        with threadpool_limits(1):  # as the server does, so that the two agree to the last digit
            table = loaded.predict_file(
                cases.read(), options, read_settings().embedding_model, with_chances=probabilities
            )
        tables.save(write_table([table], Output(format=tables.choose_format(format, output), raw=raw)), output)
    except (Refusal, OSError) as refusal:
        raise SystemExit(str(refusal)) from refusal
