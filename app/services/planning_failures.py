"""Records the exceptions that a strategy raises, and delays retries with exponential backoff."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta

from pydantic import Field
from sqlalchemy import update

from app.errors import Refusal, Unavailable
from app.services.backend import Backend
from app.services.fields import View
from app.services.snapshot import Snapshot
from app.store.database import OUTAGES
from app.store.schema import sessions

MAX_BACKOFF_SECONDS = 300

log = logging.getLogger(__name__)


class PlanningFailure(View):
    """The session's strategy raised an exception, so the session issues no query until a retry succeeds."""

    detail: str
    at: datetime
    attempts: int
    retry_at: datetime
    """A new answer, a change of settings or a call to `resume` triggers an earlier retry."""
    inputs: tuple[int, int] = Field(exclude=True)  # the session's revision and premises version


class PlanningError(Unavailable):
    """Raised in place of a strategy's exception, and during the backoff that follows it."""

    def __init__(self, failure: PlanningFailure) -> None:
        super().__init__(f"The session cannot choose its next query. {failure.detail}")


def describe_exception(error: Exception) -> str:
    """Return a sentence for users. It omits an unexpected exception's message, which can quote a case."""
    return (
        str(error)
        if isinstance(error, Refusal)
        else f"Askwise failed with {type(error).__name__}; see the server's log."
    )


@contextmanager
def record_planning_failure(backend: Backend, snapshot: Snapshot) -> Iterator[None]:
    """Store any exception from the block on the session, and raise `PlanningError`. Use it outside a transaction.

    During the backoff it raises without running the block, unless the session's answers or settings have changed.
    """
    session = snapshot.session
    inputs = session.revision, session.premises_version
    previous = PlanningFailure.model_validate(session.failure) if session.failure else None
    if previous and previous.inputs == inputs and snapshot.now < previous.retry_at:
        raise PlanningError(previous)
    try:
        yield
    except OUTAGES:
        raise
    except Exception as error:
        log.exception("Session %s could not be planned", session.id)
        now = backend.now()
        attempts = previous.attempts + 1 if previous else 1
        retry_at = now + timedelta(seconds=min(2**attempts, MAX_BACKOFF_SECONDS))
        failure = PlanningFailure(
            detail=describe_exception(error), at=now, attempts=attempts, retry_at=retry_at, inputs=inputs
        )
        # A session that has changed meanwhile, for example by being ended, may not need this decision any more.
        statement = update(sessions).where(sessions.c.id == session.id, sessions.c.turn == session.turn)
        stored_failure = failure.model_dump(mode="json") | {"inputs": inputs}
        with backend.database.write() as connection:
            connection.execute(statement.values(failure=stored_failure, turn=session.turn + 1))
        raise PlanningError(failure) from error
