"""Using a rule, as it stands in a session or as it was frozen: on rows, on a file, or on a whole pool."""

import numpy as np
import polars as pl

from app.errors import TooLarge
from app.portable.rule import Rule, build_final_columns
from app.services.access import Actor, require_results
from app.services.backend import Backend
from app.services.embeddings import stored_embeddings
from app.services.fields import Id, Rows, Spec, View
from app.services.final_labels import list_session_labels, load_audit_answers, tabulate_labels
from app.services.pools import get_table
from app.services.purposes.rule import RulePurpose
from app.services.snapshot import take_snapshot_of
from app.tables.options import FileOptions
from app.tables.writing import Output, Parts, as_part

MOST_PROBABILITIES = 2_000_000


class FurtherCases(Spec):
    rows: Rows
    probabilities: bool = True


class FileSpec(FileOptions):
    probabilities: bool = True


class PoolOptions(Output):
    pool_id: Id | None = None
    """Another pool than the session's own."""
    probabilities: bool = True


class Predictions(View):
    labels: list[str]
    probabilities: list[dict[str, float]] | None  # as the model expects
    basis: str | None


def get_current_rule(backend: Backend, actor: Actor, session_id: int) -> Rule:
    require_results(backend, actor, session_id)
    snapshot, purpose = take_snapshot_of(RulePurpose, backend, session_id)
    return purpose.require_rule(snapshot.answers)


def predict(backend: Backend, rule: Rule, cases: FurtherCases) -> Predictions:
    if cases.probabilities and len(cases.rows) * len(rule.labels) > MOST_PROBABILITIES:
        raise TooLarge(
            f"Rows × labels is more than {MOST_PROBABILITIES:,}. Send fewer, or set `probabilities` to false."
        )
    found = rule.predict(cases.rows, backend.embedding_model, with_chances=cases.probabilities)
    chances = [dict(zip(rule.labels, row, strict=False)) for row in found.chances.astype(float).round(6).tolist()]
    return Predictions(labels=found.labels, probabilities=chances if cases.probabilities else None, basis=rule.basis)


def predict_file(backend: Backend, rule: Rule, content: bytes, options: FileSpec) -> Parts:
    return [rule.predict_file(content, options, backend.embedding_model, with_chances=options.probabilities)]


def predict_pool(backend: Backend, actor: Actor, session_id: int, options: PoolOptions) -> Parts:
    """Return a pool with each row's final label and its prediction, which is empty until the session has a rule."""
    require_results(backend, actor, session_id)
    snapshot, purpose = take_snapshot_of(RulePurpose, backend, session_id)
    answers = snapshot.answers
    pool_id = options.pool_id or purpose.spec.pool_id
    table = get_table(backend, actor, pool_id)
    row_count = table.cells.height
    audit_answers = load_audit_answers(backend, session_id, pool_id)
    columns = [pl.Series("askwise_row", np.arange(row_count))]
    is_session_pool = pool_id == purpose.spec.pool_id
    if is_session_pool:
        known_labels = list_session_labels(purpose, answers, audit_answers)
        bought = tabulate_labels([(answer, "answer") for answer in answers if answer.bought], row_count)
        observed = tabulate_labels([(answer, "observation") for answer in answers if not answer.bought], row_count)
        columns.append(bought["label"].alias("askwise_bought"))
        columns.append(observed["label"].fill_null(purpose.get_free_labels()).alias("askwise_observed"))
    else:
        known_labels = [tabulate_labels([(answer, "audit") for answer in audit_answers], row_count)]
    if not purpose.can_predict(answers):
        empty = pl.Series("askwise_predicted", dtype=pl.String).clear(row_count)
        return [as_part([*columns, *build_final_columns(empty, known_labels), empty, *table.cells])]
    rule = purpose.make_rule(answers)
    embed = stored_embeddings(backend, pool_id, rule.inputs)
    if is_session_pool:
        predicted = purpose.predict_session_pool(answers, rule, embed, with_probabilities=options.probabilities)
    else:
        predicted = rule.apply(table, "the pool", embed, with_chances=options.probabilities)
    return [as_part([*columns, *predicted.as_columns(known_labels), *table.cells])]
