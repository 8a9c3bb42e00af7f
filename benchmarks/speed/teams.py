"""Many specialists on one session, and many sessions on one server."""

import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

import numpy as np

from benchmarks.speed import inputs
from benchmarks.speed.bench import Bench
from benchmarks.speed.labelling import say, start
from tests.support.api import Api

SECONDS, CASES_A_SECOND = 15, 5
BUDGETS, PEOPLE, ANSWERS_A_SESSION = 10, 20, 2500
# Answering so often would take hours. These are the answers, entries and totals that the product would have written.
HISTORY = """
WITH RECURSIVE counting(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM counting WHERE n + 1 < {answers})
INSERT INTO queries (session_id, decision_id, "row", price, status, user_id, issued_at, shown_at)
SELECT 1 + n % {sessions}, 1, n / {sessions} % 100, 1000000, 'answered', 2 + n / {sessions} % {people}, at, at
FROM (SELECT n, datetime('now', '-' || (63 * ({answers} - n)) || ' seconds') AS at FROM counting);
INSERT INTO answers (session_id, revision, query_id, user_id, "row", "values", late, unpaid, answered_at)
SELECT session_id, id, id, user_id, "row", json_object('cost', id / 7.0), 0, 0, issued_at
FROM queries WHERE status = 'answered' AND session_id = 1;
INSERT INTO ledger (budget_id, session_id, query_id, user_id, kind, amount, at, budget_spent)
SELECT budget_id, session_id, queries.id, user_id, kind, price, issued_at,
    sum(price * (kind = 'charge')) OVER (PARTITION BY budget_id ORDER BY queries.id, kind DESC)
FROM queries JOIN sessions ON sessions.id = session_id, (SELECT 'reserve' AS kind UNION SELECT 'charge')
WHERE status = 'answered' ORDER BY queries.id, kind DESC;
INSERT INTO efforts
SELECT session_id, user_id, count(*), sum(price), 9 * count(*), 40 * count(*), count(*), 25 * count(*)
FROM queries WHERE status = 'answered' GROUP BY session_id, user_id;
UPDATE sessions SET spent = (SELECT sum(spent) FROM efforts WHERE session_id = sessions.id);
UPDATE budgets SET spent = (SELECT sum(spent) FROM sessions WHERE budget_id = budgets.id);
"""


def by_specialists(bench: Bench, size: int) -> None:
    """Pauses vary at random about their mean."""
    cells, truth = inputs.labelled_table(100_000)
    bench.api.play_labels(session := start(bench, cells, truth), truth, 30)
    clients = [Api(bench.server.client(f"specialist {number}", "specialist")) for number in range(size)]
    held = [api.next(session) for api in clients]

    def work(what: str, pause: float, end: float, number: int) -> None:
        api, rng = clients[number], np.random.default_rng(number)
        while time.monotonic() + (thought := rng.exponential(pause)) < end:
            time.sleep(thought)
            with bench.timed(f"API: answer to next query, {what}"):
                api.answer(held[number], **say(truth, held[number]))
                held[number] = api.next(session)

    for what, pause, seconds in ("five a second in all", size / CASES_A_SECOND, SECONDS), ("no pause", 0, SECONDS / 3):
        with ThreadPoolExecutor(size) as threads:
            list(threads.map(partial(work, what, pause, time.monotonic() + seconds), range(size)))


def by_live_sessions(bench: Bench, count: int) -> None:
    cells, truth = inputs.labelled_table(100_000)
    settings = bench.api.fitted_settings(None, ["0", "1"], pool_id=bench.upload(cells))
    for session in [bench.start(settings | {"seed": seed}) for seed in range(count)] * 3:
        bench.answer(session, partial(say, truth), 1, ", from each session in turn")


def by_history(bench: Bench, sessions: int) -> None:
    api = bench.api
    for number in range(PEOPLE):
        bench.server.client(f"specialist {number}", "specialist").close()
    settings, budgets = api.search_settings(strategy="random"), [api.budget(60_000) for _ in range(BUDGETS)]
    for number in range(sessions):
        api.post("/sessions", **settings, budget_id=budgets[number % BUDGETS])
    with closing(sqlite3.connect(bench.folder / "served.db", timeout=60)) as database:
        database.executescript(HISTORY.format(sessions=sessions, answers=sessions * ANSWERS_A_SESSION, people=PEOPLE))
    pages = {
        "an empty list, for comparison": "/families",
        "the sessions": "/",
        "the desk's list": "/desk",
        "the spend dashboard": "/budgets",
        "one budget": "/budgets/3",
        "one person's ledger": "/ledger?user_id=5&kind=spent",
    }
    bench.load(pages, runs=7)
    bench.call("list the sessions", "/sessions", runs=3)
    bench.call("download one session's answers", "/sessions/1/answers/export")
    bench.call("download the ledger", "/ledger/export")
