"""The labels that people gave to a pool's rows, which take precedence over a rule's predictions."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import polars as pl
from sqlalchemy import select

from app.engine.seam import NO_ROW, Answer
from app.services.backend import Backend
from app.services.history import load_answers
from app.services.purposes.rule import RulePurpose
from app.store.schema import audits, frozen_rules, sessions


def load_audit_answers(backend: Backend, session_id: int, pool_id: int) -> list[Answer]:
    """Return the answers in every audit of the session's frozen rules on the pool `pool_id`."""
    statement = (
        select(*sessions.c["id", "revision"])
        .join_from(sessions, audits)
        .join(frozen_rules, frozen_rules.c.id == audits.c.rule_id)
        .where(frozen_rules.c.session_id == session_id, sessions.c.pool_id == pool_id)
    )
    with backend.database.read() as connection:
        audit_sessions = connection.execute(statement).all()
        return [answer for audit in audit_sessions for answer in load_answers(backend, connection, audit)]


def tabulate_labels(sourced_answers: Iterable[tuple[Answer, str]], row_count: int) -> pl.DataFrame:
    """Return each row's most frequent `label`, with its `source`, or nulls. A tie goes to the latest answer."""
    labels_by_row = defaultdict[int, list[tuple[str, str]]](list)
    for answer, source in sorted(sourced_answers, key=lambda pair: -(pair[0].id or 0)):
        if answer.label is not None and answer.row != NO_ROW:
            labels_by_row[answer.row].append((answer.label, source))
    label_column, source_column = (pl.Series(name, dtype=pl.String).clear(row_count) for name in ("label", "source"))
    if labels_by_row:
        labels, sources = zip(*map(_choose_most_frequent, labels_by_row.values()), strict=True)
        label_column.scatter(list(labels_by_row), labels)
        source_column.scatter(list(labels_by_row), sources)
    return pl.DataFrame([label_column, source_column])


def _choose_most_frequent(sourced_labels: Sequence[tuple[str, str]]) -> tuple[str, str]:
    """Return the first (label, source) pair that has the most frequent label."""
    counts = Counter(label for label, _ in sourced_labels)
    return max(sourced_labels, key=lambda pair: counts[pair[0]])


def list_session_labels(
    purpose: RulePurpose, answers: Sequence[Answer], audit_answers: Sequence[Answer]
) -> list[pl.DataFrame]:
    """Return the labels known for the session's own pool, as tables of `label` and `source` in order of precedence."""
    model_names = {answerer.name for answerer in purpose.problem.answerers if answerer.is_model}
    human_answers = [(answer, "audit") for answer in audit_answers]
    model_answers = []
    for answer in answers:
        if answer.answerer in model_names:
            model_answers.append((answer, "model"))
        else:
            human_answers.append((answer, "answer" if answer.bought else "observation"))
    row_count = purpose.table.cells.height
    tables = [tabulate_labels(pairs, row_count) for pairs in (human_answers, model_answers)]
    # With `label_error`, the prediction already weighs the free label against the other evidence.
    if not purpose.spec.label_error:
        source_column = pl.when(pl.col("label").is_not_null()).then(pl.lit("label_column"))
        tables.insert(1, purpose.get_free_labels().to_frame("label").with_columns(source=source_column))
    return tables
