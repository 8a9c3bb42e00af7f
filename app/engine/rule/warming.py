"""Compiling the planners and the forest, or loading them from Numba's cache, before anyone is waiting for them."""

from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from app.engine.rule import set_search
from app.engine.rule.fitted.learned.blend import Kernels
from app.engine.rule.fitted.learned.forest import grow
from app.engine.rule.fitted.learned.space import find_nearest
from app.engine.rule.premises import Answerer, Stream
from app.engine.rule.problem import RuleProblem
from app.engine.rule.strategies import STRATEGIES
from app.engine.seam import Situation


@cache
def warm_up() -> None:
    table, loss = np.array([[0, 0], [0, 1], [1, 1]]), np.tile(1 - np.eye(2), (2, 1, 1))
    answerer = Answerer(None, np.eye(2), np.ones(2, dtype=np.int64), np.zeros(2))
    names, pool = ("a", "b"), np.arange(2)
    problem = RuleProblem(
        rules=(*names, "c"),
        types=names,
        labels=names,
        table=table,
        prior=np.full(3, 1 / 3),
        type_of_row=pool,
        receiving=np.ones(2),
        predictions=names,
        loss=loss,
        answerers=(answerer,),
    )
    for each in problem, replace(problem, stream=Stream(2, np.full(2, 0.5))):
        STRATEGIES["conditional"](Situation(each))
    points = np.eye(2, dtype=np.float32)
    grow(points, pool, 2, np.ones(2), 2)[0].vote(points, 2)
    find_nearest(points, points, points, points[0], np.zeros((2, 1), np.int64), np.ones((2, 1)))
    Kernels(np.ones(2, np.float32))(points, points)
    set_search.copy_entries(np.zeros(1, set_search.ENTRY), np.zeros(1, set_search.ENTRY), np.zeros(2))


def is_compiled() -> bool:
    """Whether the cache has the function that `warm_up` compiles last."""
    compiled: Any = set_search.copy_entries
    return any(Path(compiled.stats.cache_path).glob(f"*.{compiled.__name__}-*.nbi"))


if __name__ == "__main__":
    warm_up()
