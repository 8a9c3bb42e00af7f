"""Which of a pool's columns a fitted family reads, and the learner that they lead to."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from weakref import WeakSet

import polars as pl

from app.engine.arrays import Ints
from app.engine.rule.fitted.candidates import CandidateLearner
from app.engine.rule.fitted.cases import Cases, draw_rows
from app.engine.rule.fitted.duplicates import Duplicates
from app.engine.rule.fitted.learned.encoding import MOST_LEVELS
from app.engine.rule.fitted.learned.fitting import FeatureLearner
from app.engine.rule.fitted.learner import Learner
from app.errors import Invalid, TooLarge
from app.portable.inputs import Category, Inputs
from app.services.backend import Backend
from app.services.caches import keep_recent
from app.services.embeddings import find_model, stored_embeddings
from app.services.families import MOST_TEXTS, FittedFamily
from app.services.pools import load_table
from app.services.purposes.fitted_duplicates import find_duplicates
from app.tables.columns import Column, Table
from app.tables.prose import holds_prose
from app.wording import listed, quoted

MOST_SAMPLED = 2500
MOST_FEATURES = 2000


@dataclass(frozen=True, eq=False)
class Prepared:
    inputs: Inputs
    take: Callable[[Ints], Cases]
    learner: Learner
    duplicates: Duplicates | None
    size: int
    _holders: WeakSet[object] = field(default_factory=WeakSet)

    def share_with(self, holder: object) -> int:
        """The bytes to count against it. Sessions on one pool hold one copy, so the first bears nearly all."""
        self._holders.add(holder)
        return self.size // len(self._holders) ** 2


@keep_recent(256, lambda prepared: prepared.size)
def prepare(
    backend: Backend, pool_id: int, family: FittedFamily, hidden: frozenset[str], type_column: str | None
) -> Prepared:
    """No label goes into this, so sessions share it."""
    table = load_table(backend, pool_id)
    if family.kind == "candidates":
        inputs = Inputs(candidates=tuple(map(table.column, family.columns or ())))
    else:
        inputs = _choose_features(table, family, hidden)
        inputs = replace(inputs, embedding_model=find_model(backend, pool_id, inputs.embedded))
    take = inputs.open(table, "the pool", family.labels, stored_embeddings(backend, pool_id, inputs))
    sample = take(draw_rows(table.cells.height, MOST_SAMPLED))
    learner: Learner = CandidateLearner(sample, len(family.labels)) if inputs.candidates else FeatureLearner(sample)
    size = int(table.cells.estimated_size()) + 2**20 * (5 + 15 * len(inputs.texts)) + 30_000 * len(inputs.names)
    return Prepared(inputs, take, learner, find_duplicates(table, inputs, hidden, type_column), size)


def _choose_features(table: Table, family: FittedFamily, hidden: frozenset[str]) -> Inputs:
    written = (*(family.text_columns or ()), *family.embeddings)
    usable = table.features(hidden) + [column for column in table.features(hidden, "id") if column.name in written]
    columns = usable if family.columns is None else list(map(table.column, family.columns))
    names = {column.name for column in columns}
    named = (table.column(name).name for name in written)
    if outside := [quoted(name) for name in named if name not in names]:
        raise Invalid(f"{listed(outside)} is to be read as text, but is hidden or is not among the family's `columns`.")
    if len(columns) > MOST_FEATURES:
        raise TooLarge(
            f"A rule is learned from at most {MOST_FEATURES:,} columns. Name some in the family's `columns`."
        )

    def is_text(column: Column) -> bool:
        if family.text_columns is not None or column.name in family.embeddings:
            return column.name in written
        return holds_prose(table.cells.get_column(column.name))

    if len(texts := tuple(column.name for column in columns if is_text(column))) > MOST_TEXTS:
        raise TooLarge(f"More than {MOST_TEXTS} columns hold text. Name those to read as text in `text_columns`.")
    rest = [column for column in columns if column.name not in texts]
    categories = (_common_levels(table.cells.get_column(one.name)) for one in rest if one.kind == "category")
    numbers = tuple(column for column in rest if column.kind != "category")
    inputs = Inputs(numbers, tuple(one for one in categories if one.levels), texts, family.embeddings)
    if not inputs.names:
        raise Invalid(
            "The pool has no column left to learn from, once hidden ones and those whose cells all differ are set "
            "aside. If one of the latter is text, name it in the family's `text_columns`."
        )
    return inputs


def _common_levels(cells: pl.Series) -> Category:
    counts = cells.alias("level").drop_nulls().value_counts().sort("count", "level", descending=[True, False])
    shared = counts.filter(pl.col("count") > 1) if counts.height > 2 else counts
    return Category(cells.name, tuple(shared["level"].head(MOST_LEVELS)))
