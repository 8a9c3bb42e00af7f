"""Candidates and learned families on real tables: what a number of labels buys."""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import islice, product
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from app.engine.seam import Situation
from app.services.pools import load_table
from benchmarks import peers
from benchmarks.labelled import split

FREE = {"default": 0}
MARKS = {"learned": (25, 50, 100, 200), "candidates": (10, 25, 50)}


def errors(options, path: Path, seed: int) -> np.ndarray:
    """[method, mark], in percent."""
    marks, found = MARKS["learned"], []
    with split(path, seed, model=options.embedding_model) as halves:
        for method in options.methods:
            if method == "margin":
                tables = [load_table(halves.backend, pool_id) for pool_id in halves.pool_ids]
                found.append(peers.margin_sampling(tables, halves.truths, marks, seed))
                continue
            error = halves.judge(purpose := halves.session(price=FREE, strategy=method))
            found.append([error(some) for some in islice(halves.answers(purpose), marks[-1] + 1) if len(some) in marks])
    return 100 * np.array(found)


def shortfalls(options, path: Path, seed: int) -> np.ndarray:
    """[method, mark]: points below the best candidate on the pool, and then expected over realised loss."""
    marks, found = MARKS["candidates"], []
    with split(path, seed, "candidates") as halves:
        wrong = {
            cells.name: (cells.to_numpy() != halves.truths[0]).mean()
            for cells in load_table(halves.backend, halves.pool_ids[0]).cells
        }
        for method in options.methods:
            purpose = halves.session(price=FREE, strategy=method)
            ends = [
                purpose.conclude(Situation(purpose.problem, some))
                for some in islice(halves.answers(purpose), marks[-1] + 1)
                if len(some) in marks
            ]
            chosen = np.array([wrong[end.result["best_rule"]] for end in ends])
            found.append(
                [*(100 * (chosen - min(wrong.values()))), ends[-1].expected_loss / len(halves.truths[0]) / chosen[-1]]
            )
    return np.array(found)


def show_means(options, names: list[str], found: np.ndarray) -> None:
    marks = MARKS[options.part]
    print(f"| Table, at {' / '.join(map(str, marks))} labels |", *(f"`{method}` |" for method in options.methods))
    print("| --- |" + " ---: |" * len(options.methods))
    for name, means in zip([*names, "Mean"], [*found.mean(axis=1), found.mean(axis=(0, 1))], strict=True):
        print(f"| {name} |", *(" / ".join(f"{mean:.1f}" for mean in own[: len(marks)]) + " |" for own in means))
    if options.part == "candidates":
        print("\nExpected ÷ realised loss at the last mark:", found[:, :, 0, -1].mean(axis=1).round(2))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["learned", "candidates"])
    parser.add_argument("folder", type=Path, help="CSV tables whose last column is the truth")
    parser.add_argument("--methods", nargs="+", default=["conditional", "uncertainty", "random"], help="or margin")
    parser.add_argument("--embedding-model", help="for tables of text")
    parser.add_argument("--runs", type=int, default=6)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if "margin" in options.methods and peers.lacks("skactiveml"):
        parser.error("margin needs scikit-activeml: .venv/bin/uv pip install --group peers")
    paths, run = sorted(options.folder.glob("*.csv")), {"learned": errors, "candidates": shortfalls}
    jobs = zip(*product(paths, range(options.seed, options.seed + options.runs)), strict=True)
    with ProcessPoolExecutor(mp_context=get_context("spawn"), initializer=one_thread) as processes:
        found = np.array(list(processes.map(partial(run[options.part], options), *jobs)))
    found, names = found.reshape(len(paths), options.runs, *found.shape[1:]), [path.stem for path in paths]
    show_means(options, names, found)


def one_thread() -> None:
    threadpool_limits(1)


if __name__ == "__main__":
    main()
