"""Sessions on tables whose last column is the truth, set up as a server would and then played in the engine."""

import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from app.engine.play import as_bought
from app.engine.seam import Answer, Ask, Situation
from app.roles import Role
from app.services.backend import Backend
from app.services.embeddings import EmbeddingSpec, embed_some, start_embedding, stored_embeddings
from app.services.families import FAMILY_SPEC, create_family
from app.services.importing import RowsSpec, import_rows
from app.services.people import ensure_user
from app.services.pools import load_table
from app.services.premises import SESSION_SPEC, settle
from app.tables.files import read_file

MOST_ROWS = 2000


@dataclass
class Halves:
    """One half to ask about, and one to be judged on. No truth is in either pool."""

    backend: Backend
    family_id: int
    pool_ids: list[int]
    truths: list[np.ndarray]
    seed: int

    def session(self, **settings):
        spec = {"name": "b", "purpose": "rule", "pool_id": self.pool_ids[0], "family_id": self.family_id} | settings
        return settle(self.backend, SESSION_SPEC.validate_python(spec), self.seed)[1]

    def answers(self, purpose, answers: tuple[Answer, ...] = ()) -> Iterator[tuple[Answer, ...]]:
        """Yield the answers so far, from `answers` until the session stops."""
        yield answers
        while isinstance(decision := purpose.strategy(Situation(purpose.problem, answers, seed=self.seed)), Ask):
            answers += tuple(as_bought(Answer(one.row, str(self.truths[0][one.row])), one) for one in decision.requests)
            yield answers

    def judge(self, purpose):
        """Gives the share of the other half that the rule from some answers gets wrong."""
        rule, table, rows = purpose.make_rule(()), load_table(self.backend, self.pool_ids[1]), len(self.truths[1])
        embed = stored_embeddings(self.backend, self.pool_ids[1], rule.inputs)
        points = rule.space.place(rule.inputs.open(table, "the other half", rule.labels, embed)(np.arange(rows)))

        def error(answers) -> float:
            choices = purpose.make_rule(answers).model.predict(points, np.zeros(rows, dtype=int), rule.loss)[0]
            return float((np.array(rule.labels)[choices] != self.truths[1]).mean())

        return error


@contextmanager
def split(
    path: Path, seed: int, kind: str = "learned", model: str | None = None, pool_size: int | None = None
) -> Iterator[Halves]:
    """Split a table into halves. With `pool_size`, both are the same sample of that many rows."""
    cells = read_file(path.read_bytes()).cells
    order, features = np.random.default_rng(seed).permutation(cells.height), cells.columns[:-1]
    halves: list[pl.DataFrame] = [cells[half[:MOST_ROWS]] for half in np.split(order, [cells.height // 2])]
    if pool_size:
        halves = [cells[order[:pool_size]]] * 2
    family = {"name": "b", "kind": kind, "labels": sorted(set(cells[:, -1]))}
    if kind == "candidates":
        family |= {"columns": features, "labels": sorted({label for column in cells for label in column})}
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Backend(f"sqlite:///{folder}/b.db", embedding_model=model)) as backend,
    ):
        actor = ensure_user(backend, "manager", Role.MANAGER)
        pools = [import_rows(backend, actor, RowsSpec(name="b", rows=half[:, :-1].to_dicts())).id for half in halves]
        if model:
            family["embeddings"] = features
            for pool, column in ((pool, column) for pool in pools for column in features):
                start_embedding(backend, actor, pool, EmbeddingSpec(column=column))
            while embed_some(backend):
                pass
        family_id = create_family(backend, actor, FAMILY_SPEC.validate_python(family)).id
        yield Halves(backend, family_id, pools, [half[:, -1].to_numpy() for half in halves], seed)
