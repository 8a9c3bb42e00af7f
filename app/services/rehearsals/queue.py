"""Unfinished runs as jobs. A worker holds one for a short time and keeps renewing that, so a dead one's is taken over.

A run has the same result wherever it is done, so it does not matter whose is stored.
"""

from dataclasses import asdict, dataclass
from datetime import timedelta

from sqlalchemy import Connection, Update, delete, or_, select, update

from app.engine.rehearsal.buying import Trial
from app.services.backend import Backend
from app.store.schema import IS_UNFINISHED, rehearsal_runs, rehearsals

HOLD = timedelta(seconds=15)
MOST_ATTEMPTS = 5
KEEPS_DYING = f"A run's process ended {MOST_ATTEMPTS} times with no result. It may lack memory; the log has any error."


@dataclass(frozen=True)
class Job:
    id: int
    rehearsal_id: int
    strategy: str
    seed: int
    attempts: int


def claim(backend: Backend) -> Job | None:
    """The earliest place goes first, so a short rehearsal does not wait for a long one."""
    now, runs = backend.now(), rehearsal_runs.c
    is_free = or_(runs.held_until.is_(None), runs.held_until <= now)
    first = select(runs.id).where(IS_UNFINISHED, is_free).order_by(runs.place, runs.id).limit(1)
    with backend.database.read() as connection:  # an idle worker must not take the writers' lock
        if connection.execute(first).first() is None:
            return None
    statement = (
        update(rehearsal_runs)
        .where(runs.id == first.with_for_update(skip_locked=True).scalar_subquery())
        .values(attempts=runs.attempts + 1, held_until=now + HOLD)
        .returning(*runs["id", "rehearsal_id", "strategy", "seed", "attempts"])
    )
    with backend.database.write() as connection:
        row = connection.execute(statement).first()
    if row and row.attempts > MOST_ATTEMPTS:
        fail(backend, row.rehearsal_id, KEEPS_DYING)
        return claim(backend)
    return Job(*row) if row else None


def renew(backend: Backend, job: Job) -> bool:
    """False if it is no longer wanted of this worker."""
    return _execute(backend, _as_claimed(job).values(held_until=backend.now() + HOLD))


def release(backend: Backend, job: Job, *, counts: bool) -> None:
    """An attempt that a shutdown ends does not count."""
    _execute(backend, _as_claimed(job).values(held_until=None, attempts=job.attempts - (not counts)))


def finish(backend: Backend, job: Job, trial: Trial, seconds: float) -> None:
    unfinished = update(rehearsal_runs).where(rehearsal_runs.c.id == job.id, IS_UNFINISHED)
    _execute(backend, unfinished.values(result=asdict(trial), seconds=seconds, held_until=None))


def fail(backend: Backend, rehearsal_id: int, cause: str) -> None:
    with backend.database.write() as connection:
        halt(connection, rehearsal_id, halted="failed", error=cause)


def halt(connection: Connection, rehearsal_id: int, **said: str) -> bool:
    """The runs that are done stay. False for a rehearsal that has ended, which is left as it is."""
    which = rehearsals.c.id == rehearsal_id
    connection.execute(select(rehearsals.c.id).where(which).with_for_update(key_share=True))
    dropped = delete(rehearsal_runs).where(rehearsal_runs.c.rehearsal_id == rehearsal_id, IS_UNFINISHED)
    if was_running := bool(connection.execute(dropped).rowcount):
        connection.execute(update(rehearsals).where(which).values(said))
    return was_running


def _as_claimed(job: Job) -> Update:
    runs = rehearsal_runs.c
    return update(rehearsal_runs).where(runs.id == job.id, runs.attempts == job.attempts, IS_UNFINISHED)


def _execute(backend: Backend, statement: Update) -> bool:
    with backend.database.write() as connection:
        return bool(connection.execute(statement).rowcount)
