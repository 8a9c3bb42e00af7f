"""Commands that run until they are stopped."""

import logging
import math
import os
import signal
import tempfile
import threading
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Annotated

import typer

from app.cli.opening import open_backend, read_settings

DEMO_DATABASE = "sqlite:///demo.db"
GRACE_SECONDS, HEARTBEAT_SECONDS = 20, 5

Port = Annotated[int, typer.Option(min=1, max=65535)]


def serve(host: str = "127.0.0.1", port: Port = 8000, workers: Annotated[int, typer.Option(min=1)] = 1) -> None:
    """Migrate the database, then serve the pages and the API."""
    import uvicorn

    from app.logs import start_logging

    start_logging((settings := read_settings()).log_level)
    with open_backend():
        pass
    os.environ["ASKWISE_REHEARSAL_PROCESSES"] = str(math.ceil(settings.rehearsal_processes / workers))
    with ExitStack() as stack:
        if workers > 1 and settings.metrics_token:
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = stack.enter_context(tempfile.TemporaryDirectory())
        uvicorn.run(
            "app.server.application:create_served_app",
            factory=True,
            host=host,
            port=port,
            workers=workers,
            ws="none",
            log_config=None,
            access_log=False,  # it would hold sign-in links, which are paths
            timeout_graceful_shutdown=GRACE_SECONDS,
            timeout_worker_healthcheck=60,  # a process that is loading its libraries is slow to answer
        )


def worker(
    processes: Annotated[int | None, typer.Option(min=0, max=1024, help="For rehearsals.")] = None,
    heartbeat: Annotated[Path | None, typer.Option(help="A file to touch while the database answers.")] = None,
) -> None:
    """Do the database's jobs: rehearsals, imports, embeddings, webhooks and mail."""
    from app.logs import start_logging
    from app.services.health import require_ready
    from app.services.threads import repeating
    from app.services.upkeep import running_jobs

    start_logging((settings := read_settings()).log_level)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        open_backend() as backend,
        suppress(KeyboardInterrupt),
        running_jobs(backend, settings.rehearsal_processes if processes is None else processes),
    ):

        def beat() -> None:
            require_ready(backend)
            if heartbeat:
                heartbeat.touch()

        beat()
        logging.getLogger(__name__).info("Waiting for jobs")
        with repeating(done := threading.Event(), [(beat, HEARTBEAT_SECONDS)]):
            done.wait()


def demo(port: Port = 8000) -> None:
    """Serve example sessions from demo.db on loopback, and print a sign-in link."""
    from app.services.credentials import Kind, issue
    from app.services.demo import load_examples
    from app.services.precompiling import compiling_aside

    print("Preparing the examples. The first time, that can take a minute.", flush=True)
    with open_backend(DEMO_DATABASE) as backend, compiling_aside() as wait_for_compiler:
        link = issue(backend, load_examples(backend, wait_for_compiler).id, Kind.LINK)
    print(f"\nSign in with this link, which works once:\n\n    http://127.0.0.1:{port}/link/{link}\n", flush=True)
    os.environ |= {"ASKWISE_DATABASE_URL": DEMO_DATABASE, "ASKWISE_PUBLIC_URL": "", "ASKWISE_RUNS_JOBS": "true"}
    os.environ.setdefault("ASKWISE_LOG_LEVEL", "warning")  # or the link would scroll away
    serve(port=port)
