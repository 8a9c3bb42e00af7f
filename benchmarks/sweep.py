"""Whether a search gains more from budget or from checks, on a folder of CSV tables with `ezr` headers."""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from app.engine.rehearsal.search import sweep
from app.engine.search.strategies import STRATEGIES
from app.services.rehearsals.settings import SweepSpec
from benchmarks.search import load

GRID = SweepSpec()
CHANGES = [((30, 5), (150, 5)), ((50, 1), (50, 5)), ((50, 5), (50, 10)), ((150, 1), (30, 5)), ((150, 1), (30, 10))]


def wins(options, path: Path, seed: int) -> list[list[float]]:
    table = load(path)
    start = table.start(seed, holdout=options.protocol == "holdout")
    with threadpool_limits(1):
        return sweep(STRATEGIES[options.strategy], start, table.known, GRID.budgets, GRID.checks)


def show(found: np.ndarray) -> None:
    """`found` is [table, run, budget, checks]."""
    print("| Budget \\ checks |", *(f"{check} |" for check in GRID.checks))
    print("| ---: |" + " ---: |" * len(GRID.checks))
    for budget, means in zip(GRID.budgets, found.mean(axis=(0, 1)), strict=True):
        print(f"| {budget} |", *(f"{mean:.1f} |" for mean in means))
    print("\n| Budget and checks | Gain ± standard error | Tables that gain |\n| --- | ---: | ---: |")
    for change in CHANGES:
        before, after = (found[..., GRID.budgets.index(budget), GRID.checks.index(check)] for budget, check in change)
        gains = after - before
        error = np.sqrt(gains.var(axis=1).sum() / max(1, gains.shape[1] - 1)) / len(gains)
        print(f"| {change[0]} to {change[1]} | {gains.mean():+.1f} ± {error:.1f} | {(gains.mean(axis=1) > 0).sum()} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--strategy", choices=STRATEGIES, default="poles")
    parser.add_argument("--protocol", choices=["holdout", "pool"], default="holdout")
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if not (paths := sorted(options.folder.glob("*.csv"))):
        parser.error(f"{options.folder} holds no CSV file")
    jobs = zip(*product(paths, range(options.seed, options.seed + options.runs)), strict=True)
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as processes:
        found = np.array(list(processes.map(partial(wins, options), *jobs)))
    show(found.reshape(len(paths), options.runs, *found.shape[1:]))


if __name__ == "__main__":
    main()
