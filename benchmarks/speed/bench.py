"""A new server to time, with a manager's client, a browser and the commands."""

import re
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl
from playwright.sync_api import Browser, Page

from tests.support.api import Api
from tests.support.programs import ASKWISE, Server

KEY_TO_PAINT = """button => new Promise(done => {
    const began = performance.now();
    document.addEventListener("htmx:after:settle",
        () => requestAnimationFrame(() => setTimeout(() => done(performance.now() - began))), {once: true});
    const target = document.querySelector(".query form").querySelector(button), key = target.ariaKeyShortcuts;
    if (key) document.activeElement.dispatchEvent(new KeyboardEvent("keydown", {key, bubbles: true}));
    else target.click();
})"""
LOADED_AND_PAINTED = """() => new Promise(done => new PerformanceObserver(list => done(Math.max(
    list.getEntriesByName("first-contentful-paint")[0]?.startTime ?? 0,
    performance.getEntriesByType("navigation")[0].loadEventEnd
))).observe({type: "paint", buffered: true}))"""
SECONDS_TO_READ, CASES_AT_DESK = 0.6, 20  # a hurried specialist
SECONDS_TO_RETURN = 5  # for a specialist whose server has been restarted

type Respond = Callable[[dict], dict]  # a query -> its answer


@dataclass
class Figures:
    milliseconds: list[float] = field(default_factory=list)
    megabytes: int = 0


def take_peak(pid: int) -> int:
    """In MB, of a process and those that it has started, since this was last called."""
    with suppress(OSError, IndexError):  # it may just have ended
        process = Path(f"/proc/{pid}")
        own = int(re.findall(r"VmHWM:\s*(\d+)", (process / "status").read_text())[0]) // 1024
        (process / "clear_refs").write_text("5")
        return own + sum(map(take_peak, map(int, (process / f"task/{pid}/children").read_text().split())))
    return 0


class Bench:
    def __init__(self, server: Server, browser: Browser) -> None:
        self.server, self.browser, self.folder = server, browser, server.context["cwd"]
        self.figures: dict[str, Figures] = {}
        self.api = Api(server.client("manager", "manager"))
        self.api.http.timeout = 600
        server.context["env"]["ASKWISE_TOKEN"] = self.api.http.headers["Authorization"].split()[1]

    def record(self, name: str, milliseconds: float, megabytes: int | None = None) -> None:
        """The memory is the most that the server has held since the last record, unless another is given."""
        figures, peak = self.figures.setdefault(name, Figures()), take_peak(self.server.process.pid)
        megabytes = megabytes or peak
        figures.milliseconds.append(milliseconds)
        figures.megabytes = max(figures.megabytes, megabytes)

    @contextmanager
    def timed(self, name: str) -> Iterator[None]:
        began = time.perf_counter()
        yield
        self.record(name, 1000 * (time.perf_counter() - began))

    def call(self, name: str, path: str, body: dict | None = None, runs: int = 1) -> None:
        for _ in range(runs):
            with self.timed(f"API: {name}"):
                self.api.send("GET" if body is None else "POST", path, json=body).raise_for_status()

    def command(self, name: str, *arguments: object, each_of: int = 1) -> str:
        """GNU time gives its memory. Asked from here, the kernel would count this process's in."""
        words = ["time", "-f", "%M", "-o", "memory.txt", ASKWISE, *map(str, arguments)]
        began = time.perf_counter()
        done = subprocess.run(words, capture_output=True, text=True, **self.server.context)
        assert done.returncode == 0, done.stderr
        megabytes = int((self.folder / "memory.txt").read_text()) // 1024
        self.record(f"Command: {name}", 1000 * (time.perf_counter() - began) / each_of, megabytes)
        return done.stdout.strip()

    def upload(self, cells: pl.DataFrame) -> int:
        return self.api.imported(cells.write_csv().encode())

    def start(self, settings: dict) -> str:
        with self.timed("API: start a session"):
            return f"/sessions/{self.api.post('/sessions', **settings)['id']}"

    def answer(self, session: str, respond: Respond, count: int, what: str = "") -> None:
        """With no pause, as a quick program does."""
        query = self.api.next(session)
        while query and (count := count - 1) >= 0:
            with self.timed(f"API: answer to next query{what}"):
                self.api.answer(query, **respond(query))
                query = self.api.next(session)

    @contextmanager
    def page(self) -> Iterator[Page]:
        with self.browser.new_context(base_url=self.server.url) as context:
            context.request.post(self.server.link("manager", "manager"), max_redirects=0)
            yield context.new_page()

    def answer_at_desk(self, session: str, prepare: Callable[[Page, int], str], what: str = "") -> None:
        """`prepare` is given the row on screen, and returns the selector of the button to press."""
        with self.page() as page:
            page.goto(session.replace("sessions", "desk"))
            page.locator(".query").wait_for()
            for _ in range(CASES_AT_DESK):
                if not page.locator(".query").count():
                    break
                button = prepare(page, int(page.locator(".query").get_attribute("data-row")))
                time.sleep(SECONDS_TO_READ)
                self.record(f"Page: key to next case on screen{what}", page.evaluate(KEY_TO_PAINT, button))

    def load(self, paths: dict[str, str], runs: int = 5) -> None:
        with self.page() as page:
            for name, path in paths.items():
                for _ in range(runs):
                    assert page.goto(path).ok
                    self.record(f"Page: {name}", page.evaluate(LOADED_AND_PAINTED))

    def restart(self, session: str, respond: Respond) -> None:
        """With the query in hand, as a specialist would be."""
        for pause, when in (0, "the moment it is ready"), (SECONDS_TO_RETURN, f"{SECONDS_TO_RETURN} s later"):
            query = self.api.next(session)
            self.server.__exit__()
            with self.timed("Command: serve, until ready"):
                self.server.__enter__()
            time.sleep(pause)
            with self.timed(f"API: first answer and query after a restart, {when}"):
                self.api.answer(query, **respond(query))
                self.api.next(session)
