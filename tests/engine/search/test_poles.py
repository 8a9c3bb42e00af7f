import numpy as np
import pytest

from app.engine.play import play
from app.engine.seam import Request, Resources, Situation
from app.engine.search.strategies import STRATEGIES
from tests.engine.search.by_hand import distance_between_rows, distance_to_heaven
from tests.support.problems import search_problem


def sweeps_by_hand(problem, respond, seed, budget):
    """The whole method as one loop, drawing the same random numbers. Returns the rows bought, round by round."""
    distance, rounds, answers, anchors = distance_between_rows(problem.features), [], [], None
    for sweep in range(1, 99):
        lot = np.random.default_rng([seed, sweep, 1]).random(problem.features.size)
        rows = sorted(range(problem.features.size), key=lambda row: lot[row])
        for cull in range(99):
            if len(rows) < 2 * problem.leaf:
                break
            fresh = [row for row in rows if row not in {a.row for a in answers}][: min(4, budget - len(answers))]
            rounds += [set(fresh)] if fresh else []
            answers += [respond(Request(row, 1)) for row in fresh]
            if len(answers) == budget:
                return rounds, sweep
            heaven = distance_to_heaven(problem.goals, answers)
            known = sorted(row for row in rows if row in heaven)
            start = np.random.default_rng([seed, cull, 2]).choice(known)
            one = max(known, key=lambda row: distance(row, start))
            good, bad = sorted(anchors or (one, max(known, key=lambda row: distance(row, one))), key=heaven.get)
            c = distance(good, bad)
            place = {row: (distance(row, good) ** 2 + c**2 - distance(row, bad) ** 2) / (2 * c) for row in rows}
            rows = sorted(rows, key=lambda row: (place[row], lot[row]))[: int(0.66 * len(rows))]
        anchors = min(heaven, key=heaven.get), max(heaven, key=heaven.get)
    raise AssertionError("the budget was never spent")


@pytest.mark.parametrize("seed", range(6))
def test_it_buys_what_the_method_written_as_one_loop_buys(seed):
    problem, respond = search_problem(size=90, seed=seed, check=0)
    wanted, sweeps = sweeps_by_hand(problem, respond, seed, budget=45)
    end, _ = play(STRATEGIES["poles"], Situation(problem, left=Resources(45), seed=seed), respond)
    bought = iter(answer.row for answer in end.answers)
    assert sweeps > 1
    assert [{next(bought) for _ in round_} for round_ in wanted] == wanted


def test_it_finds_better_rows_than_chance():
    def mean_best(strategy):
        problems = [search_problem(size=2000, seed=seed) for seed in range(15)]
        ends = [play(STRATEGIES[strategy], Situation(p, left=Resources(30)), respond)[0] for p, respond in problems]
        return np.mean([min(a.values["cost"] - a.values["speed"] for a in end.answers) for end in ends])

    assert mean_best("poles") < mean_best("random") - 0.3
