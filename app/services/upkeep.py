"""What must happen though nobody is calling. Any number of processes may do all of it at once."""

import logging
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial

from app.services.backend import Backend
from app.services.credentials import drop_expired
from app.services.delivering import deliver_some, drop_old_deliveries
from app.services.embeddings import embed_some
from app.services.idempotency import drop_old_keys
from app.services.importing import import_some
from app.services.planning import catch_up, sessions_behind
from app.services.queries import expire_overdue
from app.services.readiness import QUIET_SECONDS, load_active, think_ahead
from app.services.rehearsals.workers import running_workers
from app.services.reminders import remind
from app.services.threads import repeating
from app.services.uploads import drop_old_uploads

TIDY_SECONDS, JOB_SECONDS, IMPORT_SECONDS, MAIL_SECONDS, SWEEP_SECONDS = 0.5, 1.0, 0.3, 15.0, 600.0

log = logging.getLogger(__name__)


def tidy(backend: Backend, rounds: Counter[tuple[int, int]] | None = None) -> None:
    """Queries expire, and sessions catch up.

    `rounds` counts for how many calls each has stood still. One that people are working on is planned by them, and
    one that cannot be loaded is tried ever less often.
    """
    expire_overdue(backend)
    due = behind = sessions_behind(backend)
    if rounds is not None:
        counted = {one: rounds[one] + 1 for one in behind}
        rounds.clear()
        rounds.update(counted)
        due = [one for one, count in counted.items() if count > 1 and (count.bit_count() == 1 or count % 128 == 0)]
    for session_id, _ in due:
        try:
            catch_up(backend, session_id)
        except Exception:
            log.exception("Session %s could not be planned", session_id)


def sweep(backend: Backend) -> None:
    for drop in drop_old_uploads, drop_old_keys, drop_old_deliveries, drop_expired:
        with backend.database.write() as connection:
            drop(connection, backend.now())


def running_upkeep(backend: Backend) -> AbstractContextManager[None]:
    """For a server, which has its sessions' pools and models at hand."""
    steps = [
        (partial(tidy, backend, Counter()), TIDY_SECONDS),
        (partial(load_active, backend, {}), TIDY_SECONDS),
        (partial(think_ahead, backend), QUIET_SECONDS / 2),
    ]
    return repeating(threading.Event(), steps)


@contextmanager
def running_jobs(backend: Backend, rehearsal_processes: int, *, yields: bool = True) -> Iterator[None]:
    """For a server or a worker. A job is held for a short time, so that of a dead process is taken over."""
    done = threading.Event()
    steps: list[tuple[Callable[[], object], float]] = [
        (partial(import_some, backend, stop=done), IMPORT_SECONDS),
        (partial(deliver_some, backend), JOB_SECONDS),
        (partial(sweep, backend), SWEEP_SECONDS),
    ]
    if backend.embedding_model:
        steps.append((partial(embed_some, backend), JOB_SECONDS))
    if backend.mailer:
        steps.append((partial(remind, backend.mailer, backend), MAIL_SECONDS))
    with repeating(done, steps), running_workers(backend, rehearsal_processes, yields=yields):
        yield
