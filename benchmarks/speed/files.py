"""Importing and exporting, and the commands that call a server."""

import io
import sys

from app.tables.writing import MEDIA_TYPES, Output, write_table
from benchmarks.speed import inputs
from benchmarks.speed.bench import Bench


def imports(bench: Bench, rows: int) -> None:
    cells = inputs.table(rows)
    for format in sorted(MEDIA_TYPES, key=["csv", "parquet", "jsonl", "xlsx"].index):
        content = io.BytesIO(b"".join(write_table([cells], Output(format=format))))
        with bench.timed(f"API: import {format}"):
            pool = bench.api.imported(content)
        assert bench.api.get(f"/pools/{pool}")["size"] == rows
        bench.call(f"export {format}", f"/pools/{pool}/export?format={format}")
    bench.load({"the pool": f"/pools/{pool}"})


def wide_import(bench: Bench, columns: int) -> None:
    content = inputs.table(200, columns).write_csv().encode()
    with bench.timed("API: import csv"):
        bench.api.imported(content)


def commands(bench: Bench, rows: int) -> None:
    inputs.table(rows).write_csv(bench.folder / "pool.csv")
    bench.command("--help", "--help")
    bench.command("token create", "token", "create", "--user", "manager")
    pool = bench.command("upload", "upload", "pool.csv")
    session = bench.command("start", "start", pool, "--minimise", "cost", "--max-requests", 30)
    program = [sys.executable, "-S", "-c", "print(len(input()))"]
    bench.command("answer, for each of 30 cases", "answer", session, "--", *program, each_of=30)
    bench.command("show", "show", session)
    bench.command("export the ranking", "export", session, "ranking", "--output", "ranking.csv")
    bench.command("backup", "backup", "backup.db")
