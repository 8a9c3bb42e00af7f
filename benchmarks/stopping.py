"""Learned sessions on real tables, run to their own stop: total cost against hindsight, and calibration."""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

import numpy as np

from app.engine.recalling import round_down
from app.engine.rule.fitted.standing import take_stock
from benchmarks.fitted import one_thread
from benchmarks.labelled import split

POOL_SIZE = 3000  # the largest pool that a session evaluates in full
SIZE_DIGITS = 6  # the cost is evaluated after every answer up to 64, and then at steps of at most 3%
CALIBRATION_FACTOR, LOSS_SLACK = 1.5, 10


class StopResult(NamedTuple):
    answer_count: int
    expected_loss: float
    actual_loss: float
    is_in_range: bool
    total_cost: float
    best_total_cost: float


def make_loss_matrix(truth: np.ndarray, miss_loss: float) -> dict[str, dict[str, float]]:
    """Charge `miss_loss` for giving the commonest label to a case of another, and 1 for any other error."""
    labels, counts = np.unique(truth.astype(str), return_counts=True)
    commonest = str(labels[counts.argmax()])
    names = labels.tolist()
    return {
        true: {predicted: miss_loss if predicted == commonest else 1 for predicted in names if predicted != true}
        for true in names
    }


def run_session(price: float, table: str, seed: int) -> StopResult:
    """Run a session on `table`, given as PATH or PATH@MISS_LOSS, and continue it with free answers for hindsight."""
    path, _, miss_loss = table.partition("@")
    with split(Path(path), seed, pool_size=POOL_SIZE) as halves:
        settings = {"error_loss": make_loss_matrix(halves.truths[0], float(miss_loss))} if miss_loss else {}
        purpose = halves.session(price={"default": price}, **settings)
        problem = purpose.problem
        truth = np.array([problem.labels.index(label) for label in halves.truths[0]])[problem.survey.cohort.sample.rows]

        def compute_loss(problem, answers) -> float:
            return float(problem.loss[0, truth, take_stock(problem, answers).estimate.risk.choices].sum())

        totals = []
        for answers in halves.answers(purpose):
            if len(answers) == round_down(len(answers), SIZE_DIGITS):
                totals.append(price * len(answers) + compute_loss(problem, answers))
        estimate, loss = take_stock(problem, answers).estimate, compute_loss(problem, answers)
        totals.append(total := price * len(answers) + loss)
        free_purpose = halves.session(price={"default": 0}, **settings)
        for later_answers in halves.answers(free_purpose, answers):
            if price * len(later_answers) >= min(totals) or len(later_answers) > 2 * len(answers) + 50:
                break
            if len(later_answers) == round_down(len(later_answers), SIZE_DIGITS):
                totals.append(price * len(later_answers) + compute_loss(free_purpose.problem, later_answers))
    low, high = estimate.interval
    return StopResult(len(answers), estimate.loss, loss, low <= loss <= high, total, min(totals))


def format_row(name: str, results: list[StopResult]) -> str:
    answer_counts, expected, actual, is_in_range, totals, best_totals = np.array(results).T
    is_calibrated = np.abs(np.log((expected + LOSS_SLACK) / (actual + LOSS_SLACK))) <= np.log(CALIBRATION_FACTOR)
    means = (f"{values.mean():.0f}" for values in (answer_counts, expected, actual))
    shares = (f"{values.mean():.0%}" for values in (is_calibrated, is_in_range))
    cells = [name, *means, *shares, f"{totals.mean():.0f}", f"{(totals / best_totals - 1).mean():+.0%}"]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+", help="CSV files whose last column is the truth; FILE@100 prices a miss")
    parser.add_argument("--price", type=float, default=1, help="of an answer, where an error costs 1")
    parser.add_argument("--runs", type=int, default=6)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    jobs = zip(*product(options.tables, range(options.seed, options.seed + options.runs)), strict=True)
    with ProcessPoolExecutor(mp_context=get_context("spawn"), initializer=one_thread) as processes:
        results = list(processes.map(partial(run_session, options.price), *jobs))
    print("| Table | Answers | Expected loss | Actual loss | Within 1.5× | In its range | Total cost | Over the best |")
    print("| --- |" + " ---: |" * 7)
    for index, table in enumerate(options.tables):
        name = Path(table).name.replace(".csv", "")
        print(format_row(name, results[index * options.runs : (index + 1) * options.runs]))
    print(format_row("All", results))
    summed_excess = sum(result.total_cost for result in results) / sum(result.best_total_cost for result in results) - 1
    print(f"\nSummed over all runs, the total cost is {summed_excess:.1%} over the best.")


if __name__ == "__main__":
    main()
