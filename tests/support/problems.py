"""Problems for the engine's tests."""

import numpy as np

from app.engine.play import play
from app.engine.rule.belief import learn, predict
from app.engine.rule.premises import Answerer, even_noise
from app.engine.rule.problem import RuleProblem
from app.engine.seam import Answer
from app.engine.search.features import Features
from app.engine.search.goals import Goal, measure
from app.engine.search.problem import SearchProblem


def answerer(name, prices, *, labels=2, error=0.0, likelihood=None, cannot_tell=0.0, **more):
    charges = np.rint(np.array(prices) * 10**6).astype(np.int64)
    likelihood = even_noise(labels, error) if likelihood is None else np.array(likelihood)
    return Answerer(name, likelihood, charges, np.zeros(len(prices)) + cannot_tell, **more)


def rule_problem(table, prior, counts, prices, *, labels=2, loss=None, named=(), **premises):
    """The settings of an answerer go to the session's own, which is asked unless others are `named`."""
    own = {key: premises.pop(key) for key in ("error", "likelihood", "cannot_tell", "delay") if key in premises}
    loss = 1 - np.eye(labels) if loss is None else np.array(loss, dtype=float)
    return RuleProblem(
        rules=tuple(f"h{rule + 1}" for rule in range(len(table))),
        types=tuple("XYZUVW"[t] if t < 6 else f"t{t}" for t in range(len(counts))),
        labels=tuple(map(str, range(labels))),
        table=np.array(table),
        prior=np.array(prior) / np.sum(prior),
        type_of_row=np.repeat(np.arange(len(counts)), counts),
        predictions=tuple(map(str, range(loss.shape[-1]))),
        loss=np.broadcast_to(loss, (len(counts), *loss.shape[-2:])),
        answerers=(answerer(None, prices, labels=labels, available=not named, **own), *named),
        **{"receiving": np.array(counts, dtype=float), "planning_seconds": 30} | premises,
    )


def worked_example(prices=(2, 3), **premises):
    return rule_problem([[0, 0], [0, 1], [1, 1]], [0.45, 0.45, 0.1], [95, 5], prices, **premises)


def drawn_rule_problem(rng, rules, types, labels=2, least_price=0, **premises):
    table, prior = rng.integers(labels, size=(rules, types)), rng.integers(1, 20, rules)
    counts, prices = rng.integers(1, 40, types), least_price + rng.integers(0, 40, types) / 4
    return rule_problem(table, prior, counts, prices, labels=labels, **premises)


def said(problem, type_, label, answerer=None):
    row = int(problem.rows_of_type[problem.types.index(type_)][0])
    return Answer(row, None if label == "?" else str(label), answerer=answerer)


def true_to(problem, rule):
    return lambda request: Answer(request.row, str(problem.table[rule, problem.type_of(problem.query_of(request))]))


def cost_of_playing(strategy, situation, rule):
    """The prices paid and the loss made in a session where that rule is true and nobody errs."""
    problem = situation.problem
    end, _ = play(strategy, situation, true_to(problem, rule))
    predicted = predict(problem, learn(problem, end.answers)).choices
    losses = problem.loss[np.arange(len(predicted)), problem.table[rule], predicted]
    return float(sum(answer.price for answer in end.answers)) + problem.receiving @ losses


def drawn_features(rng, size, numbers=3, categories=2, missing=0.1):
    values = np.where(rng.random((numbers, size)) < missing, np.nan, rng.normal(size=(numbers, size)).round(2))
    codes = np.where(rng.random((categories, size)) < missing, -1, rng.integers(3, size=(categories, size)))
    return Features(values, codes)


def search_problem(size=300, seed=0, missing=0.05, **premises):
    """A problem, and what measuring each request would give."""
    features = drawn_features(np.random.default_rng(seed), size, missing=missing)
    numbers = np.nan_to_num(features.numbers)
    goals = {"cost": numbers[0] + numbers[1] / 2, "speed": (features.categories[0] == 1) - numbers[0]}
    problem = SearchProblem(features, **{"goals": (Goal("cost", "min"), Goal("speed", "max"))} | premises)
    return problem, lambda request: Answer(request.row, values={n: float(v[request.row]) for n, v in goals.items()})


def find_best(problem, answers):
    measured = measure(problem.goals, problem.admit(answers))
    best = problem.find_best(measured)
    return None if best is None else Answer(int(measured.rows[best]), values=measured.named_values(best))
