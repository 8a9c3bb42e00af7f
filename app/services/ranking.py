"""A whole pool, ranked by what a search has learnt."""

import numpy as np
import polars as pl

from app.engine.search.goals import measure
from app.engine.search.result import rank, rank_tree
from app.errors import Conflict
from app.services.access import Actor, require_results
from app.services.backend import Backend
from app.services.pools import get_table
from app.services.purposes.search import SearchPurpose
from app.services.snapshot import take_snapshot_of
from app.tables.writing import Parts, as_part

FEWEST_MEASURED = 2


def rank_pool(backend: Backend, actor: Actor, session_id: int, pool_id: int | None = None) -> Parts:
    """What was measured and what is only predicted are in separate columns."""
    require_results(backend, actor, session_id)
    snapshot, purpose = take_snapshot_of(SearchPurpose, backend, session_id)
    problem, answers = purpose.problem, purpose.problem.admit(snapshot.answers)
    if len((measured := measure(problem.goals, answers)).rows) < FEWEST_MEASURED:
        raise Conflict(f"A ranking needs at least {FEWEST_MEASURED} measured rows.")
    is_own = pool_id in (None, snapshot.session.pool_id)
    table = purpose.table if pool_id is None else get_table(backend, actor, pool_id)
    features = problem.features if is_own else purpose.columns.read(table)
    ranking = rank(problem, answers, None if is_own else problem.encoding.place(features))
    rows, tree = np.arange(features.size), rank_tree(problem.grow_tree(measured), measured)

    columns = [pl.Series("askwise_row", rows)]
    for i, goal in enumerate(problem.goals):
        if is_own:
            unknown = pl.Series(f"{goal.name} measured", dtype=pl.Float64).clear(len(rows))
            columns.append(unknown.scatter(measured.rows, measured.values[:, i]))
        for kind, place in ("predicted", 1), ("low", 0), ("high", 2):
            columns.append(pl.Series(ranking.forecast[i, :, place]).round_sig_figs(6).alias(f"{goal.name} {kind}"))
    columns.append(pl.Series("askwise_chance_usable", ranking.chance_usable.round(3)))
    columns.append(pl.Series("askwise_leaf", np.searchsorted(tree.leaf_means(), tree.score(features, rows)) + 1))
    columns += [cells for cells in table.cells if cells.name not in purpose.hidden]
    return [as_part([pl.Series("askwise_rank", rows + 1), *(column.gather(ranking.order) for column in columns)])]
