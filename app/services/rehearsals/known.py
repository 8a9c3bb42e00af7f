"""The answers that a pool holds, read for the simulated specialist and for scoring. No strategy is given these."""

from collections.abc import Sequence

import numpy as np

from app.engine.arrays import Flags, Ints
from app.engine.rehearsal.search import KnownGoals
from app.errors import Invalid
from app.portable.inputs import read_labels
from app.services.purposes.audit import AuditPurpose
from app.services.purposes.fitted import FittedPurpose
from app.services.purposes.search import SearchPurpose, find_goal_columns
from app.services.purposes.search_settings import SearchSessionSpec
from app.tables.matching import numbers_in
from app.wording import counted, listed, quoted


def read_goals(spec: SearchSessionSpec, purpose: SearchPurpose) -> KnownGoals:
    columns = find_goal_columns(spec, purpose.table.cells.columns)
    if lacking := [quoted(goal.name) for goal in spec.goals if goal.name not in columns]:
        raise Invalid(f"A rehearsal needs every row's answer, but the pool has no column {listed(lacking)}.")
    _refuse_reading(spec.price.column, list(columns.values()))
    values = np.column_stack([numbers_in(purpose.table, name).to_numpy() for name in columns.values()])
    for name, column in zip(columns.values(), values.T, strict=True):
        _refuse_gaps(name, np.isnan(column))
    known = KnownGoals(purpose.problem.goals, values)
    if not known.table.within_limits.any():
        raise Invalid("No row of the pool is within the goals' limits, so there is nothing to find.")
    return known


def read_truth(name: str | None, purpose: FittedPurpose | AuditPurpose) -> Ints:
    """[row] -> its label."""
    if name is None:
        raise Invalid("A rehearsal needs every row's answer. Name the column of true labels (`truth_column`).")
    wanted = np.ones(purpose.table.cells.height, dtype=bool)
    if isinstance(purpose, AuditPurpose):
        read = [purpose.spec.prediction_column, purpose.spec.confidence_column]
        wanted = purpose.problem.population.strata >= 0
    else:
        read = [*purpose.columns_read, purpose.spec.label_column, purpose.spec.type_column]
    _refuse_reading(name, read)
    truth = read_labels(purpose.table, purpose.table.column(name), purpose.problem.labels, "the pool")
    _refuse_gaps(name, (truth < 0) & wanted)
    return truth


def _refuse_reading(name: str | None, others: Sequence[str | None]) -> None:
    if name is not None and name in others:
        raise Invalid(f"The session reads the column {quoted(name)}, so it would see answers that it did not buy.")


def _refuse_gaps(name: str, gaps: Flags) -> None:
    if gaps.any():
        raise Invalid(
            f"A rehearsal needs every row's answer, but the column {quoted(name)} is empty in "
            f"{counted(int(gaps.sum()), 'row')}, first in row {gaps.argmax()}. Fill those rows in, or leave them out."
        )
