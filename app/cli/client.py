"""Commands that work on a server, through its API."""

import json
import sys
import time
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from app.cli import tables
from app.cli.calling import open_server
from app.cli.describing import describe
from app.cli.opening import read_settings
from app.wording import counted

POLL_SECONDS = 0.2
EXPORTS = {
    "answers": "/sessions/{}/answers/export",
    "ledger": "/ledger/export",
    "predictions": "/sessions/{}/predictions",
    "ranking": "/sessions/{}/ranking",
    "draws": "/sessions/{}/draws",
    "all": "/sessions/{}/export",
}

SessionId = Annotated[int, typer.Argument(min=1, help="The session's id.")]


def upload(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="A table, or a zip of one with its media.")],
    name: Annotated[str | None, typer.Option(show_default="the file's")] = None,
    header_style: tables.HeaderStyle = "plain",
    columns: tables.Columns = None,
    sheet: tables.Sheet = None,
    header_row: tables.HeaderRow = None,
    delimiter: tables.Delimiter = None,
    encoding: tables.Encoding = None,
    decimal_mark: tables.DecimalMark = None,
    date_order: tables.DateOrder = None,
    missing: tables.Missing = None,
) -> None:
    """Upload a pool, wait for its import, and print its id."""
    with open_server() as server, file.open("rb") as content:
        form = {"name": name or file.name, **tables.said_of_file(context)}
        pool = server.post("/pools", files={"file": content}, data=form).json()
        while pool["status"] == "importing":
            if sys.stderr.isatty():
                print(f"Importing: {pool['progress']:.0%}", end="\r", file=sys.stderr)
            time.sleep(POLL_SECONDS)
            pool = server.get(f"/pools/{pool['id']}").json()
        if pool["error"]:
            server.delete(f"/pools/{pool['id']}")
            raise SystemExit(pool["error"])
    size = f"{counted(pool['size'], 'case')} in {counted(len(pool['columns']), 'column')}."
    print(size, *pool["notes"], sep="\n", file=sys.stderr)
    print(pool["id"])


def start(
    pool: Annotated[int, typer.Argument(min=1, help="The pool's id.")],
    name: Annotated[str | None, typer.Option(show_default="the pool's")] = None,
    minimise: Annotated[list[str] | None, typer.Option("--minimise", "--minimize", help="A search's goal.")] = None,
    maximise: Annotated[list[str] | None, typer.Option("--maximise", "--maximize", help="A search's goal.")] = None,
    label: Annotated[list[str] | None, typer.Option(help="A label of a rule or an audit. Repeat for each.")] = None,
    candidate: Annotated[list[str] | None, typer.Option(help="A column of predictions to choose among.")] = None,
    prediction: Annotated[str | None, typer.Option(help="The column of predictions to audit.")] = None,
    max_requests: Annotated[int | None, typer.Option(help="The most answers.")] = None,
    limit: Annotated[float | None, typer.Option(help="The most to spend. It makes a new budget.")] = None,
    unit: Annotated[str | None, typer.Option(help="Of the price, the loss and any limit; minutes for a limit.")] = None,
    budget_id: Annotated[int | None, typer.Option(help="An existing budget, in place of a limit.")] = None,
    price: Annotated[float | None, typer.Option(help="Of an answer: 1 if left out.")] = None,
    error_loss: Annotated[float | None, typer.Option(help="Of a wrong prediction: 1 if left out.")] = None,
    settings: Annotated[str, typer.Option(help="Any further settings, as the API's JSON.")] = "{}",
) -> None:
    """Start a session and print its id: a search if it has goals, an audit of a prediction, and otherwise a rule."""
    try:
        further: dict[str, Any] = {**json.loads(settings)}
    except (ValueError, TypeError) as error:
        raise SystemExit(f"--settings must be one JSON object: {error}") from error
    goals = [
        {"name": goal, "direction": way}
        for way, names in (("min", minimise), ("max", maximise))
        for goal in names or ()
    ]
    if sum(map(bool, (goals, candidate, prediction))) > 1 or (goals and label):
        raise SystemExit("Give only one of: goals, labels, labels with --candidate, and labels with --prediction.")
    if limit is not None and (budget_id or "budget_id" in further):
        raise SystemExit("Give either --limit, for a new budget, or --budget-id.")
    with open_server() as server:
        found = server.get(f"/pools/{pool}").json()
        chosen = {"name": name or found["name"], "pool_id": pool, "max_requests": max_requests, "budget_id": budget_id}
        chosen |= {"price": None if price is None else {"default": price}, "error_loss": error_loss}
        chosen["unit"] = unit
        marked = [
            {"name": one["name"], "direction": one["role"]} for one in found["columns"] if one["role"] in ("min", "max")
        ]
        if prediction:
            chosen |= {"purpose": "audit", "prediction_column": prediction, "labels": label}
        elif label:
            family = {"kind": "candidates", "columns": candidate} if candidate else {"kind": "learned"}
            made = server.post("/families", json={"name": chosen["name"], "labels": label, **family}).json()
            chosen |= {"purpose": "rule", "family_id": made["id"]}
        elif goals or (marked and not candidate and "purpose" not in further):
            chosen |= {"purpose": "search", "goals": goals or marked}
        elif "purpose" not in further:
            raise SystemExit("Say what is wanted: --minimise or --maximise a goal, or give each --label.")
        body = {setting: value for setting, value in chosen.items() if value is not None} | further
        if limit is not None:
            server.post("/sessions/estimate", json=body)  # a refusal must not leave a budget behind
            budget = {"name": body["name"], "unit": unit or "minutes", "limit": limit}
            body["budget_id"] = server.post("/budgets", json=budget).json()["id"]
        _announce(server.post("/sessions", json=body).json())


def audit(session: SessionId) -> None:
    """Freeze a session's rule, start an audit of it on the same budget unless it has one, and print the audit's id."""
    with open_server() as server:
        _announce(server.post(f"/sessions/{session}/audit").json())


def show(
    session: SessionId, as_json: Annotated[bool, typer.Option("--json", help="All of it, as the API gives it.")] = False
) -> None:
    """Print a session's state, its spend and its result so far."""
    with open_server() as server:
        found = server.get(f"/sessions/{session}").json()
    print(json.dumps(found, indent=2, ensure_ascii=False) if as_json else "\n".join(describe(found)))


def export(
    session: SessionId,
    what: Annotated[
        Literal["answers", "ledger", "predictions", "ranking", "draws", "all"],
        typer.Argument(help="`all` is a zip that has the premises and decisions too."),
    ] = "answers",
    output: tables.Target = None,
    format: tables.Format = None,
    raw: tables.Raw = False,
) -> None:
    """Download one of a session's tables, or all of it."""
    wanted: dict[str, Any] = {"format": tables.choose_format(format, output), "raw": raw}
    if output is None and sys.stdout.isatty() and (what == "all" or wanted["format"] in ("xlsx", "parquet")):
        raise SystemExit("That is not text. Name a file with --output.")
    with open_server() as server:
        if what == "ledger":
            wanted["session_id"] = server.get(f"/sessions/{session}").json()["id"]
        with server.stream("GET", EXPORTS[what].format(session), params=wanted) as response:
            tables.save(response.iter_bytes(), output)


def _announce(session: dict[str, Any]) -> None:
    desk = f"Specialists answer at {read_settings().public_url}/desk/{session['id']}"
    print(f"It has stopped already. {session['why']}" if session["stop"] else desk, file=sys.stderr)
    print(session["id"])
