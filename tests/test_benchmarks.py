"""The benchmarks run seldom, so these keep them in step with the code that they call."""

import pkgutil
from importlib import import_module
from itertools import islice

import benchmarks
from benchmarks import labelled, search, stopping
from tests.support.api import GRID, as_csv, cost_of
from tests.support.fitted import tickets


def test_each_can_be_imported():
    found = [import_module(module.name) for module in pkgutil.walk_packages(benchmarks.__path__, "benchmarks.")]
    assert {"benchmarks.sweep", "benchmarks.speed.__main__"} <= {module.__name__ for module in found}


def test_a_search_is_scored(tmp_path):
    rows = [{"Across": case["x"], "Down": case["y"], "Cost-": cost_of(case)["cost"]} for case in GRID]
    (path := tmp_path / "grid.csv").write_bytes(as_csv(rows))
    assert search.regret("bayes", path, 0) == 0


def test_a_stop_is_compared_with_hindsight(tmp_path):
    rows = [row | {"topic": topic} for row, topic in zip(*tickets(100), strict=True)]
    (path := tmp_path / "tickets.csv").write_bytes(as_csv(rows))
    result = stopping.run_session(1, f"{path}@3", 0)
    assert 0 < result.best_total_cost <= result.total_cost == result.answer_count + result.actual_loss


def test_a_learned_rule_is_judged(tmp_path):
    rows = [row | {"topic": topic} for row, topic in zip(*tickets(200), strict=True)]
    (path := tmp_path / "tickets.csv").write_bytes(as_csv(rows))
    with labelled.split(path, 0) as halves:
        purpose = halves.session(price={"default": 0})
        none, *_, some = map(halves.judge(purpose), islice(halves.answers(purpose), 12))
    assert some < none / 2
