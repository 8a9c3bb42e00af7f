import signal
import tempfile
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from app.cli import tables
from app.cli.opening import open_backend
from app.settings import count_cores

Processes = Annotated[int | None, typer.Option(min=1, max=1024, show_default="one for each core")]


def _in(panel: str, help: str, *names: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(*names, help=help, rich_help_panel=panel, show_default=False)
    return option


SEARCH, RULE, AUDIT, LIMITS = "Find the best row", "Learn a rule", "Audit predictions", "The session"


def rehearse(
    context: typer.Context,
    file: Annotated[typer.FileBinaryRead, typer.Argument(help="A table that holds the answers too.")],
    header_style: tables.HeaderStyle = "plain",
    strategy: Annotated[list[str] | None, typer.Option(help="Repeat for several. Random always runs too.")] = None,
    runs: Annotated[int, typer.Option(help="Seeds for each strategy.")] = 20,
    seed: Annotated[int, typer.Option(help="The first seed.")] = 0,
    format: Literal["table", "json", "csv"] = "table",
    output: Annotated[Path | None, typer.Option(dir_okay=False, help="Instead of standard output.")] = None,
    processes: Processes = None,
    budget: Annotated[int | None, _in(LIMITS, "The most answers. A search has 50, which count its checks.")] = None,
    price: Annotated[float | None, _in(LIMITS, "Of an answer: 1 if left out.")] = None,
    hide: Annotated[list[str] | None, _in(LIMITS, "A column that no strategy may read.")] = None,
    protocol: Annotated[
        Literal["pool", "holdout"] | None, _in(LIMITS, "Use all rows, or study one half and be judged on the other.")
    ] = None,
    settings: Annotated[str, _in(LIMITS, "Any further settings, as the API's JSON.")] = "{}",
    minimise: Annotated[list[str] | None, _in(SEARCH, "A goal's column.", "--minimise", "--minimize")] = None,
    maximise: Annotated[list[str] | None, _in(SEARCH, "A goal's column.", "--maximise", "--maximize")] = None,
    check: Annotated[int | None, _in(SEARCH, "Answers kept to confirm the top of the ranking: 5 if left out.")] = None,
    sweep: Annotated[bool, _in(SEARCH, "Also try every pair of budget and checks.", "--sweep")] = False,
    win: Annotated[float, _in(SEARCH, "For the sweep's cheapest pair to reach: 85 if left out.")] = 85,
    truth: Annotated[str | None, _in(RULE, "The column of true labels. An audit needs it too.")] = None,
    candidates: Annotated[
        bool, _in(RULE, "The other columns are predictions to choose among.", "--candidates")
    ] = False,
    rules: Annotated[typer.FileBinaryRead | None, _in(RULE, "A table of rules, to draw the truth from.")] = None,
    type_column: Annotated[str | None, _in(RULE, "For a table of rules: each case's type.")] = None,
    error_loss: Annotated[float | None, _in(RULE, "Of a wrong prediction: 1 if left out.")] = None,
    prediction: Annotated[str | None, _in(AUDIT, "The column of predictions.")] = None,
    confidence: Annotated[str | None, _in(AUDIT, "The column of their confidences.")] = None,
    half_width: Annotated[float | None, _in(AUDIT, "Of the wanted interval: 0.05 if left out.")] = None,
    columns: tables.Columns = None,
    sheet: tables.Sheet = None,
    header_row: tables.HeaderRow = None,
    delimiter: tables.Delimiter = None,
    encoding: tables.Encoding = None,
    decimal_mark: tables.DecimalMark = None,
    date_order: tables.DateOrder = None,
    missing: tables.Missing = None,
) -> None:
    """See what a budget would buy, by simulating sessions on known answers. It needs no server or account."""
    from app.cli import rehearsal_input, rehearsal_output  # here, so that other commands start quickly

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the copy of the table is removed
    if output and not output.parent.is_dir():
        raise SystemExit(f"There is no folder {output.parent}.")
    if not -100 <= win <= 100:
        raise SystemExit("A win is from -100 to 100.")
    goals = {"min": minimise or [], "max": maximise or []}
    aim = rehearsal_input.Aim(goals, truth, candidates, rules, prediction, hide or [])
    session = {
        "max_requests": budget,
        "check": check,
        "price": None if price is None else {"default": price},
        "type_column": type_column,
        "error_loss": error_loss,
        "confidence_column": confidence,
        "half_width": half_width,
    }
    rehearsal: dict[str, Any] = {
        "strategies": strategy,
        "runs": runs,
        "seed": seed,
        "protocol": protocol,
        "sweep": {} if sweep else None,
    }
    reading = tables.said_of_file(context)
    with tempfile.TemporaryDirectory() as folder, open_backend(f"sqlite:///{folder}/rehearsal.db") as backend:
        actor, started = rehearsal_input.start(backend, file, reading, aim, session, settings, rehearsal)
        ended = rehearsal_output.follow(backend, actor, started, processes or count_cores(), win)
        rehearsal_output.write(ended, format, output)
