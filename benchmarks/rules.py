"""The rule planner on drawn families: against plain recursion where it is exact, and against other ways where not."""

import argparse
import functools
import resource
import time

import numpy as np
from threadpoolctl import threadpool_limits

from app.engine.play import play
from app.engine.rule.belief import learn, predict
from app.engine.rule.strategies import STRATEGIES
from app.engine.rule.warming import warm_up
from app.engine.seam import Resources, Situation
from tests.support.problems import rule_problem, true_to

RIVALS = ("one_step", "uncertainty", "disagreement", "expected_change", "coverage")


def independent(rng, rules: int, types: int) -> np.ndarray:
    return rng.random((rules, types)) < rng.beta(2, 2, types)


def planes(rng, rules: int, types: int) -> np.ndarray:
    """Types are points in five dimensions and rules are planes, so rules have close neighbours."""
    return rng.normal(size=(rules, 5)) @ rng.normal(size=(5, types)) > rng.normal(size=(rules, 1))


def draw(rng, shape, rules: int, types: int, equal_prices: bool = False, **premises):
    table, prior, counts = shape(rng, rules, types), rng.integers(1, 100, rules), rng.integers(1, 60, types)
    prices = np.full(types, 10) if equal_prices else rng.integers(4, 80, types) / 4
    return rule_problem(table.astype(np.int16), prior, counts, prices, **premises)


def plain_recursion(problem, requests: int) -> float:
    """Memoised backward induction, for two labels and sure answers."""
    table, prices = problem.table, problem.answerers[0].charges / 1e6

    @functools.cache
    def value(rules: tuple[int, ...], left: int) -> float:
        masses = problem.prior[list(rules)]
        mass, ones = masses.sum(), masses @ table[list(rules)]
        totals = [problem.receiving @ np.minimum(ones, mass - ones)]
        for type_ in np.flatnonzero((ones > 0) & (ones < mass * (1 - 1e-12))) if left else ():
            column = table[:, type_].tolist()
            parts = (tuple(rule for rule in rules if column[rule] == label) for label in (0, 1))
            totals.append(prices[type_] * mass + sum(value(part, left - 1) for part in parts))
        return min(totals)

    return value(tuple(range(len(table))), requests)


def exact(rng) -> None:
    print("| Rules × types | Requests | Plain recursion, s | Planner, s | Ratio |\n| --- | ---: | ---: | ---: | ---: |")
    for rules, types, requests in (80, 22, 5), (50, 24, 9), (150, 18, 7):
        problem = draw(rng, independent, rules, types)
        began = time.perf_counter()
        plan = STRATEGIES["conditional"](Situation(problem, left=Resources(requests))).figures["plan"]
        planned = time.perf_counter()
        optimum = plain_recursion(problem, requests)
        ours, plain = planned - began, time.perf_counter() - planned
        if not (plan["exact"] and np.isclose(plan["total"], optimum)):
            raise AssertionError(f"{plan} is not the optimum, {optimum}")
        print(f"| {rules} × {types} | {requests} | {plain:.1f} | {ours:.3f} | {plain / ours:.0f} |", flush=True)


def large(rng, runs: int, rules: int, types: int) -> None:
    print("| Family | `conditional` |", *(f"`{name}` |" for name in RIVALS), "Slowest decision, s |")
    print("| --- |" + " ---: |" * (len(RIVALS) + 2))
    for name, shape, equal in [
        ("Independent labels", independent, False),
        ("Independent labels, one price", independent, True),
        ("Planes", planes, False),
        ("Planes, one price", planes, True),
    ]:
        problem = draw(rng, shape, rules, types, equal, planning_seconds=0.05)
        truths, times = rng.choice(rules, runs, p=problem.prior), []
        totals = {
            way: np.array([total_of(strategy, problem, rule) for rule in truths])
            for way in ("conditional", *RIVALS)
            for strategy in [remembering(STRATEGIES[way], times if way == "conditional" else [])]
        }
        margins = (totals[way] - totals["conditional"] for way in RIVALS)
        cells = (f"{margin.mean():+.1f} ± {margin.std(ddof=1) / runs**0.5:.1f} |" for margin in margins)
        print(f"| {name} | {totals['conditional'].mean():.1f} |", *cells, f"{max(times):.2f} |", flush=True)
    print(f"\nPeak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024} MB.")


def total_of(strategy, problem, rule: int) -> float:
    """With the loss averaged over the rules that end the same way, which has the same mean and far less noise."""
    end, _ = play(strategy, Situation(problem, left=Resources(20)), true_to(problem, rule))
    return float(sum(answer.price for answer in end.answers)) + predict(problem, learn(problem, end.answers)).loss


def remembering(strategy, times: list[float]):
    """Sessions that begin alike share their first decisions, which are the slow ones."""
    known = {}

    def decide(situation):
        if (key := tuple((answer.row, answer.label) for answer in situation.answers)) not in known:
            began = time.perf_counter()
            known[key] = strategy(situation)
            times.append(time.perf_counter() - began)
        return known[key]

    return decide


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["exact", "large"])
    parser.add_argument("--runs", type=int, default=100, help="true rules drawn from the prior")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--size", type=int, nargs=2, default=[10_000, 500], metavar=("RULES", "TYPES"))
    options = parser.parse_args()
    threadpool_limits(1)
    warm_up()
    rng = np.random.default_rng(options.seed)
    exact(rng) if options.part == "exact" else large(rng, options.runs, *options.size)


if __name__ == "__main__":
    main()
