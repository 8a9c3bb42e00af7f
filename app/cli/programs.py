"""Running a program on one case, and reading what it prints as an answer."""

import json
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from threading import Event
from typing import IO, Any

from app.wording import quoted

MOST_READ, MOST_IN_A_NOTE = 2**20, 1500
PRIVATE_PREFIXES = ("ASKWISE_", "PG", "POSTGRES_")  # of environment variables: ours, libpq's and the Compose file's
ANSWER_FIELDS = {"label", "values", "failure", "note"}


def run_program(command: Sequence[str], query: dict[str, Any], seconds: float, stop: Event) -> dict[str, Any] | None:
    """None if it was stopped. Raises OSError if it cannot be started."""
    # It must not see the token or the database, which would give it the hidden columns.
    environment = {name: value for name, value in os.environ.items() if not name.upper().startswith(PRIVATE_PREFIXES)}
    # Files and not pipes, so that neither endless output nor a child that lingers can hold this up.
    with tempfile.TemporaryFile() as case, tempfile.TemporaryFile() as printed, tempfile.TemporaryFile() as errors:
        case.write(f"{json.dumps(query)}\n".encode())
        case.seek(0)
        began = time.monotonic()
        process = subprocess.Popen(command, stdin=case, stdout=printed, stderr=errors, env=environment, process_group=0)
        try:
            while process.poll() is None and not stop.is_set() and time.monotonic() < began + seconds:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(0.05)
        finally:
            if (status := process.poll()) is None:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()
        if status is None and stop.is_set():
            return None
        if status == 0:
            answer = _read_answer(_tail(printed, MOST_READ), query)
        else:
            cause = f"It ran for more than {seconds:g} s." if status is None else f"It ended with status {status}."
            answer = failed(f"{cause} {_tail(errors, MOST_IN_A_NOTE)}")
        return answer | {"working_seconds": round(time.monotonic() - began, 3)}


def failed(cause: str) -> dict[str, Any]:
    return {"failure": "failed", "note": cause.replace("\0", "").strip()[: MOST_IN_A_NOTE + 100]}


def _tail(file: IO[bytes], size: int) -> str:
    file.seek(max(0, file.seek(0, os.SEEK_END) - size))
    return file.read().decode(errors="replace").strip()


def _read_answer(printed: str, query: dict[str, Any]) -> dict[str, Any]:
    """All that it printed if that is JSON, and otherwise its last line."""
    if not printed:
        return failed("It printed nothing.")
    said: Any = (last := printed.splitlines()[-1].strip())
    if last in query.get("labels", ()):
        return {"label": last}
    for text in last, printed:
        with suppress(ValueError, RecursionError):
            said = json.loads(text, parse_constant=str)
    goals = [goal["name"] for goal in query.get("goals", ())]
    if isinstance(said, dict) and goals and all(goal in said for goal in goals):
        return {"values": {goal: said[goal] for goal in goals}}
    if isinstance(said, dict) and said.keys() <= ANSWER_FIELDS and (said.get("failure") or not goals):
        return said
    if isinstance(said, dict) and isinstance(values := said.get("values"), dict) and values.keys() >= {*goals}:
        return said
    if not goals and isinstance(said, str | int | float):
        return {"label": said}
    if len(goals) == 1 and isinstance(said, int | float):
        return {"values": {goals[0]: said}}
    wanted = f"a number for each of {json.dumps(goals)}" if goals else "a label"
    return failed(f"It printed {quoted(last)}, and not {wanted}.")
