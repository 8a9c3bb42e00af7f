"""Exact duplicates in a pool. One answer labels a whole group of them."""

from dataclasses import dataclass

import numpy as np

from app.engine.arrays import Flags, Ints


@dataclass(frozen=True, eq=False)
class Duplicates:
    """The rows of a pool that are equal in every cell that a specialist or the model reads."""

    first_rows: Ints  # [row] -> the first row that equals it
    has_text: bool  # equal texts are copies of one case; equal numbers and categories may be a coincidence

    def select_rows(self, rows: Ints) -> Duplicates:
        """Return the duplicates among `rows`, numbered by their index in `rows`."""
        _, first_indices, groups = np.unique(self.first_rows[rows], return_index=True, return_inverse=True)
        return Duplicates(first_indices[groups], self.has_text)


@dataclass(frozen=True, eq=False)
class Grouping:
    """A partition of the pool into groups that share a label. Each group is represented by one of its rows."""

    representatives: Ints  # [row]
    sizes: Ints  # [row] -> the size of its group
    free_labels: Ints  # [row] -> a free label of its group, or -1
    is_unlabelled: Flags  # [row] -> whether it represents a group with no free label
    unlabelled_rows: Ints  # those representatives, in random order
    unlabelled_counts: Ints  # [type]


def build_grouping(representatives: Ints, free_labels: Ints, row_order: Ints, types: Ints, type_count: int) -> Grouping:
    """Group rows by `representatives`. A row keeps its own entry of `free_labels`, or else takes its group's."""
    row_count = len(representatives)
    group_labels = np.full(row_count, -1, dtype=free_labels.dtype)
    group_labels[representatives[free_labels >= 0]] = free_labels[free_labels >= 0]
    group_labels = np.where(free_labels >= 0, free_labels, group_labels[representatives])
    is_unlabelled = (representatives == np.arange(row_count)) & (group_labels < 0)
    unlabelled_rows = row_order[is_unlabelled[row_order]]
    return Grouping(
        representatives=representatives,
        sizes=np.bincount(representatives).astype(np.int32)[representatives],
        free_labels=group_labels,
        is_unlabelled=is_unlabelled,
        unlabelled_rows=unlabelled_rows,
        unlabelled_counts=np.bincount(types[unlabelled_rows], minlength=type_count),
    )


def find_conflicts(first_rows: Ints, rows: Ints, labels: Ints) -> Ints:
    """Return the first row of each group in which the labelled `rows` span several rows and several `labels`."""
    groups = first_rows[rows]
    return np.intersect1d(_find_mixed_groups(groups, rows), _find_mixed_groups(groups, labels))


def _find_mixed_groups(groups: Ints, values: Ints) -> Ints:
    order = np.argsort(groups, kind="stable")
    groups, values = groups[order], values[order]
    return np.unique(groups[1:][(groups[1:] == groups[:-1]) & (values[1:] != values[:-1])])
