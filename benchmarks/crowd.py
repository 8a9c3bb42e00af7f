"""Second opinions bought only when they pay, against a five-vote majority, replayed on recorded crowd answers.

Each file has the columns worker, item, answer and truth. Each item is one session, whose rules are its possible
labels. The answer model and the price come from the other half of the items, so no session is told of its own.
"""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from app.engine.play import play
from app.engine.rule.belief import Belief, learn, predict
from app.engine.rule.strategies import STRATEGIES
from app.engine.seam import Answer, Resources, Situation
from tests.support.problems import rule_problem

VOTES = 5
MOST_ANSWERS = 2.4  # a little under half the votes, since the other half of the items will differ
PRICES = [0.1, 0.09, 0.08, 0.07, 0.06, 0.05, 0.04, 0.03]  # an error costs 1


def read_items(path: Path) -> tuple[list[tuple[int, np.ndarray]], int]:
    rows = pl.read_csv(path)
    labels = sorted({*rows["answer"], *rows["truth"]})
    answers = defaultdict(list)
    for item, truth, answer in rows.select("item", "truth", "answer").iter_rows():
        answers[item, labels.index(truth)].append(labels.index(answer))
    return [(truth, np.array(given)) for (_, truth), given in answers.items()], len(labels)


def fit(items, labels: int, price: float):
    counts = np.ones((labels, labels))
    for truth, given in items:
        counts[truth] += np.bincount(given, minlength=labels)
    prior = 1 + np.bincount([truth for truth, _ in items], minlength=labels)
    confusion = counts / counts.sum(axis=1, keepdims=True)
    premises = {"likelihood": confusion, "shared_error": 0, "planning_seconds": 0.05}
    return rule_problem(np.arange(labels)[:, None], prior, [1], [price], labels=labels, **premises)


def replay(problem, given: np.ndarray, known: dict) -> tuple[int | None, int]:
    """The label that the session ends with, if it does not halt, and how many answers it bought."""

    def decide(situation):
        # The same answers in any order leave the same belief, so one decision serves them all.
        if (key := tuple(sorted(answer.label for answer in situation.answers))) not in known:
            known[key] = STRATEGIES["conditional"](situation)
        return known[key]

    waiting = iter(given)
    end, _ = play(decide, Situation(problem, left=Resources(20)), lambda _: Answer(0, str(next(waiting))))
    belief = learn(problem, end.answers)
    return int(predict(problem, belief).choices[0]) if isinstance(belief, Belief) else None, len(end.answers)


def score(problem, items, orders: int, labels: int, known: dict) -> np.ndarray:
    """[order, (accuracy, the majority's accuracy, answers bought)], each a mean over the items."""
    rng, results = np.random.default_rng(0), []
    for truth, given in items * orders:
        shuffled = rng.permutation(given)
        label, bought = replay(problem, shuffled, known)
        majority = (np.bincount(shuffled[:VOTES], minlength=labels) + rng.random(labels) / 2).argmax()
        results.append((100 * (label == truth), 100 * (majority == truth), bought))
    return np.reshape(results, (orders, -1, 3)).mean(axis=1)


def choose_price(items, labels: int) -> float:
    """The lowest at which these items take at most `MOST_ANSWERS` each."""
    chosen = PRICES[0]
    for price in PRICES:
        if score(fit(items, labels, price), items, 5, labels, {})[:, 2].mean() > MOST_ANSWERS:
            break
        chosen = price
    return chosen


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--orders", type=int, default=50)
    options = parser.parse_args()
    threadpool_limits(1)
    print("| Answers | Prices | Accuracy, % | Five-vote majority, % | Answers bought |\n| --- |" + " ---: |" * 4)
    for path in sorted(options.folder.glob("*.csv")):
        (items, labels), prices, halves = read_items(path), [], []
        for half in 0, 1:
            others = items[1 - half :: 2]
            prices.append(choose_price(others, labels))
            halves.append(score(fit(others, labels, prices[-1]), items[half::2], options.orders, labels, {}))
        by_order = np.mean(halves, axis=0)
        means, errors = by_order.mean(axis=0), by_order.std(axis=0, ddof=1) / options.orders**0.5
        cells = (f"{mean:.2f} ± {error:.2f} |" for mean, error in zip(means, errors, strict=True))
        print(f"| {path.stem} | {prices[0]}, {prices[1]} |", *cells, flush=True)


if __name__ == "__main__":
    main()
