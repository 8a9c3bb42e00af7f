"""Drawn tables and families of any size."""

import numpy as np
import polars as pl

THREE_GOALS = [
    {"name": "cost", "direction": "min", "worth": 1e6},
    {"name": "speed", "direction": "max", "worth": 1e6},
    {"name": "risk", "weight": 0, "at_most": 0.5},
]


def table(rows: int, features: int = 12, levels: int = 7, missing: float = 0.1) -> pl.DataFrame:
    """Two thirds numbers and one third categories."""
    rng = np.random.default_rng(rows)
    columns = [pl.Series(f"x{i}", rng.random(rows).round(4)) for i in range(features)]
    columns = [c if i % 3 < 2 else "level " + (levels * c).cast(int).cast(str) for i, c in enumerate(columns)]
    gaps = (pl.Series(rng.random(rows) < missing) for _ in columns)
    return pl.DataFrame([c.set(next(gaps), None).alias(f"x{i}") for i, c in enumerate(columns)])


def measurement(case: dict, goals: int = 1) -> dict[str, float]:
    a, b, c = (case[name] or 0.5 for name in ("x0", "x1", "x3"))
    values = [float(np.sin(5 * a) + b * c), a + b, c**2]
    return {goal["name"]: value for goal, value in zip(THREE_GOALS[:goals], values, strict=False)}


def rules(count: int, types: int) -> list[dict]:
    rng = np.random.default_rng(count)
    labels = (rng.random((count, types)) < rng.beta(2, 2, types)).astype(int).astype(str).tolist()
    return [
        {"name": f"h{h}", "prior": int(rng.integers(1, 100)), "labels": {f"t{t}": label for t, label in enumerate(row)}}
        for h, row in enumerate(labels)
    ]


def labelled_table(rows: int, labels: int = 2, **shape) -> tuple[pl.DataFrame, list[str]]:
    cells = table(rows, **shape)
    a, b, c = (cells[name].fill_null(0.5).to_numpy() for name in ("x0", "x1", "x3"))
    signal = np.sin(5 * a) + b * c + np.random.default_rng(0).normal(0, 0.2 / labels, rows)
    return cells, (signal.argsort().argsort() * labels // rows).astype(str).tolist()


def texts(rows: int, labels: int = 10, words: int = 40) -> tuple[pl.DataFrame, list[str]]:
    """Made-up words with Zipf's frequencies. A fifth of a text's words go with its label."""
    rng = np.random.default_rng(rows)
    vocabulary = np.array(["".join(rng.choice(list("etaoinshrdlucmfwyp"), rng.integers(2, 10))) for _ in range(20_000)])
    truth, drawn = rng.integers(labels, size=rows), (20_000 ** rng.random((rows, words))).astype(int)
    drawn = (drawn + (rng.random(drawn.shape) < 0.2) * 500 * (1 + truth[:, None])) % 20_000
    return pl.DataFrame({"text": [" ".join(text) for text in vocabulary[drawn].tolist()]}), truth.astype(str).tolist()


def votes(rows: int, candidates: int, labels: int = 5) -> tuple[pl.DataFrame, list[str]]:
    rng = np.random.default_rng(rows)
    truth, hardness = rng.integers(labels, size=rows), rng.exponential(size=rows)
    wrong = (rng.random(rows) < hardness * rng.uniform(0.1, 0.3) for _ in range(candidates))
    columns = {f"m{j}": (truth + own * rng.integers(1, labels, rows)) % labels for j, own in enumerate(wrong)}
    return pl.DataFrame(columns), truth.astype(str).tolist()


def predictions(rows: int, labels: int = 3) -> tuple[pl.DataFrame, list[str]]:
    rng = np.random.default_rng(rows)
    predicted, confidence = rng.integers(labels, size=rows), rng.beta(4, 1, rows).round(4)
    truth = np.where(rng.random(rows) < confidence, predicted, (predicted + 1) % labels)
    cells = {"case": np.arange(rows), "predicted": predicted, "confidence": confidence}
    return pl.DataFrame(cells), truth.astype(str).tolist()
