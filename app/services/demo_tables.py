"""Made-up tables, with the answers that a simulated specialist gives for them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from app.tables.sheet import Cell

WORKED_RULES = b"rule,prior,X,Y\nh1,0.45,0,0\nh2,0.45,0,1\nh3,0.10,1,1\n"
GOALS = [{"name": "requests per second", "direction": "max"}, {"name": "latency in ms", "direction": "min"}]
TOPICS = {
    "refund": ["I was charged twice for {}. Please send my money back.", "I returned {} and have not been repaid."],
    "delivery": ["The parcel with {} is a week late. Where is it?", "Tracking says {} arrived, but nothing came."],
    "broken": ["I unpacked {} and found a crack along one side.", "After two days {} stopped working."],
}
GOODS = ["the lamp", "my kettle", "the office chair", "a blue rug", "the garden hose", "our new desk", "the radio"]
PROMPTS = {"short prompt": 0.3, "long prompt": 0.2, "prompt with examples": 0.14, "small model": 0.22}  # error rates


def server_settings(size: int, seed: int = 0) -> list[dict[str, Cell]]:
    """Settings that a web server might be run with. The cache's size is missing where there is no cache."""
    rng = np.random.default_rng(seed)
    choices: dict[str, list[Cell]] = {
        "workers": [1, 2, 4, 8, 12, 16, 24, 32],
        "database connections": [5, 10, 20, 40, 80, 160],
        "cache": ["off", "in process", "shared"],
        "cache size in MB": [32, 64, 128, 256, 512, 1024, 2048],
        "compression": ["none", "gzip", "zstd"],
        "keep-alive in s": [0, 2, 5, 15, 60],
        "batch size": [1, 4, 16, 64, 256],
    }
    rows = [{name: values[rng.integers(len(values))] for name, values in choices.items()} for _ in range(size)]
    return [row | {"cache size in MB": None} if row["cache"] == "off" else row for row in rows]


def simulate_load_test(settings: Mapping[str, Any]) -> dict[str, float]:
    """More workers help until they contend; batching trades latency for throughput; a cache spares the database."""
    workers, batch = settings["workers"], settings["batch size"]
    hits = {"off": 0, "in process": 0.6, "shared": 0.85}[settings["cache"]] * (
        1 - 0.5 ** ((settings["cache size in MB"] or 0) / 200)
    )
    processor = (
        420 * workers / (1 + (workers / 14) ** 2) * {"none": 0.85, "gzip": 0.75, "zstd": 1}[settings["compression"]]
    )
    database = 55 * min(settings["database connections"], 60) * batch**0.15 / (1 - hits)
    throughput = min(processor, database) * (1 - 0.3 / (1 + settings["keep-alive in s"]))
    latency = 6 + 38 * (1 - hits) + 0.35 * batch + 30 * workers / settings["database connections"] + 9000 / throughput
    return {GOALS[0]["name"]: round(throughput), GOALS[1]["name"]: round(latency, 1)}


def judged_tickets(size: int) -> tuple[list[dict[str, Cell]], list[str]]:
    """Messages with each prompt's guess at their topic, and the true topics."""
    rng, rows = np.random.default_rng(0), []
    topics = rng.choice(list(TOPICS), size).tolist()
    for topic in topics:
        others = [other for other in TOPICS if other != topic]
        guesses = {name: str(rng.choice(others)) if rng.random() < error else topic for name, error in PROMPTS.items()}
        message = str(rng.choice(TOPICS[topic])).format(rng.choice(GOODS))
        row: dict[str, Cell] = {
            "message": f"Hello. {message} My order number is {rng.integers(10**4, 10**5)}.",
            **guesses,
        }
        rows.append(row)
    return rows, topics
