"""The first server of a new installation compiles the planners, in a process of its own so that it can serve."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from app.engine.rule import warming


@contextmanager
def compiling_aside() -> Iterator[Callable[[], object]]:
    """Yields what waits for it."""
    if warming.is_compiled():
        yield lambda: None
        return
    with subprocess.Popen([sys.executable, "-P", "-m", warming.__name__], process_group=0) as compiler:
        try:
            yield compiler.wait
        finally:
            compiler.kill()
