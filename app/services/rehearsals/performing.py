"""What a rehearsal's own process does. It only reads the database, so it holds no lock that a specialist waits for."""

import logging
import os
import signal
import threading
import time
from contextlib import suppress
from functools import lru_cache
from multiprocessing import parent_process
from multiprocessing.connection import Connection as Pipe

from sqlalchemy import select
from threadpoolctl import threadpool_limits

from app.engine.rehearsal.buying import Trial
from app.errors import Refusal
from app.logs import start_logging
from app.roles import Role
from app.services.access import Actor, fetch
from app.services.backend import Backend
from app.services.rehearsals.queue import Job
from app.services.rehearsals.settings import RehearsalSpec
from app.services.rehearsals.staging import Stage
from app.store.schema import rehearsals

log = logging.getLogger(__name__)


def perform(backend: Backend, job: Job) -> tuple[Trial, float]:
    """Its result, and the seconds of processor time that it took."""
    began = time.process_time()
    trial = _load_stage(backend, job.rehearsal_id).prepare(job.strategy, job.seed)()
    return trial, time.process_time() - began


def perform_jobs(pipe: Pipe, database_url: str) -> None:
    """Answers each job with its result or a refusal's message. Any other error ends the process."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole group, and is for the parent to handle
    threading.Thread(target=_end_with_parent, daemon=True).start()
    start_logging("error")
    backend = Backend(database_url, migrates=False)
    try:
        _answer_jobs(pipe, backend)
    except Exception:
        log.exception("A rehearsal's run failed")


def _answer_jobs(pipe: Pipe, backend: Backend) -> None:
    with threadpool_limits(1), suppress(EOFError, ConnectionError):
        while True:
            try:
                pipe.send(perform(backend, pipe.recv()))
            except Refusal as refusal:
                pipe.send(str(refusal))


@lru_cache(4)
def _load_stage(backend: Backend, rehearsal_id: int) -> Stage:
    with backend.database.read() as connection:
        stored = fetch(connection, select(rehearsals), "rehearsal", rehearsal_id)
    author = Actor(stored.created_by, "", Role.MANAGER)
    return Stage(backend, author, RehearsalSpec.model_validate(stored.settings), stored.created_at)


def _end_with_parent() -> None:
    if parent := parent_process():
        parent.join()
        os._exit(1)
