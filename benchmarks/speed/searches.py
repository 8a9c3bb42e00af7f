"""Searches, and their rehearsals."""

import time
from functools import partial

import polars as pl
from playwright.sync_api import Page

from app.tables.worksheet import FAILURE, QUERY, ROW
from benchmarks.speed import inputs
from benchmarks.speed.bench import Bench
from tests.support.api import GOALS, as_csv


def measure(query: dict) -> dict:
    return {"values": inputs.measurement(query["values"], len(query["goals"]))}


def type_in(cells: pl.DataFrame, goals: int, page: Page, row: int) -> str:
    for goal, value in inputs.measurement(cells.row(row, named=True), goals).items():
        page.get_by_label(goal).fill(f"{value:.4f}")
    return "button"


def search(bench: Bench, cells: pl.DataFrame, **settings) -> str:
    session = bench.start(bench.api.search_settings(pool_id=bench.upload(cells), max_requests=500, **settings))
    bench.answer(session, measure, 30)
    bench.answer_at_desk(session, partial(type_in, cells, len(settings.get("goals", GOALS))))
    return session


def by_rows(bench: Bench, rows: int) -> None:
    session = search(bench, inputs.table(rows))
    bench.load({"the session": session})
    bench.call("download the ranking", f"{session}/ranking")
    with bench.timed("API: choose a worksheet of 96"):
        queries = bench.api.post(f"{session}/worksheet", count=96)["queries"]
    lines = [{QUERY: query["id"], ROW: query["row"], **measure(query)["values"], FAILURE: ""} for query in queries]
    with bench.timed("API: upload its results"):
        bench.api.call("POST", f"{session}/results", files={"file": ("results.csv", as_csv(lines))})
    bench.restart(session, measure)


def by_columns(bench: Bench, columns: int) -> None:
    search(bench, inputs.table(20_000, columns))


def by_levels(bench: Bench, levels: int) -> None:
    search(bench, inputs.table(100_000, levels=levels, missing=0.6))


def by_answers(bench: Bench, answers: int) -> None:
    cells = inputs.table(100_000)
    known = [{"row": row, "values": inputs.measurement(cells.row(row, named=True), 3)} for row in range(answers)]
    session = search(bench, cells, goals=inputs.THREE_GOALS, observations=known)
    bench.call("read the result", session, runs=3)


def rehearsals(bench: Bench, rows: int) -> None:
    cells = inputs.table(rows)
    cells = cells.with_columns(cost=pl.Series([inputs.measurement(row)["cost"] for row in cells.iter_rows(named=True)]))
    api, settings = bench.api, bench.api.search_settings(pool_id=bench.upload(cells))
    with bench.timed("API: rehearse, until done"):
        rehearsal = f"/rehearsals/{api.post('/rehearsals', session=settings, runs=10)['id']}"
        while api.get(rehearsal)["status"] == "running":
            time.sleep(0.1)
    bench.load({"its result": rehearsal})
    rehearsal = f"/rehearsals/{api.post('/rehearsals', session=settings, runs=1000)['id']}"
    live = api.start_search(pool_id=bench.upload(cells.drop("cost")))
    bench.answer(live, measure, 40, ", while a rehearsal has both cores")
    api.post(f"{rehearsal}/cancel")
    cells.write_csv(bench.folder / "table.csv")
    bench.command("rehearse", "rehearse", "table.csv", "--minimise", "cost", "--runs", 10)
