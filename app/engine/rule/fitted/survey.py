"""The parts of a pool that a session looks at, so that a decision takes no longer in a large pool than in a small."""

from collections.abc import Callable
from functools import cached_property, lru_cache, partial

import numpy as np

from app.engine.arrays import Floats, Ints
from app.engine.rule.fitted.cases import Cohort, Points, Sample, Source
from app.engine.rule.fitted.duplicates import Duplicates, Grouping, build_grouping
from app.engine.rule.fitted.learner import Learner
from app.engine.seam import NO_ROW

BLOCK, BLOCKS_IN_VIEW, ANSWERS_PER_BLOCK = 200, 8, 4
FEWEST_OF_A_TYPE, CASES_HELD = 20, 12_000
BYTES_PER_ROW = 50  # the random order and the grouping


class Survey:
    """`receiving` is another pool, or None. `known` is [row] -> a label that the pool holds already, or -1."""

    def __init__(
        self,
        learner: Learner,
        pool: Source,
        counts: Floats,
        *,
        receiving: Source | None = None,
        receives_pool: bool = True,
        known: Ints | None = None,
        duplicates: Duplicates | None = None,
        seed: int = 0,
    ) -> None:
        self.learner, self.pool = learner, pool
        self.duplicates = duplicates
        self.known = np.broadcast_to(-1, len(pool.types)) if known is None else known
        self._counts, self._receiving, self._receives_pool, self._seed = counts, receiving, receives_pool, seed
        order = np.random.default_rng([seed, 0]).permutation(len(pool.types))
        self.unlabelled: Ints = order[self.known[order] < 0]  # in random order
        self.labelled: Ints = order[self.known[order] >= 0]  # in random order
        self.free: Ints = _rare_labels_first(self.labelled, self.known, learner.most_free_labels)
        self._placed: dict[int, Points] = {}
        # These must not refer back to the survey, or its arrays would wait for the collector of cycles.
        self.read = partial(_read, learner, pool)
        self._view = _slide(self.read, self.unlabelled)
        # Takes the first rows of the duplicate groups whose rows stay separate, or None to keep all rows separate.
        self.get_grouping = lru_cache(2)(partial(_group_rows, duplicates, self.known, order, pool.types, len(counts)))

    @property
    def size(self) -> int:
        """Roughly the bytes that it and a few fits come to hold."""
        return CASES_HELD * self.read(np.arange(1)).points.nbytes + BYTES_PER_ROW * len(self.known)

    @cached_property
    def cohort(self) -> Cohort:
        source, most = self._receiving or self.pool, self.learner.most_in_cohort
        is_whole, rng = len(source.types) <= 1.5 * most, np.random.default_rng([self._seed, 1])
        rows, weights = draw_cases(source.types, self._counts, len(source.types) if is_whole else most, rng)
        types, points = source.types[rows], self.learner.space.place(source.take(rows))
        sample = Sample(np.full(len(rows), NO_ROW) if self._receiving else rows, types, points)
        return Cohort(sample, weights, self._receives_pool, is_whole)

    def look_up(self, rows: Ints) -> Sample:
        """For the rows that have been asked about, which are wanted again and again."""
        if new := [row for row in rows.tolist() if row not in self._placed]:
            self.keep(self.read(np.array(new)))
        points = np.array([self._placed[row] for row in rows.tolist()]) if len(rows) else self.cohort.sample.points[:0]
        return Sample(rows, self.pool.types[rows], points)

    def keep(self, sample: Sample) -> None:
        self._placed.update(zip(sample.rows.tolist(), sample.points, strict=True))

    def view(self, answers: int) -> Sample:
        """The rows to choose from: all of a small pool, or a part of a large one that moves on with the answers."""
        if self.cohort.is_whole and not self._receiving:
            return self.cohort.sample
        return self._view(answers // ANSWERS_PER_BLOCK)


def _group_rows(
    duplicates: Duplicates | None,
    known: Ints,
    order: Ints,
    types: Ints,
    type_count: int,
    split_groups: tuple[int, ...] | None,
) -> Grouping:
    representatives = np.arange(len(types), dtype=np.int32)
    if duplicates is not None and split_groups is not None:
        representatives = np.where(np.isin(duplicates.first_rows, split_groups), representatives, duplicates.first_rows)
    return build_grouping(representatives, known, order, types, type_count)


def _read(learner: Learner, pool: Source, rows: Ints) -> Sample:
    return Sample(rows, pool.types[rows], learner.space.place(pool.take(rows)))


def _slide(read: Callable[[Ints], Sample], rows: Ints) -> Callable[[int], Sample]:
    """Gives the view that starts at a block. Each block is read once as the view passes over it."""
    block = lru_cache(2 * BLOCKS_IN_VIEW)(lambda number: read(rows[number * BLOCK : (number + 1) * BLOCK]))

    def join(start: int) -> Sample:
        blocks = max(1, -(-len(rows) // BLOCK))
        first, *rest = map(block, sorted({(start + step) % blocks for step in range(BLOCKS_IN_VIEW)}))
        return sum(rest, first)

    return lru_cache(1)(join)


def draw_cases(types: Ints, counts: Floats, most: int, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """So many rows and a few of each rare type, with how many of their type's `counts` each stands for."""
    rows = rng.permutation(len(types))
    rows = rows[(np.arange(len(rows)) < most) | (_rank_within(types[rows]) < FEWEST_OF_A_TYPE)]
    return rows, counts[types[rows]] / np.bincount(types[rows])[types[rows]]


def _rank_within(groups: Ints) -> Ints:
    """How many of its own group come before each."""
    order, ranks = np.argsort(groups, kind="stable"), np.empty(len(groups), dtype=int)
    counts = np.bincount(groups)
    ranks[order] = np.arange(len(groups)) - np.repeat(counts.cumsum() - counts, counts)
    return ranks


def _rare_labels_first(rows: Ints, known: Ints, most: int) -> Ints:
    """Where there are more free labels than a fit can use, it still gets a few of each."""
    if len(rows) <= most:
        return rows
    return rows[np.sort(np.argsort(_rank_within(known[rows]) >= FEWEST_OF_A_TYPE, kind="stable")[:most])]
