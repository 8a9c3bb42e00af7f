"""Whether audits keep their stated coverage, and how many labels they take."""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from multiprocessing import get_context
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from app.engine.audit.forecast import forecast
from app.engine.audit.record import read_record
from app.engine.seam import Resources, Situation
from tests.support.audits import (
    audit_problem,
    drawn_cases,
    hard_ones,
    holds,
    pair_with_truths,
    run_audit,
    uniform_labels,
)

SIZE = 20_000


class Case(NamedTuple):
    accuracy: float
    confidences: str
    half_width: float | None
    declined: float = 0
    specialists: int = 1
    fixed: bool = False

    def __str__(self) -> str:
        notes = [
            "fixed size" if self.fixed else "",
            f"{self.declined:.0%} declined, all wrong" if self.declined else "",
            f"{self.specialists} specialists, slow on errors" if self.specialists > 1 else "",
        ]
        aim = f"±{100 * self.half_width:g}" if self.half_width else "a verdict that it just fails"
        return f"| {self.accuracy} | {self.confidences} | {'; '.join(filter(None, [aim, *notes]))} |"


COVERAGE = [
    Case(0.5, "none", 0.1),
    Case(0.5, "reversed", 0.08),
    Case(0.8, "calibrated", 0.06),
    Case(0.8, "useless", 0.08),
    Case(0.8, "reversed", 0.06),
    Case(0.95, "none", 0.05),
    Case(0.95, "overconfident", 0.04),
    Case(0.95, "reversed", 0.05),
    Case(0.995, "useless", 0.02),
    Case(0.995, "reversed", 0.02),
    Case(0.8, "calibrated", 0.08, declined=0.05),
    Case(0.9, "useless", 0.07, declined=0.1, specialists=8),
    Case(0.8, "overconfident", 0.07, specialists=8),
    Case(0.9, "calibrated", None),
    Case(0.8, "none", 0.1, fixed=True),
    Case(0.8, "reversed", 0.08, declined=0.02, fixed=True),
]
LABELS = [
    *(Case(accuracy, "none", 0.05) for accuracy in (0.5, 0.8, 0.95, 0.995)),
    *(Case(accuracy, "calibrated", 0.05) for accuracy in (0.8, 0.95)),
    *(Case(0.9, confidences, 0.05) for confidences in ("overconfident", "useless", "reversed")),
]


@cache
def set_up(case: Case, expected: float | None = None):
    predicted, confidence, truth = drawn_cases(SIZE, case.accuracy, case.confidences)
    is_right = predicted == truth
    aim = {"half_width": case.half_width} if case.half_width else {"required": is_right.mean() + 1e-6}
    problem = audit_problem(predicted, confidence, fixed=case.fixed, expected=expected, **aim)
    return problem, truth, is_right, hard_ones(predicted, truth, case.declined)


def audit(case: Case, seed: int, expected: float | None = None):
    problem, truth, _, declines = set_up(case, expected)
    left = Resources(None if case.half_width else 150)
    return run_audit(problem, truth, seed, declines=declines, specialists=case.specialists, left=left)


def cover(case: Case, seed: int) -> list[float]:
    run, (_, truth, is_right, _) = audit(case, seed), set_up(case)
    held = all(holds(look, is_right.mean()) for look in run.looks)
    others = [holds(*pair) for pair in pair_with_truths(run.record, truth)]
    return [run.record.draws, run.looks[-1].estimate - is_right.mean(), held, *others]


def count(case: Case, seed: int) -> list[float]:
    fixed = audit(case._replace(fixed=True), seed, case.accuracy if case.confidences == "none" else None)
    margin = 50 * (fixed.looks[-1].high - fixed.looks[-1].low)
    uniform = uniform_labels(set_up(case)[2], case.half_width, seed)
    return [uniform, audit(case, seed).record.draws, fixed.record.draws, margin]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["coverage", "labels"])
    parser.add_argument("--runs", type=int, help="2,000 for coverage, 100 for labels")
    options = parser.parse_args()
    seeds = range(options.runs or {"coverage": 2000, "labels": 100}[options.what])
    with ProcessPoolExecutor(mp_context=get_context("spawn"), initializer=threadpool_limits, initargs=(1,)) as workers:

        def average(run, case: Case) -> np.ndarray:
            return np.mean(list(workers.map(partial(run, case), seeds, chunksize=10)), axis=0)

        if options.what == "coverage":
            print("| Accuracy | Confidences | Aim | Labels | Bias, points | Held throughout | Worst other |")
            for case in COVERAGE:
                labels, bias, held, *others = average(cover, case)
                print(case, f"{labels:.0f} | {100 * bias:+.2f} | {held:.1%} | {min(others):.1%} |", flush=True)
        else:
            print("| Accuracy | Confidences | Aim | Uniform | Sequential | Forecast | Fixed | Its margin |")
            for case in LABELS:
                uniform, ours, fixed, margin = average(count, case)
                fewest, expected, most = forecast(read_record(Situation(set_up(case)[0])))
                figures = f"{uniform:.0f} | {ours:.0f} | {expected} ({fewest}–{most}) | {fixed:.0f} | ±{margin:.1f} |"
                print(case, figures, flush=True)


if __name__ == "__main__":
    main()
