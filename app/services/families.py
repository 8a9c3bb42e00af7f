"""Families: what might be true. A table of rules with priors, columns of candidates' predictions, or features."""

import base64
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from itertools import chain
from typing import Annotated, Any, BinaryIO, Literal

import numpy as np
from pydantic import Field, StrictBool, StrictInt, StrictStr, TypeAdapter
from sqlalchemy import Connection, insert, select

from app.engine.arrays import Floats, Ints
from app.errors import Invalid, TooLarge
from app.services.access import Actor, fetch
from app.services.backend import Backend
from app.services.caches import keep_recent
from app.services.changes import note_change
from app.services.fields import Key, Label, Name, Spec, View, Weight, parse
from app.services.idempotency import remember
from app.services.paging import Named, Page, Paging, fetch_page
from app.services.pools import load_table
from app.store.schema import families
from app.tables.files import read_file
from app.tables.numbers import MISSING_MARKS
from app.tables.options import FileOptions
from app.tables.rules import read_rules
from app.tables.sheet import MOST_COLUMNS, as_text
from app.wording import listed, quoted

MOST_LABELS, MOST_FITTED_LABELS, MOST_CANDIDATES, MOST_TEXTS = 1000, 100, 500, 8
MOST_ENTRIES = 25_000_000  # rules × types × labels: the planner keeps a float for each
CELL = "<i2"  # a label's position, as it is stored, rule after rule

_LABEL: TypeAdapter[str] = TypeAdapter(Label)
_FAMILIES = select(*(column for column in families.c if column.name != "definition"))


class RuleSpec(Spec):
    name: Label
    prior: Weight = 1
    # Each distinct type and label is checked once, later: a large family repeats them millions of times.
    labels: Annotated[dict[str, StrictStr | StrictBool | StrictInt | float], Field(min_length=1)]


class TableSpec(Spec):
    name: Name
    kind: Literal["table"]
    labels: Annotated[list[Label], Field(min_length=2, max_length=MOST_LABELS)]
    rules: Annotated[list[RuleSpec], Field(min_length=1)]


class FileSpec(FileOptions):
    name: Name
    labels: list[Label] = []
    """Those in the file, if none are given."""


class FamilyFilter(Named):
    kind: Literal["table", "candidates", "learned"] | None = None


class _FittedSpec(Spec):
    name: Name
    labels: Annotated[list[Label], Field(min_length=2, max_length=MOST_FITTED_LABELS)]


class CandidatesSpec(_FittedSpec):
    kind: Literal["candidates"]
    columns: Annotated[list[Key], Field(min_length=2, max_length=MOST_CANDIDATES)]


class LearnedSpec(_FittedSpec):
    kind: Literal["learned"]
    columns: Annotated[list[Key], Field(min_length=1, max_length=MOST_COLUMNS)] | None = None
    text_columns: Annotated[list[Key], Field(max_length=MOST_TEXTS)] | None = None
    embeddings: Annotated[list[Key], Field(max_length=MOST_TEXTS)] = []


type FittedSpec = CandidatesSpec | LearnedSpec
type FamilySpec = Annotated[TableSpec | CandidatesSpec | LearnedSpec, Field(discriminator="kind")]
FAMILY_SPEC: TypeAdapter[FamilySpec] = TypeAdapter(FamilySpec)


class Family(View):
    id: int
    name: str
    kind: str
    labels: list[str]
    size: int  # its rules or candidates
    created_at: datetime


@dataclass(frozen=True, eq=False)
class RuleTable:
    rules: tuple[str, ...]
    types: tuple[str, ...]
    labels: tuple[str, ...]
    prior: Floats
    table: Ints  # [rule, type] -> label


@dataclass(frozen=True)
class FittedFamily:
    """None leaves the choice of columns to each pool."""

    kind: Literal["candidates", "learned"]
    labels: tuple[str, ...]
    columns: tuple[str, ...] | None
    text_columns: tuple[str, ...] | None = None
    embeddings: tuple[str, ...] = ()


def create_family(backend: Backend, actor: Actor, spec: FamilySpec) -> Family:
    actor.require_manager()
    values = _build_row(spec)
    with backend.database.write() as connection:
        family = _insert_family(connection, actor, values, backend.now())
        remember(connection, actor, family.id, backend.now())
    return family


def ensure_family(connection: Connection, actor: Actor, spec: FittedSpec, now: datetime) -> int:
    """Return the id of the family that equals `spec`, inserting it if there is none."""
    values = _build_row(spec)
    statement = select(families).where(families.c.name == spec.name, families.c.kind == spec.kind)
    for family in connection.execute(statement).all():
        if values.items() <= family._asdict().items():
            return int(family.id)
    return _insert_family(connection, actor, values, now).id


def _build_row(spec: FamilySpec) -> dict[str, Any]:
    """Validate `spec`, and return its values for the `families` table."""
    refuse_repeats("label", spec.labels)
    if isinstance(spec, TableSpec):
        size, definition = len(spec.rules), _define(spec)
    else:
        refuse_repeats("column", spec.columns or ())
        size = len(spec.columns) if isinstance(spec, CandidatesSpec) else 0
        definition = spec.model_dump(exclude={"name", "kind", "labels"})
    return {"name": spec.name, "kind": spec.kind, "labels": spec.labels, "size": size, "definition": definition}


