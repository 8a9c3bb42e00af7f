import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from multiprocessing import active_children

import pytest
from sqlalchemy import select, update

from app.services.rehearsals import queue
from app.services.rehearsals.performing import perform
from app.services.rehearsals.workers import running_workers
from app.store.schema import IS_UNFINISHED, rehearsal_runs, rehearsals
from tests.support.programs import ASKWISE
from tests.support.rehearsals import rehearsal_settings, start_rehearsal, work

on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def start_table(manager, runs):
    return start_rehearsal(manager, rehearsal_settings(manager, "table"), strategies=["random"], runs=runs)


def held_runs(backend):
    with backend.database.read() as connection:
        held = select(rehearsal_runs.c.id).where(IS_UNFINISHED, rehearsal_runs.c.held_until.is_not(None))
        return connection.execute(held).all()


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_a_worker_killed_in_mid_sweep_changes_nothing_in_the_result(manager, backend, database_url):
    sweep = {"strategies": ["poles"], "runs": 6, "sweep": {"budgets": [12, 24, 36], "checks": [1, 3, 5]}}
    sweep |= rehearsal_settings(manager, "search")
    steady = start_rehearsal(manager, sweep)
    work(backend)
    interrupted = start_rehearsal(manager, sweep)
    environment = os.environ | {"ASKWISE_DATABASE_URL": database_url}
    with subprocess.Popen([ASKWISE, "worker", "--processes", "2"], env=environment, stdout=subprocess.DEVNULL) as one:
        try:
            wait_for(lambda: manager.get(interrupted)["done"] >= 2 and len(held_runs(backend)) == 2)
        finally:
            one.kill()
    assert manager.get(interrupted)["status"] == "running"
    assert held_runs(backend)
    work(backend)  # by this process's clock, the dead worker's holds have run out
    assert manager.get(interrupted)["result"] == manager.get(steady)["result"]
    assert manager.get(interrupted)["result"]["seeds"] == 6


@on_sqlite
def test_a_killed_process_is_replaced_and_a_shutdown_frees_its_run(manager, backend):
    rehearsal = start_table(manager, 2)
    with running_workers(backend, 1, yields=False):
        wait_for(active_children)[0].kill()
        wait_for(lambda: manager.get(rehearsal)["status"] == "done")
    start_table(manager, 1)
    with running_workers(backend, 1, yields=False):
        wait_for(active_children)
    assert (active_children(), queue.claim(backend).attempts) == ([], 1)


@on_sqlite
def test_a_run_that_is_refused_fails_its_rehearsal_with_the_cause(manager, backend):
    rehearsal = start_rehearsal(manager, rehearsal_settings(manager, "learned"))
    with backend.database.write() as connection:
        settings = connection.execute(select(rehearsals.c.settings)).scalar_one()
        connection.execute(update(rehearsals).values(settings=settings | {"truth_column": "gone"}))
    with running_workers(backend, 1, yields=False):
        assert "gone" in wait_for(lambda: manager.get(rehearsal)["error"])
    assert "Failed" in manager.http.get(rehearsal).text


def test_workers_that_claim_together_get_different_runs(manager, open_backend):
    start_table(manager, 40)
    backends = [open_backend() for _ in range(4)]
    with ThreadPoolExecutor(4) as threads:
        claimed = threads.map(lambda backend: list(iter(lambda: queue.claim(backend), None)), backends)
    assert sorted(job.seed for jobs in claimed for job in jobs) == list(range(40))


def test_a_run_is_taken_over_only_when_its_hold_is_not_renewed(manager, backend, clock):
    rehearsal, first = start_table(manager, 1), queue.claim(backend)
    for _ in range(3):
        clock.advance(seconds=14)
        assert queue.claim(backend) is None
        assert queue.renew(backend, first)
    clock.advance(seconds=15)
    second = queue.claim(backend)
    assert not queue.renew(backend, first)
    queue.release(backend, first, counts=True)
    assert queue.claim(backend) is None
    for job in first, second:
        queue.finish(backend, job, *perform(backend, job))
    assert (manager.get(rehearsal)["status"], manager.get(rehearsal)["done"]) == ("done", 1)


def test_a_run_that_keeps_killing_its_process_fails_its_rehearsal_alone(manager, backend):
    doomed = start_table(manager, 3)
    other = start_table(manager, 1)
    for _ in range(queue.MOST_ATTEMPTS):
        queue.release(backend, queue.claim(backend), counts=True)
    work(backend)
    assert [manager.get(one)["status"] for one in (doomed, other)] == ["failed", "done"]
    assert "ended 5 times" in manager.get(doomed)["error"]


def test_a_short_rehearsal_does_not_wait_for_a_long_one_and_cancelling_calls_off_a_run(manager, backend):
    long, short = start_table(manager, 50), start_table(manager, 2)
    work(backend, 4)
    assert manager.get(short)["status"] == "done"
    job = queue.claim(backend)
    manager.post(f"{long}/cancel")
    assert not queue.renew(backend, job)
    queue.finish(backend, job, *perform(backend, job))
    assert manager.get(long)["done"] == 2
