"""What a search has found, beyond its best row."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

import numpy as np

from app.engine.arrays import Floats, Ints
from app.engine.seam import Answer
from app.engine.search.goals import Measured, measure
from app.engine.search.outlook import Outlook
from app.engine.search.problem import SearchProblem
from app.engine.search.tree import Tree


def non_dominated(measured: Measured, among: Ints, most: int) -> list[int]:
    """Positions that no other equals on every goal and beats on one. `among` is best first, as the result is."""
    front: list[int] = []
    # Whatever dominates a row sorts before it, so the first that is left is never dominated.
    while len(among) and len(front) < most:
        front.append(int(among[0]))
        first, rest = measured.losses[:, among[:1]], measured.losses[:, among[1:]]
        among = among[1:][(rest < first).any(axis=0) | (rest == first).all(axis=0)]
    return front


@dataclass(frozen=True)
class Step:
    requests: int
    spent: Decimal
    best: int  # a position among the measured rows


def progress(measured: Measured, contenders: Ints, answers: Sequence[Answer]) -> list[Step]:
    """Each time a better row came in, judged by all that is known now; and last, where the spending stands."""
    rank_of_row = {row: rank for rank, row in enumerate(measured.rows[contenders].tolist())}
    steps: list[Step] = []
    requests, spent, leading = 0, Decimal(0), len(contenders)
    for answer in answers:
        requests, spent = requests + answer.bought, spent + answer.price
        if answer.values and (rank := rank_of_row.get(answer.row, leading)) < leading:
            leading = rank
            if steps and steps[-1].requests == requests:
                steps.pop()
            steps.append(Step(requests, spent, int(contenders[rank])))
    if steps and steps[-1].requests < requests:
        steps.append(Step(requests, spent, steps[-1].best))
    return steps


@dataclass(frozen=True)
class Ranking:
    order: Ints  # rows, best first
    forecast: Floats  # [goal, row] -> low, median, high
    chance_usable: Floats  # [row]: that it can be measured, and is within the limits


def rank(problem: SearchProblem, answers: Sequence[Answer], others: Floats | None = None) -> Ranking:
    """Of the session's pool, where a measured row stands on its measurement, or of other points.

    Rows that are more likely unusable than not come after all the rest.
    """
    outlook = Outlook(problem, answers, measured := measure(problem.goals, answers))
    points = problem.encoding.points if others is None else others
    scores, usable = outlook.merit.predict(points)[0], outlook.chance_usable(points)
    if others is None:
        usable[outlook.impossible] = 0
        usable[measured.rows] = measured.within_limits
        # Among themselves, measured rows keep the order that decides the winner.
        for side in (measured.within_limits, ~measured.within_limits):
            positions = measured.best_first[side[measured.best_first]]
            scores[measured.rows[positions]] = np.sort(outlook.scores[positions]) + 1e-9 * np.arange(len(positions))
    return Ranking(np.lexsort((scores, np.where(usable < 0.5, -usable, -1))), outlook.forecast(points), usable)


def compute_medians(tree: Tree, measured: Measured) -> Floats:
    """Return [goal]: the median over the measured rows in `tree`."""
    return np.asarray(np.median(measured.values[np.isin(measured.rows, tree.rows)], axis=0))


def rank_tree(tree: Tree, measured: Measured) -> Tree:
    """Return `tree` with each node's `mean` replaced by the rank of its medians, from 0 for the best.

    Reports show medians, and a few outliers can order the means the other way.
    """
    if not tree.split:
        return tree
    nodes = [tree]
    for node in nodes:
        nodes.extend(node.split[1:] if node.split else ())
    medians = np.array([compute_medians(node, measured) for node in nodes])
    order = Measured(measured.goals, np.arange(len(nodes)), medians, scale=measured.values).best_first
    ranks = {id(nodes[index]): rank for rank, index in enumerate(order.tolist())}

    def relabel_node(node: Tree) -> Tree:
        split = node.split and (node.split[0], relabel_node(node.split[1]), relabel_node(node.split[2]))
        return Tree(ranks[id(node)], node.rows, split)

    return relabel_node(tree)
