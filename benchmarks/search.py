"""How good a row each method finds in 50 measurements, on a folder of CSV tables with `ezr` headers.

Regret is 0 for a table's best row and 100 for its median. It needs every row's goals, which no method is shown.
"""

import argparse
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from functools import cache, partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from app.engine.play import play
from app.engine.seam import Resources, Situation
from app.engine.search.problem import random_half
from app.engine.search.strategies import STRATEGIES
from app.services.purposes.search import SearchPurpose
from app.services.purposes.search_settings import SearchSessionSpec
from app.services.rehearsals.known import read_goals
from app.tables.columns import type_columns
from app.tables.files import read_file
from benchmarks import peers

BUDGET = 50


@dataclass
class Table:
    path: Path

    def __post_init__(self) -> None:
        table = type_columns(read_file(self.path.read_bytes()), "ezr")
        goals = [{"name": c.name, "direction": c.role} for c in table.columns if c.role in ("min", "max")]
        spec = SearchSessionSpec(name="compared", purpose="search", pool_id=1, goals=goals)
        purpose = SearchPurpose(spec, table, seed=0)
        self.problem, self.known, self.size = purpose.problem, read_goals(spec, purpose), table.cells.height

    def start(self, seed: int, *, holdout: bool) -> Situation:
        problem = replace(self.problem, held_out=random_half(self.size, seed) if holdout else None)
        return Situation(problem, left=Resources(BUDGET), seed=seed)


def askwise(strategy: str, table: Table, seed: int, *, holdout: bool) -> list[int]:
    """The rows that count: all that were measured, or with a holdout the checked ones."""
    end, _ = play(STRATEGIES[strategy], table.start(seed, holdout=holdout), table.known.reveal)
    return [answer.row for answer in end.answers if end.problem.may_check[answer.row]]


def peer(search: Callable, table: Table, seed: int) -> list[int]:
    """A peer is told each row's distance on the whole table's scale, which a live session cannot know."""
    distances = table.known.table.distances
    return search(table.problem.features, lambda row: float(distances[row]), min(BUDGET, table.size), seed)


METHODS = {
    **{name: partial(askwise, name, holdout=False) for name in STRATEGIES},
    "optuna": partial(peer, peers.optuna_search),
    "baybe": partial(peer, peers.baybe_search),
    **{f"{name}-holdout": partial(askwise, name, holdout=True) for name in STRATEGIES},
}
load = cache(Table)


def regret(method: str, path: Path, seed: int) -> float:
    table = load(path)
    with threadpool_limits(1):
        return float(100 - table.known.wins[METHODS[method](table, seed)].max())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=[m for m in METHODS if not peers.lacks(m)])
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if not (paths := sorted(options.folder.glob("*.csv"))):
        parser.error(f"{options.folder} holds no CSV file")
    if lacking := list(filter(peers.lacks, options.methods)):
        parser.error(f"{lacking[0]} is not installed: .venv/bin/uv pip install --group peers")
    seeds, results = range(options.seed, options.seed + options.runs), []
    print("| Table |", *(f"{method} |" for method in options.methods))
    print("| --- |" + " ---: |" * len(options.methods))
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as workers:
        for path in paths:
            results.append([list(workers.map(partial(regret, method, path), seeds)) for method in options.methods])
            print(f"| {path.stem} |", *(f"{np.mean(runs):.1f} |" for runs in results[-1]), flush=True)
    means = np.mean(results, axis=0)  # [method, run]
    errors = np.sqrt(np.var(results, axis=2).sum(axis=0) / max(1, options.runs - 1)) / len(paths)
    print("| Mean ± standard error |", *(f"{m.mean():.2f} ± {e:.2f} |" for m, e in zip(means, errors, strict=True)))


if __name__ == "__main__":
    main()
