"""Times each feature at a usual size and at ten times that, each on a new server, and prints the table."""

import argparse
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import numpy as np
from playwright.sync_api import Browser, sync_playwright

from benchmarks.speed import audits, files, labelling, rule_tables, searches, teams
from benchmarks.speed.bench import Bench, Figures
from tests.support.programs import Server, create_database, find_chromium, running_postgresql


class Scenario(NamedTuple):
    title: str  # with a place for the size
    usual: int
    play: Callable[[Bench, int], None]
    on_postgresql: bool = False


SCENARIOS = [
    Scenario("Learned rule, {} rows", 100_000, labelling.by_rows),
    Scenario("Learned rule, {} columns", 30, labelling.by_columns),
    Scenario("Learned rule, {} columns that are nine tenths empty", 30, labelling.mostly_missing),
    Scenario("Learned rule, {} levels to a category", 100, labelling.by_levels),
    Scenario("Learned rule, {} labels", 10, labelling.by_labels),
    Scenario("Learned rule, {} answers so far", 300, labelling.by_answers),
    Scenario("Learned rule, {} texts", 10_000, labelling.texts),
    Scenario("Learned rule, {} words to a text", 100, labelling.by_words),
    Scenario("Choosing among {} candidates", 20, labelling.candidates),
    Scenario("A table of {} rules", 1000, rule_tables.by_rules),
    Scenario("Search, {} rows", 100_000, searches.by_rows),
    Scenario("Search, {} columns", 30, searches.by_columns),
    Scenario("Search, {} levels to a category, most cells empty", 100, searches.by_levels),
    Scenario("Search, three goals, {} answers so far", 100, searches.by_answers),
    Scenario("Audit, {} rows", 100_000, audits.by_rows),
    Scenario("Audit, {} labels", 100, audits.by_labels),
    Scenario("Audit, {} answers so far", 200, audits.by_answers),
    Scenario("Rehearsal of a search, {} rows", 5000, searches.rehearsals),
    Scenario("Files, {} rows", 100_000, files.imports),
    Scenario("Files, {} columns", 500, files.wide_import),
    Scenario("Commands, {} rows", 100_000, files.commands),
    Scenario("Team of {}", 16, teams.by_specialists),
    Scenario("Team of {}, on PostgreSQL with two processes", 16, teams.by_specialists, on_postgresql=True),
    Scenario("Server with {} learned sessions at work", 5, teams.by_live_sessions),
    Scenario("Server with {} sessions of 2,500 answers", 20, teams.by_history),
]


def measure(scenario: Scenario, size: int, browser: Browser) -> dict[str, Figures]:
    with ExitStack() as stack:
        folder, served = Path(stack.enter_context(tempfile.TemporaryDirectory())), {}
        if scenario.on_postgresql:
            served = {"database_url": create_database(stack.enter_context(running_postgresql())), "workers": 2}
        scenario.play(bench := Bench(stack.enter_context(Server(folder, **served)), browser), size)
    return bench.figures


def as_cells(figures: Figures | None) -> str:
    if figures is None:
        return " | | "
    median, high = np.percentile(figures.milliseconds, [50, 95])
    return f"{median:,.0f} | {f'{high:,.0f}' if len(figures.milliseconds) >= 10 else ''} | {figures.megabytes:,}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="only the scenarios whose titles have one of these")
    parser.add_argument("--usual", action="store_true", help="leave out the tenfold size")
    options = parser.parse_args()
    print("| What | Usual: ms | p95 | MB | Tenfold: ms | p95 | MB |\n| --- |", *["---: |"] * 6)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium())
        for scenario in SCENARIOS:
            title = scenario.title.format(f"{scenario.usual:,}")
            if any(word in title for word in options.words or [""]):
                usual = measure(scenario, scenario.usual, browser)
                tenfold = {} if options.usual else measure(scenario, 10 * scenario.usual, browser)
                print(f"| **{title}** |", *["|"] * 6)
                for name, figures in usual.items():
                    print(f"| {name} | {as_cells(figures)} | {as_cells(tenfold.get(name))} |", flush=True)


if __name__ == "__main__":
    main()
