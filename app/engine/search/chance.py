"""The baseline: rows drawn at random, for the search and for the checks."""

import numpy as np

from app.engine.search.study import Method, Pick, Study, check_the_top


def pick(study: Study, most: int) -> Pick:
    free = np.flatnonzero(study.free)
    row = int(study.draws().choice(free))
    return Pick([row], f"A row drawn at random from {len(free):,}.")


CHANCE = Method(pick, check_the_top(lambda _, rows: np.zeros(len(rows)), "a random draw"))
