"""Audits of a column of predictions."""

from functools import partial

from benchmarks.speed import inputs
from benchmarks.speed.bench import Bench
from benchmarks.speed.labelling import press, say


def audit(bench: Bench, rows: int, labels: int = 3, answers: int = 100) -> tuple[str, list[str]]:
    cells, truth = inputs.predictions(rows, labels)
    settings = bench.api.audit_settings(None, pool_id=bench.upload(cells), labels=list(range(labels)), half_width=0.005)
    bench.call("estimate the cost", "/audits/estimate", settings)
    bench.api.play_labels(session := bench.start(settings), truth, answers - 100)
    bench.answer(session, partial(say, truth), 100)
    bench.call("read the result", session, runs=3)
    return session, truth


def by_rows(bench: Bench, rows: int) -> None:
    session, truth = audit(bench, rows)
    bench.answer_at_desk(session, partial(press, truth))
    bench.load({"the session": session, "the report": f"{session}/report"})


def by_labels(bench: Bench, labels: int) -> None:
    audit(bench, 100_000, labels)


def by_answers(bench: Bench, answers: int) -> None:
    audit(bench, 100_000, answers=answers)
