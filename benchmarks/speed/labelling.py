"""Learned families and candidates."""

from functools import partial

import polars as pl
from playwright.sync_api import Page

from benchmarks.speed import inputs
from benchmarks.speed.bench import Bench


def say(truth: list[str], query: dict) -> dict:
    return {"label": truth[query["row"]]}


def press(truth: list[str], page: Page, row: int) -> str:
    if (type_ahead := page.locator("input[data-labels]")).count():
        type_ahead.fill(truth[row])
        return "button"
    return f'button[value="{truth[row]}"]'


def start(bench: Bench, cells: pl.DataFrame, truth: list[str], **settings) -> str:
    return bench.start(bench.api.fitted_settings(None, sorted(set(truth)), pool_id=bench.upload(cells), **settings))


def label(bench: Bench, cells: pl.DataFrame, truth: list[str], **settings) -> str:
    bench.answer(session := start(bench, cells, truth, **settings), partial(say, truth), 40)
    bench.answer_at_desk(session, partial(press, truth))
    return session


def use_rule(bench: Bench, session: str, cells: pl.DataFrame) -> None:
    bench.call("predict one case", f"{session}/predict", {"rows": cells.head(1).to_dicts()}, runs=3)
    bench.call("download the pool's predictions", f"{session}/predictions")
    with bench.timed("API: freeze and export the rule"):
        rule = bench.api.post(f"{session}/rules", name="timed")["id"]
        (bench.folder / "rule.npz").write_bytes(bench.api.send("GET", f"/rules/{rule}/file").content)
    cells.write_csv(bench.folder / "cases.csv")
    bench.command("predict the pool's file", "predict", "rule.npz", "cases.csv", "--output", "labelled.csv")


def by_rows(bench: Bench, rows: int) -> None:
    cells, truth = inputs.labelled_table(rows)
    bench.load({"the session": (session := label(bench, cells, truth))})
    use_rule(bench, session, cells)
    bench.call("start its audit", f"{session}/audit", {})
    bench.restart(session, partial(say, truth))


def by_columns(bench: Bench, columns: int) -> None:
    label(bench, *inputs.labelled_table(20_000, features=columns))


def mostly_missing(bench: Bench, columns: int) -> None:
    label(bench, *inputs.labelled_table(20_000, features=columns, missing=0.9))


def by_levels(bench: Bench, levels: int) -> None:
    label(bench, *inputs.labelled_table(100_000, levels=levels))


def by_labels(bench: Bench, labels: int) -> None:
    label(bench, *inputs.labelled_table(100_000, labels))


def by_answers(bench: Bench, answers: int) -> None:
    cells, truth = inputs.labelled_table(100_000)
    session = label(bench, cells, truth, observations=[{"row": row, "label": truth[row]} for row in range(answers)])
    bench.call("read the result", session, runs=3)
    bench.call("review the answers", f"{session}/review")
    bench.call("a what-if", f"{session}/what-if", {"changes": {"error_loss": 2}})


def texts(bench: Bench, rows: int) -> None:
    cells, truth = inputs.texts(rows)
    use_rule(bench, label(bench, cells, truth), cells)


def by_words(bench: Bench, words: int) -> None:
    label(bench, *inputs.texts(10_000, words=words))


def candidates(bench: Bench, count: int) -> None:
    cells, truth = inputs.votes(100_000, count)
    label(bench, cells, truth, family={"kind": "candidates", "columns": cells.columns})
