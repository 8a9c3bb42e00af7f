"""Real programs that tests start on loopback: PostgreSQL, and the server itself."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
import uuid
from collections.abc import Callable
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import httpx
import psycopg
import pytest
import uvicorn
from fastapi.testclient import TestClient

from app.roles import Role
from app.server.application import create_app, wrap
from app.services.backend import Backend
from app.services.credentials import Kind, issue
from app.services.people import ensure_user
from app.services.upkeep import running_jobs, running_upkeep
from tests.support.api import Api

ASKWISE = str(Path(sys.executable).parent / "askwise")


def missing(program):
    if os.environ.get("ASKWISE_TEST_EVERYTHING"):
        pytest.fail(f"{program} is not installed, and ASKWISE_TEST_EVERYTHING forbids skipping")
    pytest.skip(f"{program} is not installed")


def find_chromium():
    """The headless shell comes first, since it takes half the time."""
    names = os.environ.get("CHROMIUM", "chromium-headless-shell"), "chromium", "chromium-browser", "google-chrome"
    return next(filter(None, map(shutil.which, names)), None) or missing("Chromium")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def kill_group(process):
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "It did not happen in time."
        time.sleep(0.05)
    return found


@dataclass
class Cluster:
    url: str  # with no database name
    port: int
    programs: Path
    start: Callable[[], None]
    crash: Callable[[], None]


@contextmanager
def running_postgresql():
    initdb = max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None) or shutil.which("initdb")
    if not initdb:
        missing("PostgreSQL")
    user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [Path(initdb).with_name(program), "-D", f"{folder}/data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        port = free_port()
        run("initdb", "--username=askwise", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync")
        options = f"-h 127.0.0.1 -p {port} -k {folder} -c fsync=off"
        start = partial(run, "pg_ctl", "start", "-l", f"{folder}/log", "-o", options)
        crash = partial(run, "pg_ctl", "stop", "--mode=immediate")
        start()
        try:
            yield Cluster(f"postgresql://askwise@127.0.0.1:{port}", port, Path(initdb).parent, start, crash)
        finally:
            crash()


def create_database(cluster):
    name = f"test_{uuid.uuid4().hex}"
    with psycopg.connect(f"{cluster.url}/postgres", autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name} STRATEGY FILE_COPY")
    return f"{cluster.url}/{name}"


_shared = []


def shared_app(backend):
    """FastAPI builds its routes on first use, which is slow, so one application serves each backend in turn."""
    _shared[:] = _shared or [create_app(backend)]
    _shared[0].state.backend = backend
    return wrap(_shared[0])


def signed_in_client(application, backend, name, role):
    """With both a token and a sign-in."""
    user, http = ensure_user(backend, name, Role(role)), TestClient(application, follow_redirects=False)
    http.headers["Authorization"] = f"Bearer {issue(backend, user.id, Kind.TOKEN)}"
    http.cookies["askwise"] = issue(backend, user.id, Kind.SIGN_IN)
    return Api(http)


@cache
def empty_sqlite():
    """Migrating takes longer than most tests do, so it is done once."""
    with tempfile.TemporaryDirectory() as folder:
        Backend(f"sqlite:///{folder}/empty.db").close()
        return Path(folder, "empty.db").read_bytes()


def create_sqlite(path):
    path.write_bytes(empty_sqlite())
    return f"sqlite:///{path}"


class ServerThread:
    """The application on loopback, in this process, which spares each test the seconds that a start takes."""

    def __init__(self, folder, rehearsal_processes=0, **settings):
        self.rehearsal_processes = rehearsal_processes
        self.backend = Backend(create_sqlite(folder / "served.db"), **settings)
        self.socket = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self.socket.getsockname()[1]}"

    def __enter__(self):
        server = uvicorn.Server(uvicorn.Config(shared_app(self.backend), log_config=None, access_log=False, ws="none"))
        thread = threading.Thread(target=server.run, args=[[self.socket]])
        with ExitStack() as stack:
            stack.callback(self.backend.close)
            stack.enter_context(running_upkeep(self.backend))
            stack.enter_context(running_jobs(self.backend, self.rehearsal_processes, yields=False))
            thread.start()
            stack.callback(thread.join)
            stack.callback(setattr, server, "should_exit", True)
            self.stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self.stack.close()

    def _issue(self, user, role, kind):
        return issue(self.backend, ensure_user(self.backend, user, Role(role)).id, kind)

    def link(self, user, role):
        return f"{self.url}/link/{self._issue(user, role, Kind.LINK)}"

    def client(self, user, role):
        headers = {"Authorization": f"Bearer {self._issue(user, role, Kind.TOKEN)}"}
        return httpx.Client(base_url=self.url, headers=headers, trust_env=False, timeout=60)


class Server:
    """`askwise serve`, or another command that serves, in a folder of its own."""

    def __init__(self, folder, command="serve", database_url=None, workers=1):
        self.port = free_port()
        self.arguments = [command, "--port", str(self.port), *["--workers", str(workers)] * (workers > 1)]
        self.url = f"http://127.0.0.1:{self.port}"
        self.output = folder / "output.txt"
        settings = {
            "ASKWISE_DATABASE_URL": database_url or f"sqlite:///{folder}/served.db",
            "ASKWISE_PUBLIC_URL": self.url,
        }
        self.context = {"cwd": folder, "env": os.environ | settings}

    def __enter__(self):
        with self.output.open("a") as output:
            arguments = [ASKWISE, *self.arguments]
            self.process = subprocess.Popen(arguments, stdout=output, stderr=output, process_group=0, **self.context)
        deadline = time.monotonic() + 60
        with httpx.Client(trust_env=False) as client:
            while self.process.poll() is None and time.monotonic() < deadline:
                with suppress(httpx.TransportError):
                    client.get(f"{self.url}/healthz").raise_for_status()
                    return self
                time.sleep(0.05)
        self.__exit__()
        raise AssertionError(f"The server did not start:\n{self.output.read_text()}")

    def __exit__(self, *_):
        kill_group(self.process)

    def run(self, *arguments):
        return subprocess.check_output([ASKWISE, *arguments], text=True, **self.context).strip()

    def link(self, user, role):
        return self.run("link", "create", "--user", user, "--role", role)

    def client(self, user, role):
        with closing(Backend(self.context["env"]["ASKWISE_DATABASE_URL"])) as backend:
            token = issue(backend, ensure_user(backend, user, Role(role)).id, Kind.TOKEN)
        headers = {"Authorization": f"Bearer {token}"}
        return httpx.Client(base_url=self.url, headers=headers, trust_env=False, timeout=120)
