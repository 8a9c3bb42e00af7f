import logging
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial

MOST_PAUSE_SECONDS = 10

log = logging.getLogger(__name__)


@contextmanager
def running_until(done: threading.Event, loops: Iterable[Callable[[], None]]) -> Iterator[None]:
    """Each loop gets a thread, and must end once `done` is set."""
    threads = [threading.Thread(target=loop, daemon=True) for loop in loops]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        done.set()
        for thread in threads:
            thread.join()


def repeating(
    done: threading.Event, steps: Iterable[tuple[Callable[[], object], float]]
) -> AbstractContextManager[None]:
    """Each step is taken every so many seconds. One that returns true has more to do at once."""

    def repeat(step: Callable[[], object], seconds: float) -> None:
        pause = seconds
        while not done.wait(pause):
            try:
                pause = 0 if step() else seconds
            except Exception:
                pause = max(seconds, min(2 * pause, MOST_PAUSE_SECONDS))
                log.exception("Upkeep failed, and will be tried again")

    return running_until(done, [partial(repeat, *one) for one in steps])
