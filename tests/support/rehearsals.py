"""Pools that hold their answers, and rehearsals that are run without worker processes."""

from app.services.rehearsals import queue
from app.services.rehearsals.performing import perform
from tests.support.api import GRID, cost_of
from tests.support.audits import audited_rows
from tests.support.fitted import clouds, plants, votes_of

KNOWN_GRID = [row | cost_of(row) for row in GRID]
SMALL_SWEEP = {"budgets": [6, 12], "checks": [1, 3]}


def with_truth(rows, truth):
    return [row | {"truth": label} for row, label in zip(rows, truth, strict=True)]


def voted_rows():
    truth = clouds(150)[1]
    votes = votes_of([0.2, 0.25, 0.3], truth).T
    return with_truth([dict(zip("abc", map(str, row), strict=True)) for row in votes], map(str, truth))


ROWS = {
    "search": KNOWN_GRID,
    "learned": with_truth(*plants(120)),
    "candidates": voted_rows(),
    "audit": with_truth(*audited_rows(150)),
}


def rehearsal_settings(api, kind, rows=None, **session):
    if kind == "table":
        return {"session": api.rule_settings(**session)}
    rows, session = rows or ROWS[kind], {"max_requests": 12} | session
    if kind == "search":
        return {"session": api.search_settings(pool_id=api.pool(rows), **session)}
    if kind == "audit":
        settings = api.audit_settings(rows, half_width=0.2, **session | {"max_requests": None})
    elif kind == "learned":
        settings = api.fitted_settings(rows, ["keep", "cut"], **session)
    else:
        settings = api.fitted_settings(rows, ["0", "1"], family={"kind": kind, "columns": list("abc")}, **session)
    return {"session": settings, "truth_column": "truth"}


def work(backend, most=10_000):
    while most and (job := queue.claim(backend)):
        queue.finish(backend, job, *perform(backend, job))
        most -= 1


def start_rehearsal(api, settings, **more):
    return f"/rehearsals/{api.post('/rehearsals', **{'runs': 2} | settings | more)['id']}"


def standings_of(api, rehearsal):
    return {standing["strategy"]: standing for standing in api.get(rehearsal)["result"]["standings"]}
