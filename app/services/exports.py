"""A session's answers as a table, and the whole session as a zip."""

import zipfile
from collections.abc import Iterator
from contextlib import nullcontext
from functools import partial
from typing import IO

import polars as pl
from pydantic_core import to_json
from sqlalchemy import select

from app.engine.seam import NO_ROW
from app.services.access import Actor, require_results
from app.services.answer_log import ANSWERS
from app.services.backend import Backend
from app.services.entries import ENTRIES
from app.services.families import FittedFamily, RuleTable, load_family
from app.services.planning import catch_up
from app.services.premises import load_current_purpose
from app.services.purposes.base import Purpose
from app.services.session_views import describe_session
from app.services.tabulating import Reading, read_parts
from app.store.schema import answers, arrivals, decisions, ledger, premise_versions, queries, users
from app.tables.writing import Output, Parts, as_part, spool, write_table

_SAID = ("label", "values", "failure", "note")
_PAID = ("user", "answerer", "price", "phase", "issued_at", "shown_at", "answered_at")
_REST = ("working_seconds", "late", "unpaid", "corrects_id", "corrected_by_id", "query_id", "arrival")


def tabulate_answers(backend: Backend, actor: Actor, session_id: int) -> Parts:
    require_results(backend, actor, session_id)
    return _answer_parts(backend.database.read, load_current_purpose(backend, session_id), session_id)


def pack_session(backend: Backend, actor: Actor, session_id: int, output: Output) -> Iterator[bytes]:
    actor.require_manager()
    return spool(partial(_pack, backend, session_id, output))


def _answer_parts(reading: Reading, purpose: Purpose, session_id: int) -> Iterator[pl.DataFrame]:
    """With the cells of each case, except those that the session hides."""
    wanted = ANSWERS.selected_columns["id", "revision", "row", *_SAID, *_PAID, *_REST, "type"]
    statement = ANSWERS.with_only_columns(*wanted).where(answers.c.session_id == session_id)
    goals = {goal["name"]: pl.Float64 for goal in purpose.wanted.get("goals", ())}
    for part in read_parts(reading, statement, "revision"):
        rows, issued = part["row"].replace(NO_ROW, None), part["issued_at"]
        said = part["values"].str.json_decode(pl.Struct(goals)).struct.unnest() if goals else part.select("label")
        waits = (
            ((part[end] - issued).dt.total_microseconds().clip(0) / 1e6).round(6).alias(name)
            for name, end in (("delay_seconds", "answered_at"), ("queue_seconds", "shown_at"))
        )
        counts = (part["corrected_by_id"].is_null() & ~part["unpaid"]).alias("counts")
        case = (cells.gather(rows) for cells in purpose.table.cells if cells.name not in purpose.hidden)
        own = [
            *part.select("failure", "note"),
            counts,
            *part.select(_PAID),
            *waits,
            *part.select(*_REST, example_of="type"),
        ]
        yield as_part([part["id"].alias("answer_id"), rows, *said, *own, *case])


def _pack(backend: Backend, session_id: int, output: Output, file: IO[bytes]) -> None:
    snapshot = catch_up(backend, session_id)
    session, purpose = describe_session(snapshot), snapshot.purpose
    versions = select(*premise_versions.c["version", "at", "settings"], users.c.name.label("user")).join(users)
    asked = select(queries, users.c.name.label("user")).outerjoin(users)
    statements = {
        "decisions": select(
            *decisions.c["id", "revision", "at", "stop_reason", "why", "spent", "loss", "figures"]
        ).where(decisions.c.session_id == session_id),
        "queries": asked.where(queries.c.session_id == session_id),
        "arrivals": select(arrivals).where(arrivals.c.session_id == session_id),
        "ledger": ENTRIES.where(ledger.c.session_id == session_id),
    }
    family = load_family(backend, session.family_id) if session.family_id else None
    # One transaction, so that the tables agree with each other.
    with (
        backend.database.read() as connection,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as packed,
    ):
        reading: Reading = lambda: nullcontext(connection)  # noqa: E731
        own = premise_versions.c.session_id == session_id
        premises = [row._asdict() for row in connection.execute(versions.where(own).order_by("version"))]
        documents = {"session": session, "premises": premises} | ({"family": _describe(family)} if family else {})
        for name, document in documents.items():
            packed.writestr(f"{name}.json", to_json(document, indent=2))
        tables: dict[str, Parts] = {
            "pool": [purpose.table.cells],
            "answers": _answer_parts(reading, purpose, session_id),
        }
        for name, parts in (tables | {name: read_parts(reading, one) for name, one in statements.items()}).items():
            with packed.open(f"{name}.{output.format}", "w", force_zip64=True) as member:
                member.writelines(write_table(parts, output))


def _describe(family: RuleTable | FittedFamily) -> object:
    """As the API takes it."""
    if isinstance(family, FittedFamily):
        return {name: value for name, value in vars(family).items() if value}
    each = zip(family.rules, family.prior.tolist(), family.table.tolist(), strict=True)
    rules = [
        {
            "name": name,
            "prior": prior,
            "labels": {t: family.labels[c] for t, c in zip(family.types, cells, strict=True)},
        }
        for name, prior, cells in each
    ]
    return {"kind": "table", "labels": family.labels, "rules": rules}