def _insert_family(connection: Connection, actor: Actor, values: Mapping[str, Any], now: datetime) -> Family:
    statement = insert(families).values(**values, created_by=actor.id, created_at=now)
    family = Family.model_validate(connection.execute(statement.returning(*_FAMILIES.selected_columns)).one())
    note_change(connection, actor, now, "family", family.id, "created it")
    return family


def build_unsaved_family(spec: FittedSpec | None) -> FittedFamily | None:
    """Return what `load_family` would return if `spec` were stored, or None if there is no `spec`."""
    return None if spec is None else _as_fitted(spec.kind, spec.labels, _build_row(spec)["definition"])


def import_family(backend: Backend, actor: Actor, spec: FileSpec, file: BinaryIO) -> Family:
    actor.require_manager()
    rules = read_rules(read_file(file.read(), spec), spec.labels)
    labels = spec.labels or sorted({label for rule in rules for label in rule["labels"].values()})
    return create_family(
        backend, actor, parse(TableSpec, {"name": spec.name, "kind": "table", "labels": labels, "rules": rules})
    )


def get_family(backend: Backend, actor: Actor, family_id: int) -> Family:
    actor.require_manager()
    with backend.database.read() as connection:
        return Family.model_validate(fetch(connection, _FAMILIES, "family", family_id))


def get_definition(backend: Backend, actor: Actor, family_id: int) -> RuleTable | FittedFamily:
    actor.require_manager()
    return load_family(backend, family_id)


def list_families(backend: Backend, actor: Actor, paging: Paging) -> Page[Family]:
    actor.require_manager()
    with backend.database.read() as connection:
        return fetch_page(connection, _FAMILIES, Family, paging)


def complete_labels(
    backend: Backend, actor: Actor, labels: Sequence[str], pool_id: int, columns: Sequence[str], most: int
) -> list[str]:
    """Those given, then any others that the columns hold. Spellings that differ only by letter case are one label."""
    actor.require_manager()
    table, found = load_table(backend, pool_id), {label.casefold(): label for label in labels}
    for name in columns:
        cells = table.cells.get_column(table.column(name).name).drop_nulls().unique().sort().head(2 * MOST_LABELS)
        for label in (str(as_text(cell)) for cell in cells):
            if label.casefold() not in MISSING_MARKS:
                found.setdefault(label.casefold(), label)
        if len(found) > most:
            raise Invalid(f"With the column {quoted(name)} there are more than {most:,} labels. Does it hold labels?")
    return list(dict.fromkeys([*labels, *found.values()]))


@keep_recent(64, lambda family: family.table.nbytes if isinstance(family, RuleTable) else 0)
def load_family(backend: Backend, family_id: int) -> RuleTable | FittedFamily:
    with backend.database.read() as connection:
        family = fetch(connection, select(families), "family", family_id)
    stored = family.definition
    if family.kind != "table":
        return _as_fitted(family.kind, family.labels, stored)
    prior = np.array(stored["priors"], dtype=float)
    table = np.frombuffer(base64.b64decode(stored["cells"]), dtype=CELL).reshape(len(prior), -1)
    return RuleTable(tuple(stored["rules"]), tuple(stored["types"]), tuple(family.labels), prior / prior.sum(), table)


def _as_fitted(
    kind: Literal["candidates", "learned"], labels: Sequence[str], definition: Mapping[str, Any]
) -> FittedFamily:
    columns: dict[str, Any] = {name: None if names is None else tuple(names) for name, names in definition.items()}
    return FittedFamily(kind, tuple(labels), **columns)


def refuse_repeats(noun: str, values: Sequence[str]) -> None:
    for value, count in Counter(values).most_common(1):
        if count > 1:
            raise Invalid(f"The {noun} {quoted(value)} is given more than once.")


def _define(spec: TableSpec) -> dict[str, object]:
    refuse_repeats("rule name", names := [rule.name for rule in spec.rules])
    if not any(rule.prior for rule in spec.rules):
        raise Invalid("Every prior is 0. At least one rule must be possible.")
    read = lru_cache(maxsize=None, typed=True)(_read_label)
    types = list(dict.fromkeys(map(read, dict.fromkeys(chain.from_iterable(rule.labels for rule in spec.rules)))))
    if len(names) * len(types) * len(spec.labels) > MOST_ENTRIES:
        raise TooLarge(f"Rules × types × labels is more than {MOST_ENTRIES:,}, which is the limit.")
    position, table = {label: i for i, label in enumerate(spec.labels)}, np.empty((len(names), len(types)), CELL)
    for row, rule in zip(table, spec.rules, strict=True):
        labels = dict(zip(map(read, rule.labels), map(read, rule.labels.values()), strict=True))
        if len(labels) < len(types):
            missing = listed([quoted(type_) for type_ in types if type_ not in labels])
            raise Invalid(f"Rule {quoted(rule.name)} gives no label to the type {missing}.")
        if unknown := set(labels.values()) - position.keys():
            known = listed([quoted(label) for label in spec.labels])
            raise Invalid(
                f"Rule {quoted(rule.name)} uses the unknown label {quoted(min(unknown))}. The labels are {known}."
            )
        row[:] = [position[labels[type_]] for type_ in types]
    cells = base64.b64encode(table.tobytes()).decode()
    return {"rules": names, "types": types, "priors": [rule.prior for rule in spec.rules], "cells": cells}


def _read_label(given: object) -> str:
    try:
        return parse(_LABEL, given)
    except Invalid as cause:
        raise Invalid(f"A rule's type or label is refused, {repr(given)[:60]}: {cause}") from cause
