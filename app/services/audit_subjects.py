"""From an audit's settings to the predictions that it measures: a column's, or a frozen rule's."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from app.engine.arrays import Flags, Floats, Ints
from app.engine.audit.fixed import MOST_DRAWS, plan_size
from app.engine.audit.population import NO_PREDICTION, SET_ASIDE, stratify
from app.engine.audit.record import read_record
from app.engine.seam import NO_ROW, Answer, Situation
from app.errors import Invalid, TooLarge, named_in_settings
from app.portable.inputs import read_labels
from app.services.access import Actor
from app.services.backend import Backend
from app.services.caches import keep_recent
from app.services.embeddings import stored_embeddings
from app.services.families import MOST_ENTRIES, refuse_repeats
from app.services.frozen import FrozenRule, get_frozen, get_rule
from app.services.pools import load_table
from app.services.premises import load_purpose
from app.services.purposes.audit import OWN_COLUMNS, AuditPurpose, Subject, find_audit_hidden_columns
from app.services.purposes.audit_settings import AuditSessionSpec
from app.services.purposes.base import Purpose, SessionSpec, TypedPriceSpec, check_observations, flag_rows
from app.services.purposes.fitted import EVERY_CASE
from app.services.purposes.names import Names, read_losses
from app.services.purposes.rule import RulePurpose
from app.services.recurring_cases import flag_recurring_rows
from app.services.revealing_columns import find_revealing_columns
from app.services.snapshot import take_snapshot
from app.tables.columns import Table
from app.tables.matching import numbers_in
from app.wording import counted, listed, quoted

TAUGHT_COLUMNS = ("askwise_bought", "askwise_observed")  # beside "askwise_predicted", in a download of predictions


@dataclass(frozen=True, eq=False)
class _Claims:
    predicted: Ints  # [row] -> a label, or NO_PREDICTION
    confidence: Floats | None
    is_training_row: Flags  # the rows that fitted or chose the rule
    settings: dict[str, Any]  # those that follow from what is audited
    types: Ints | None = None
    type_names: tuple[str, ...] = (EVERY_CASE,)
    loss: Floats | None = None
    input_names: Sequence[str] = ()  # the columns that the rule reads


def settle_audit(backend: Backend, actor: Actor, spec: AuditSessionSpec) -> tuple[AuditSessionSpec, AuditPurpose]:
    """The settings to store, with every default filled in, and what they come to."""
    refuse_repeats("label", spec.labels or ())
    with named_in_settings():
        table = load_table(backend, spec.pool_id)
        claims = _read_rule(backend, actor, spec, spec.rule_id) if spec.rule_id else _read_columns(table, spec)
    spec = spec.model_copy(update=claims.settings | {"half_width": spec.wanted_half_width})
    spec = _omit_revealing_columns(table, spec, claims)
    subject = _make_subject(spec, claims)
    check_observations(purpose := AuditPurpose(spec, table, subject), spec)
    if spec.strategy != "fixed":
        return spec, purpose
    spec = spec.model_copy(update={"sample_size": _choose_size(purpose)})
    return spec, AuditPurpose(spec, table, subject)


def find_observed(spec: SessionSpec) -> tuple[Answer, ...]:
    return tuple(
        Answer(one.row, one.label, one.values or {}, bought=False, failure=one.failure) for one in spec.observations
    )


def load_source(backend: Backend, actor: Actor, rule_id: int) -> tuple[FrozenRule, RulePurpose]:
    """The rule, and its session with the premises that it had when the rule was frozen."""
    frozen = get_frozen(backend, actor, rule_id)
    source = load_purpose(backend, frozen.session_id, frozen.premises_version)
    assert isinstance(source, RulePurpose)
    return frozen, source


def _read_columns(table: Table, spec: AuditSessionSpec) -> _Claims:
    column = table.column(spec.prediction_column or "")
    is_training_row = np.zeros(table.cells.height, dtype=bool)
    for name in TAUGHT_COLUMNS if column.name == "askwise_predicted" else ():
        is_training_row |= (
            table.cells.get_column(name).is_not_null().to_numpy() if name in table.cells.columns else False
        )
    if is_training_row.any() and spec.exclude_recurring:
        added_names = [name for name in table.cells.columns if name.startswith(OWN_COLUMNS)]
        is_training_row |= flag_recurring_rows(table, table, is_training_row, ignored_names=added_names)
    confidence = None if spec.confidence_column is None else _read_confidences(table, spec.confidence_column)
    return _Claims(read_labels(table, column, spec.labels or (), "the pool"), confidence, is_training_row, {})


def _read_confidences(table: Table, name: str) -> Floats:
    """Taking shares for percentages could only cost labels, so the scale may be judged from the cells."""
    numbers = numbers_in(table, name).to_numpy().astype(float)
    if (wrong := (numbers < 0) | (numbers > 100)).any():
        raise Invalid(
            f"Row {wrong.argmax()} has {numbers[wrong.argmax()]:g} in the column {quoted(name)}. A confidence is "
            "the chance that the prediction is right: from 0 to 1, or in percent."
        )
    return numbers / 100 if table.column(name).unit == "%" or (numbers > 1.001).any() else numbers


def _read_rule(backend: Backend, actor: Actor, spec: AuditSessionSpec, rule_id: int) -> _Claims:
    (frozen, source), table = load_source(backend, actor, rule_id), load_table(backend, spec.pool_id)
    problem, own = source.problem, source.spec
    if lacking := [quoted(label) for label in problem.labels if label not in (spec.labels or problem.labels)]:
        raise Invalid(f"`labels` lacks {listed(lacking)}, which the rule has.")
    labels = [*problem.labels, *(label for label in spec.labels or () if label not in problem.labels)]
    if len(source.types.names) * len(labels) ** 2 > MOST_ENTRIES:
        raise TooLarge(f"Types × labels × labels is more than {MOST_ENTRIES:,}, which is the limit.")
    choices, confidence = _predict(backend, actor, rule_id, spec.pool_id)
    label_of = get_rule(backend, actor, rule_id).label_of_prediction

    input_names = [*source.columns_read, *filter(None, [own.type_column])]
    snapshot = take_snapshot(backend, frozen.session_id)
    is_training_row = _flag_training_rows(table, spec, source, snapshot.answers)

    price = spec.price or TypedPriceSpec(default=own.price.default, by_type=own.price.by_type)
    settings = {"labels": labels, "price": price, **inherit_visibility(table, spec, source, snapshot.purpose)}
    settings["unit"] = spec.unit or snapshot.session.unit or None
    loss = problem.loss if own.error_loss_by_type and spec.error_loss is None else problem.loss[:1]
    # A label that the rule lacks costs as much as its worst error.
    square = loss.max(axis=(1, 2), keepdims=True) * (1 - np.eye(len(labels)))
    square[:, : len(problem.labels), label_of[label_of >= 0]] = loss[:, :, label_of >= 0]
    claims = _Claims(label_of[choices], confidence, is_training_row, settings, loss=square, input_names=input_names)
    if len(loss) == 1 and not price.by_type:
        return claims
    return replace(claims, types=source.types.read(table, "the pool"), type_names=source.types.names)


def _flag_training_rows(table: Table, spec: AuditSessionSpec, source: RulePurpose, answers: Sequence[Answer]) -> Flags:
    """Return [row of `table`]: whether the session `source` has a label for that case.

    Answers that came after the freezing count too, since they may have influenced the choice of this version.
    """
    labelled = [answer for answer in answers if answer.label is not None]
    has_label = source.get_free_labels().is_not_null().to_numpy(writable=True)
    has_label[[answer.row for answer in labelled if answer.row != NO_ROW]] = True
    is_training_row: Flags = (
        has_label if spec.pool_id == source.spec.pool_id else np.zeros(table.cells.height, dtype=bool)
    )
    if not spec.exclude_recurring:
        return is_training_row
    return is_training_row | flag_recurring_rows(
        table,
        source.table,
        has_label,
        ignored_names=source.hidden,
        feature_names=source.columns_read,
        arrivals=[answer.case for answer in labelled if answer.case],
    )


def inherit_visibility(table: Table, spec: AuditSessionSpec, source: Purpose, current: Purpose) -> dict[str, Any]:
    """Return the audit's settings for who answers and what they see, with those of the rule's session added.

    `source` is that session when the rule was frozen, and `current` is the session now.
    """
    hidden_names = (source.hidden | current.hidden).intersection(table.cells.columns)
    desk = current.spec.desk
    omitted_names = [name for name in desk.omitted_columns if name in table.cells]
    return {
        "hidden_columns": sorted(hidden_names.union(spec.hidden_columns)),
        "specialists": spec.specialists or current.spec.specialists,
        "desk": spec.desk.with_omitted_columns(omitted_names).model_copy(
            update={"instructions": spec.desk.instructions or desk.instructions}
        ),
    }


def _omit_revealing_columns(table: Table, spec: AuditSessionSpec, claims: _Claims) -> AuditSessionSpec:
    """Return `spec` with `revealing_columns` detected if it is unset, and added to the desk's omitted columns."""
    revealing_names = spec.revealing_columns
    if revealing_names is None:
        skipped_names = find_audit_hidden_columns(table, spec).union(spec.desk.omitted_columns, claims.input_names)
        revealing_names = find_revealing_columns(table, claims.predicted, spec.labels or (), skipped_names)
    desk = spec.desk.with_omitted_columns(revealing_names)
    return spec.model_copy(update={"revealing_columns": revealing_names, "desk": desk})


