"""Sharing out runs among processes. Any number of servers and workers may do this on one database."""

import logging
import os
import threading
import time
from contextlib import AbstractContextManager, suppress
from multiprocessing import get_context

from app.services.backend import Backend
from app.services.rehearsals import queue
from app.services.rehearsals.performing import perform_jobs
from app.services.threads import running_until

POLL_SECONDS, RENEW_SECONDS = 0.5, 2.0
SPACING_SECONDS = 0.04  # between runs' starts: a flood of tiny ones would slow a server and its database
IDLE_SECONDS = 30  # after which a process ends, to give its memory back

log = logging.getLogger(__name__)


class _Process:
    def __init__(self, database_url: str, *, yields: bool) -> None:
        context = get_context("spawn")
        self.pipe, theirs = context.Pipe()
        self._process = context.Process(target=perform_jobs, args=(theirs, database_url), daemon=True)
        self._process.start()
        theirs.close()
        if yields and (pid := self._process.pid):
            with suppress(AttributeError, OSError):  # not every system has these
                os.setpriority(os.PRIO_PROCESS, pid, 19)
                os.sched_setscheduler(pid, os.SCHED_IDLE, os.sched_param(0))

    def end(self) -> None:
        self._process.kill()
        self._process.join()
        self.pipe.close()


class _Turns:
    """Workers take turns to look for a job, so that many cores ask the database no more often than one."""

    def __init__(self, backend: Backend, done: threading.Event, spacing: float) -> None:
        self._backend, self._done, self._spacing = backend, done, spacing
        self._lock, self._next = threading.Lock(), 0.0

    def claim(self) -> queue.Job | None:
        if not self._lock.acquire(timeout=POLL_SECONDS):
            return None
        try:
            job = None if self._done.wait(self._next - time.monotonic()) else queue.claim(self._backend)
            self._next = time.monotonic() + (self._spacing if job else POLL_SECONDS)
            return job
        finally:
            self._lock.release()


class _Worker:
    def __init__(self, backend: Backend, done: threading.Event, turns: _Turns, *, yields: bool) -> None:
        self._backend, self._done, self._turns, self._yields = backend, done, turns, yields
        self._process: _Process | None = None

    def run(self) -> None:
        last_job = time.monotonic()
        while not self._done.is_set():
            try:
                if job := self._turns.claim():
                    self._see_through(job)
                    last_job = time.monotonic()
                elif time.monotonic() > last_job + IDLE_SECONDS:
                    self._end_process()
            except Exception:
                log.exception("A rehearsal's worker failed, and will go on")
                self._end_process()
                self._done.wait(RENEW_SECONDS)
        self._end_process()

    def _see_through(self, job: queue.Job) -> None:
        backend = self._backend
        self._process = self._process or _Process(backend.database_url, yields=self._yields)
        pipe, renewed = self._process.pipe, time.monotonic()
        try:
            pipe.send(job)
            while not pipe.poll(POLL_SECONDS):
                is_due = time.monotonic() > renewed + RENEW_SECONDS
                if self._done.is_set() or (is_due and not queue.renew(backend, job)):
                    return self._abandon(job, counts=False)
                renewed = time.monotonic() if is_due else renewed
            outcome = pipe.recv()
        except EOFError, ConnectionError:
            return self._abandon(job, counts=not self._done.is_set())
        if isinstance(outcome, str):
            return queue.fail(backend, job.rehearsal_id, outcome)
        return queue.finish(backend, job, *outcome)

    def _abandon(self, job: queue.Job, *, counts: bool) -> None:
        self._end_process()
        queue.release(self._backend, job, counts=counts)

    def _end_process(self) -> None:
        if self._process:
            self._process.end()
        self._process = None


def running_workers(backend: Backend, processes: int, *, yields: bool = True) -> AbstractContextManager[None]:
    """Processes that yield get only the time that nothing else on the machine wants."""
    done = threading.Event()
    turns = _Turns(backend, done, SPACING_SECONDS if yields else 0)
    workers = (_Worker(backend, done, turns, yields=yields) for _ in range(processes))
    return running_until(done, (worker.run for worker in workers))
