"""Extremely randomised trees (Geurts, Ernst and Wehenkel, 2006), each on most of the cases.

They are compiled here because a forest is grown after every answer, and scikit-learn's spends longer than a specialist
should wait on setting up its trees, however few the cases.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from app.engine.arrays import Flags, Floats, Ints
from app.engine.compiling import compiled

TREES, SHARE_IN_BAG, MOST_IN_BAG = 64, 0.9, 1500
CASES_AT_ONCE = 64


@dataclass(frozen=True, eq=False)
class Forest:
    """A leaf is its own left child, with a threshold that nothing passes. A right child follows the left."""

    roots: Ints
    depths: Ints  # [tree]
    columns: Ints  # [node]
    thresholds: Floats
    lefts: Ints
    labels: Ints

    def vote(self, points: Floats, labels: int, in_bag: Flags | None = None) -> Floats:
        """[case, label] -> its share of the trees; with `in_bag`, of those that were grown without the case."""
        self._check(points.shape[1], labels)
        votes = np.full((len(points), labels), 1e-3, np.float32)
        skipped, at = np.zeros((0, 0), bool) if in_bag is None else in_bag, np.zeros(CASES_AT_ONCE, np.uint32)
        count_votes(
            points, self.thresholds, self.roots, self.depths, self.columns, self.lefts, self.labels, skipped, at, votes
        )
        return np.asarray(votes / votes.sum(axis=1, keepdims=True))

    def _check(self, width: int, labels: int) -> None:
        """Compiled code reads wherever it is pointed, and a forest may come from a file."""
        nodes = len(self.thresholds)
        bounds: list[tuple[Ints, int, Any]] = [
            (self.roots, len(self.depths), nodes),
            (self.depths, len(self.roots), nodes),
            (self.columns, nodes, width),
            (self.lefts, nodes, nodes - ~np.isposinf(self.thresholds)),
            (self.labels, nodes, labels),
        ]
        for values, count, end in bounds:
            if values.shape != (count,) or values.dtype != np.uint32 or (values >= end).any():
                raise ValueError("a tree points outside itself")


def grow(points: Floats, said: Ints, labels: int, odds: Floats, tries: int) -> tuple[Forest, Flags, Floats]:
    """The forest, [tree, case] -> whether it was in the bag, and [column] -> the impurity that it removed.

    Each cut is the best of `tries` random ones, on columns drawn by their `odds`.
    """
    size, rng = len(said), np.random.default_rng(len(said))
    trees, kept = TREES if size and len(odds) else 0, min(MOST_IN_BAG, max(1, round(SHARE_IN_BAG * size)))
    bags = np.ascontiguousarray(rng.permuted(np.tile(np.arange(size, dtype=np.uint32), (trees, 1)), axis=1)[:, :kept])
    in_bag, importance = np.zeros((trees, size), bool), np.zeros(len(odds))
    np.put_along_axis(in_bag, bags, True, axis=1)
    nodes, thresholds = np.zeros((6, 2 * bags.size), np.uint32), np.full(2 * bags.size, np.inf, np.float32)
    roots, depths = np.zeros((2, trees), np.uint32)
    draws: tuple[Any, Any] = (
        np.searchsorted(odds.cumsum(), rng.random(8191) * odds.sum()).astype(np.uint32),
        rng.random(8209) * 0.999,
    )
    scratch: tuple[Any, Any, Any] = (
        np.zeros((3, labels), np.int64),
        np.zeros(kept, np.uint32),
        np.zeros(kept, np.float32),
    )
    by_column = np.ascontiguousarray(points[:, : len(odds)].T)
    used = grow_trees(
        by_column, said.astype(np.uint32), bags, tries, *draws, *scratch, roots, depths, nodes, thresholds, importance
    )
    columns, lefts, leaves = nodes[:3, :used].copy()
    return Forest(roots, depths, columns, thresholds[:used].copy(), lefts, leaves), in_bag, importance


@compiled
def grow_trees(
    points: Floats,
    said: Ints,
    bags: Ints,
    tries: int,
    drawn_columns: Ints,
    drawn_shares: Floats,
    tallies: Ints,
    kinds: Ints,
    values: Floats,
    roots: Ints,
    depths: Ints,
    nodes: Ints,
    thresholds: Floats,
    importance: Floats,
) -> int:
    """Breadth first. A node's cases are a stretch of its tree's bag. Returns the number of nodes."""
    columns, lefts, leaves, starts, ends, levels = nodes[0], nodes[1], nodes[2], nodes[3], nodes[4], nodes[5]
    kind_of, counts, below = tallies[0], tallies[1], tallies[2]
    node, used, drawn = 0, 0, 0
    for tree in range(len(bags)):
        roots[tree], ends[used] = used, bags.shape[1]
        used += 1
        while node < used:
            members = bags[tree, starts[node] : ends[node]]
            size, distinct = len(members), _count_labels(members, said, kind_of, kinds, counts)
            lefts[node], leaves[node], depths[tree] = node, said[members[drawn % size]], levels[node]
            best, tried = -1.0, 0
            for _ in range(4 * tries + 20 if distinct > 1 else 0):
                drawn += 1
                column, share = drawn_columns[drawn % len(drawn_columns)], drawn_shares[drawn % len(drawn_shares)]
                threshold = _draw_cut(points[column], members, share, values)
                purity = _find_purity(values, size, threshold, kinds, counts, below, distinct)
                if purity > best:
                    best, columns[node], thresholds[node] = purity, column, threshold
                tried += purity > 0
                if tried == tries:
                    break
            if best > 0:
                importance[columns[node]] += best
                for kind in range(distinct):
                    importance[columns[node]] -= counts[kind] ** 2 / size
                middle = starts[node] + _split(points[columns[node]], members, thresholds[node])
                lefts[node], levels[used], levels[used + 1] = used, levels[node] + 1, levels[node] + 1
                starts[used], ends[used], starts[used + 1], ends[used + 1] = starts[node], middle, middle, ends[node]
                used += 2
            node += 1
    return used


@compiled
def _count_labels(members: Ints, said: Ints, kind_of: Ints, kinds: Ints, counts: Ints) -> int:
    """Numbers the labels that are present from 0 up, so that the absent ones cost nothing."""
    distinct = 0
    for member in members:
        kind_of[said[member]] = -1
    for place in range(len(members)):
        label = said[members[place]]
        if kind_of[label] < 0:
            kind_of[label], counts[distinct] = distinct, 0
            distinct += 1
        kinds[place] = kind_of[label]
        counts[kind_of[label]] += 1
    return distinct


@compiled
def _draw_cut(column: Floats, members: Ints, share: float, values: Floats) -> np.float32:
    low = high = column[members[0]]
    for place in range(len(members)):
        value = values[place] = column[members[place]]
        low, high = min(low, value), max(high, value)
    return np.float32(low + (high - low) * share)


@compiled
def _find_purity(
    values: Floats, size: int, threshold: np.float32, kinds: Ints, counts: Ints, below: Ints, distinct: int
) -> float:
    """The cases less their Gini impurity, summed over both sides; -1 if a side is empty."""
    for kind in range(distinct):
        below[kind] = 0
    for place in range(size):
        below[kinds[place]] += values[place] <= threshold
    left, left_squares, right_squares = 0, 0, 0
    for kind in range(distinct):
        left += below[kind]
        left_squares += below[kind] ** 2
        right_squares += (counts[kind] - below[kind]) ** 2
    return left_squares / left + right_squares / (size - left) if 0 < left < size else -1.0


@compiled
def _split(column: Floats, members: Ints, threshold: float) -> int:
    left = 0
    for place in range(len(members)):
        if column[members[place]] <= threshold:
            members[place], members[left] = members[left], members[place]
            left += 1
    return left


@compiled
def count_votes(
    points: Floats,
    thresholds: Floats,
    roots: Ints,
    depths: Ints,
    columns: Ints,
    lefts: Ints,
    labels: Ints,
    skipped: Flags,
    at: Ints,
    votes: Floats,
) -> None:
    """Several cases go down a tree in step, with no branch for the processor to mispredict."""
    for first in range(0, len(points), len(at)):
        some = points[first : first + len(at)]
        for tree in range(len(roots)):
            for case in range(len(some)):
                at[case] = roots[tree]
            for _ in range(depths[tree]):
                for case in range(len(some)):
                    node = at[case]
                    at[case] = lefts[node] + (some[case, columns[node]] > thresholds[node])
            for case in range(len(some)):
                if not len(skipped) or not skipped[tree, first + case]:
                    votes[first + case, labels[at[case]]] += 1
