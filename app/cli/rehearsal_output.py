"""A rehearsal in a terminal. The result goes to standard output, and whatever differs between runs goes beside it."""

import io
import sys
import time
from itertools import groupby
from pathlib import Path

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from rich.table import Column, Table
from rich.text import Text

from app.errors import Conflict
from app.services.access import Actor
from app.services.backend import Backend
from app.services.rehearsals.captions import CAPTIONS, PROTOCOLS, describe_stops, tabulate, tabulate_rule_quality
from app.services.rehearsals.records import Rehearsal, get_rehearsal, tabulate_runs
from app.services.rehearsals.standings import Result, Sweep
from app.services.rehearsals.workers import running_workers
from app.tables.writing import Output, write_table
from app.wording import counted, figure, listed

POLL_SECONDS = 0.1


def follow(backend: Backend, actor: Actor, rehearsal: Rehearsal, processes: int, win: float) -> Rehearsal:
    """Runs it to its end, with a progress bar."""
    bar = Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=Console(stderr=True))
    with running_workers(backend, min(processes, rehearsal.total), yields=False), bar:
        task = bar.add_task("Rehearsing", total=rehearsal.total)
        while rehearsal.status == "running":
            time.sleep(POLL_SECONDS)
            rehearsal = get_rehearsal(backend, actor, rehearsal.id, win)
            bar.update(task, completed=rehearsal.done)
    if rehearsal.error:
        raise Conflict(rehearsal.error)
    taken = listed([f"{strategy} {seconds:.2f} s" for strategy, seconds in rehearsal.seconds.items()], most=20)
    print(f"Compute: {taken}.", file=sys.stderr)
    return rehearsal


def write(rehearsal: Rehearsal, format: str, output: Path | None) -> None:
    assert rehearsal.result
    if format == "csv":
        content = b"".join(write_table(tabulate_runs(rehearsal), Output()))
    elif format == "json":
        content = f"{rehearsal.model_dump_json(include={'settings', 'result'}, indent=2)}\n".encode()
    else:
        content = _as_text(rehearsal.result, rehearsal.settings["protocol"]).encode()
    if output is None:
        sys.stdout.buffer.write(content)
        return
    try:
        output.write_bytes(content)
    except OSError as error:
        sys.stdout.buffer.write(content)  # it may have taken hours
        raise SystemExit(f"The result went to standard output, since the file cannot be written: {error}") from error


def _as_text(result: Result, protocol: str | None) -> str:
    console = Console(file=(text := io.StringIO()), width=200)
    headings, rows = tabulate(result.score, result.standings)
    table = _table("Rank", Column("Strategy"), *headings, Column("Stopped"))
    for standing, row in zip(result.standings, rows, strict=True):
        table.add_row(str(standing.rank), standing.strategy, *row, describe_stops(standing))
    console.print(f"Means of {counted(result.seeds, 'run')}{PROTOCOLS[protocol]}.\n", table, sep="\n")
    console.print("\nStrategies share a rank where these runs cannot tell them apart.")
    if quality_rows := tabulate_rule_quality(result.standings):
        table = _table(Column("At the stop"), *(standing.strategy for standing in result.standings))
        for row in quality_rows:
            table.add_row(*map(Text, row))  # a label must not be read as markup
        console.print("", table, sep="\n")
    for standing in result.standings:
        if standing.sweep:
            console.print(
                f"\nMean win of {standing.strategy}, by budget and checks.\n", _grid(standing.sweep), sep="\n"
            )
            console.print(f"\n{_name_cheapest(standing.sweep, result.win or 0)}")
    return "".join(f"{line.rstrip()}\n" for line in text.getvalue().splitlines())


def _grid(sweep: Sweep) -> Table:
    table = _table("Budget", *(counted(check, "check") for check in dict.fromkeys(p.check for p in sweep.pairs)))
    for budget, pairs in groupby(sweep.pairs, lambda pair: pair.budget):
        table.add_row(str(budget), *(CAPTIONS["win"].show(pair.win.mean) for pair in pairs))
    return table


def _name_cheapest(sweep: Sweep, win: float) -> str:
    if (pair := sweep.cheapest) is None:
        scope = " within the spending limit" if sweep.has_unaffordable_pairs else ""
        return f"No pair{scope} reaches a mean win of {figure(win)}."
    return f"The cheapest to reach {figure(win)} is a budget of {pair.budget} with {counted(pair.check, 'check')}."


def _table(*columns: str | Column) -> Table:
    """A heading by itself is over numbers."""
    aligned = (Column(one, justify="right") if isinstance(one, str) else one for one in columns)
    return Table(*aligned, box=None, pad_edge=False)
