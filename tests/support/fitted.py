"""Cases for candidates and learned families, with truths that stay outside the problem."""

import numpy as np

from app.engine.play import play
from app.engine.rule.fitted.candidates import CandidateLearner
from app.engine.rule.fitted.cases import Cases, Source
from app.engine.rule.fitted.learned.fitting import FeatureLearner
from app.engine.rule.fitted.problem import FittedProblem
from app.engine.rule.fitted.standing import take_stock
from app.engine.rule.fitted.strategies import STRATEGIES
from app.engine.rule.fitted.survey import Survey
from app.engine.seam import Answer, Resources, Situation
from tests.support.problems import answerer

TOPICS = {
    "refund": ["I want my money back for", "Please refund", "You charged me twice, so repay me for"],
    "delivery": ["The parcel has not arrived with", "Where is the courier with", "Shipping is late for"],
    "broken": ["It came cracked and damaged:", "Something is faulty in", "There is a defect in"],
}
GOODS = ["the lamp", "my kettle", "two chairs", "a blue rug", "the garden hose", "our new desk", "some towels"]


def tickets(size=150, seed=0):
    """Rows, and their topics."""
    rng = np.random.default_rng(seed)
    topics = rng.choice(list(TOPICS), size).tolist()
    texts = [f"{rng.choice(TOPICS[topic])} {rng.choice(GOODS)}, order {rng.integers(999)}" for topic in topics]
    return [{"text": text, "channel": str(rng.choice(["mail", "chat"]))} for text in texts], topics


def plants(size=200, seed=0):
    """Rows with numbers, a category, gaps and an id, and their labels."""
    rng = np.random.default_rng(seed)
    heights, soils = rng.uniform(0, 100, size).round(1), rng.choice(["clay", "sand", "2", "5more"], size)
    rows = [
        {"id": f"P-{n}", "height": height, "soil": str(soil), "age": None if n % 7 == 3 else int(rng.integers(9))}
        for n, (height, soil) in enumerate(zip(heights.tolist(), soils, strict=True))
    ]
    return rows, ["keep" if row["height"] > 50 and row["soil"] != "sand" else "cut" for row in rows]


def clouds(size=300, labels=2, spread=0.6, seed=0):
    """[feature, case] around one centre for each label, with a feature of noise; and the labels."""
    rng = np.random.default_rng(seed)
    truth = rng.integers(labels, size=size)
    centres = np.array([np.cos(2 * np.pi * truth / labels), np.sin(2 * np.pi * truth / labels), 0 * truth])
    return centres * max(1, labels / 3) + rng.normal(0, spread, (3, size)), truth


def votes_of(errors, truth, labels=2, seed=0):
    """[candidate, case], each wrong by itself with its own chance."""
    rng = np.random.default_rng(seed)
    is_wrong = rng.random((len(errors), len(truth))) < np.array(errors)[:, None]
    return (truth + is_wrong * rng.integers(1, labels, is_wrong.shape)) % labels


def fitted_problem(values, labels=2, price=1, *, loss=None, types=None, known=None, named=(), **premises):
    """Whole numbers are candidates' votes, and any others are features."""
    size, are_votes = values.shape[1], values.dtype.kind == "i"

    def read(some):
        none = np.zeros((0, some.shape[1]), dtype=int)
        return Cases(none, some) if are_votes else Cases(some, none)

    learner = CandidateLearner(read(values), labels) if are_votes else FeatureLearner(read(values[:, :2500]))
    types = np.zeros(size, dtype=int) if types is None else types
    counts, loss = np.bincount(types).astype(float), 1 - np.eye(labels) if loss is None else np.array(loss, dtype=float)
    own = {key: premises.pop(key) for key in ("error", "cannot_tell", "delay") if key in premises}
    return FittedProblem(
        types=tuple(f"t{type_}" for type_ in range(len(counts))),
        labels=tuple(map(str, range(labels))),
        type_of_row=types,
        receiving=counts,
        predictions=tuple(map(str, range(loss.shape[-1]))),
        loss=np.broadcast_to(loss, (len(counts), *loss.shape[-2:])),
        answerers=(answerer(None, np.zeros(len(counts)) + price, labels=labels, available=not named, **own), *named),
        survey=Survey(learner, Source(types, lambda rows: read(values[:, rows])), counts, known=known),
        read_arrivals=lambda cases: read(np.array([case["values"] for case in cases]).T),
        **premises,
    )


def telling(truth):
    return lambda request: Answer(request.row, str(truth[request.row]))


def run(problem, truth, left=None, strategy="conditional", seed=0):
    """The answers, the stop, and the fit at the end."""
    end, stop = play(STRATEGIES[strategy], Situation(problem, left=left or Resources(), seed=seed), telling(truth))
    return end.answers, stop, take_stock(problem, end.answers).fit


def error_of(problem, fit, truth):
    return float((fit.choices != truth[problem.survey.cohort.sample.rows]).mean())