@keep_recent(64, lambda found: found[0].nbytes + found[1].nbytes)
def _predict(backend: Backend, actor: Actor, rule_id: int, pool_id: int) -> tuple[Ints, Floats]:
    """Kept, because an estimate of the cost and then the audit itself both need it."""
    rule = get_rule(backend, actor, rule_id)
    embed = stored_embeddings(backend, pool_id, rule.inputs)
    found = rule.apply(load_table(backend, pool_id), "the pool", embed, with_chances=False)
    return found.choices, found.confidences


def _make_subject(spec: AuditSessionSpec, claims: _Claims) -> Subject:
    predicted, labels = claims.predicted.astype(np.int16), Names("label", spec.labels or ())
    predicted[claims.is_training_row | flag_rows(spec.excluded_rows, len(predicted), "excluded_rows")] = SET_ASIDE
    if not (predicted >= 0).any():
        raise Invalid(
            f"No case is left to audit: {(predicted == NO_PREDICTION).sum():,} have no prediction, and "
            f"{(predicted == SET_ASIDE).sum():,} are set aside because they fitted or chose the rule."
        )
    loss = claims.loss
    if loss is None or spec.error_loss is not None:
        given = 1.0 if spec.error_loss is None else spec.error_loss
        loss = read_losses(labels, given, "error_loss", range(len(labels)))[None]
    types = np.zeros(len(predicted), dtype=np.int8) if claims.types is None else claims.types
    loss = np.broadcast_to(loss, (len(claims.type_names), *loss.shape[1:]))
    population = stratify(predicted, None if spec.strategy == "random" else claims.confidence, types, loss)
    return Subject(population.halved() if spec.strategy == "fixed" else population, claims.type_names)


def _choose_size(purpose: AuditPurpose) -> int:
    spec, record = purpose.spec, read_record(Situation(purpose.problem, find_observed(purpose.spec)))
    size = min(spec.sample_size or plan_size(record), max(1, int(record.untouched.sum())))
    if size > MOST_DRAWS:
        raise Invalid(
            f"So narrow an interval needs more than {MOST_DRAWS:,} answers, the most that a fixed sample takes. "
            "Ask for a wider one, give an `expected_accuracy`, or use the `sequential` strategy."
        )
    if spec.max_requests is not None and size > spec.max_requests:
        raise Invalid(
            f"The fixed sample needs {counted(size, 'answer')}, but max_requests is {spec.max_requests:,}. "
            "Raise that, or give a smaller `sample_size`."
        )
    return size
