"""A program as the specialist."""

import json
import signal
import sys
import time
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from threading import Event
from typing import Annotated, Any

import httpx2
import typer

from app.cli.calling import Refused, open_server
from app.cli.client import SessionId
from app.cli.programs import failed, run_program
from app.wording import counted

POLL_SECONDS = 1.0
RENEWAL_RETRY_SECONDS = 10
RETRY_SECONDS = (0.5, 1, 2, 4, 8, 15, 30, 60, 60, 60, 60)

type Json = dict[str, Any]


def answer(
    session: SessionId,
    command: Annotated[list[str], typer.Argument(help="The program and its arguments, after `--`.")],
    parallel: Annotated[int, typer.Option(min=1, max=256, help="How many cases it may work on at once.")] = 1,
    timeout: Annotated[float, typer.Option(min=0.001, help="Seconds for a case, after which it has failed.")] = 3600,
    give_up: Annotated[int, typer.Option(min=1, help="Stop after this many failures in a row: each is paid for.")] = 3,
) -> None:
    """Answer a session's queries with a program. It gets each as JSON on standard input, and prints its answer."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with open_server() as server, ThreadPoolExecutor(parallel) as threads:
        shift = _Shift(server, session, threads, command, timeout)
        try:
            stop = shift.work(parallel, give_up)
        finally:
            shift.leave()
    print(f"{counted(shift.answers, 'answer')} and {counted(shift.failures, 'failure')}.", file=sys.stderr)
    if stop is None:
        raise SystemExit(f"The program failed {counted(give_up, 'time')} in a row, so it was given no more cases.")
    print(stop["detail"])


class _Shift:
    def __init__(
        self, server: httpx2.Client, session: int, threads: ThreadPoolExecutor, command: list[str], seconds: float
    ) -> None:
        self._server, self._session, self._threads, self._command, self._seconds = (
            server,
            session,
            threads,
            command,
            seconds,
        )
        self._running: dict[Future[Json | None], Json] = {}
        self._renewal_times: dict[int, float] = {}  # query id -> monotonic time of its next renewal
        self._leaving = Event()
        self.answers = self.failures = self._in_a_row = 0

    def work(self, parallel: int, give_up: int) -> Json | None:
        """The session's stop, or None after giving up. Runs that have begun are always seen to their end."""
        while True:
            reply: Json = {}
            while len(self._running) < parallel and self._in_a_row < give_up:
                reply = self._post(
                    f"/sessions/{self._session}/next", {"busy_with": [q["id"] for q in self._running.values()]}
                )
                if reply["status"] != "ask":
                    break
                run = self._threads.submit(run_program, self._command, reply["query"], self._seconds, self._leaving)
                self._running[run] = reply["query"]
            if not self._running and reply.get("status") != "wait":
                return reply.get("stop")
            if not self._running:
                time.sleep(POLL_SECONDS)
            for run in wait(self._running, POLL_SECONDS, FIRST_COMPLETED).done:
                self._send(run)
            self._renew_holds()

    def leave(self) -> None:
        """Whatever is unanswered goes back at once, with its money."""
        self._leaving.set()
        for query in self._running.values():
            with suppress(Refused, httpx2.HTTPError):
                self._server.post(f"/queries/{query['id']}/release")

    def _renew_holds(self) -> None:
        """Keep each running query from expiring, so that its case is not also given to someone else."""
        now = time.monotonic()
        due_times = {
            query["id"]: self._renewal_times.get(query["id"], now + POLL_SECONDS / 2)
            for query in self._running.values()
        }
        for query_id, due_time in due_times.items():
            if due_time <= now:
                seconds_left = 0
                with suppress(Refused, httpx2.HTTPError):
                    seconds_left = self._server.post(f"/queries/{query_id}/renew").json()["seconds_left"]
                due_times[query_id] = now + (seconds_left / 3 or RENEWAL_RETRY_SECONDS)
        self._renewal_times = due_times

    def _send(self, run: Future[Json | None]) -> None:
        query, given = self._running[run], run.result() or {}
        # Printed first, so that a result which cannot be delivered is not lost with it.
        print(f"Query {query['id']}, row {query.get('row')}: {json.dumps(given, ensure_ascii=False)}", file=sys.stderr)
        try:
            self._post(path := f"/queries/{query['id']}/answer", given)
        except Refused as refusal:
            if refusal.status not in (httpx2.codes.UNPROCESSABLE_CONTENT, httpx2.codes.CONTENT_TOO_LARGE):
                raise
            print(f"That is no answer. {refusal}", file=sys.stderr)
            self._post(path, given := failed(f"What it printed is no answer. {refusal}"))
        del self._running[run]
        has_failed = given.get("failure") == "failed"
        self.answers, self.failures = self.answers + (not has_failed), self.failures + has_failed
        self._in_a_row = self._in_a_row + 1 if has_failed else 0

    def _post(self, path: str, body: Json) -> Json:
        """Both calls are safe to repeat, so an outage of some minutes loses nothing."""
        waits = list(RETRY_SECONDS if self._running or self.answers else ())
        while True:
            try:
                return dict(
                    self._server.post(
                        path, content=json.dumps(body), headers={"Content-Type": "application/json"}
                    ).json()
                )
            except (httpx2.TransportError, Refused) as error:
                if not waits or (isinstance(error, Refused) and error.status < httpx2.codes.INTERNAL_SERVER_ERROR):
                    raise
                print(f"The server failed to reply, and will be asked again. {error}", file=sys.stderr)
                time.sleep(waits.pop(0))
