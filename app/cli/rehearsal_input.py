"""From a file and a command's options to a rehearsal."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, BinaryIO

from pydantic import Json

from app.errors import Invalid
from app.roles import Role
from app.services import families, importing, pools
from app.services.access import Actor
from app.services.backend import Backend
from app.services.fields import parse
from app.services.people import ensure_user
from app.services.purposes.rule_settings import merge
from app.services.rehearsals.records import Rehearsal, create_rehearsal
from app.services.rehearsals.settings import RehearsalSpec

NAME = "rehearsal"
NO_AIM = (
    "Say what is known: --minimise or --maximise a column to find the best row, --truth to learn a rule, or "
    "--header-style ezr if the columns' names end in +, - or !."
)


@dataclass(frozen=True)
class Aim:
    goals: dict[str, list[str]]  # columns, by direction
    truth: str | None
    candidates: bool
    rules: BinaryIO | None
    prediction: str | None
    hidden: list[str]


def start(
    backend: Backend,
    file: BinaryIO,
    reading: Mapping[str, Any],
    aim: Aim,
    session: Mapping[str, Any],
    further: str,
    rehearsal: Mapping[str, Any],
) -> tuple[Actor, Rehearsal]:
    """Options that are None take their defaults."""
    try:
        changes = parse(Json[dict[str, Any]], further)
    except Invalid as cause:
        raise Invalid(f"--settings must be one JSON object. {cause}") from cause
    actor = ensure_user(backend, NAME, Role.MANAGER)
    pool = importing.import_now(backend, actor, parse(importing.PoolSpec, {"name": NAME, **reading}), file.read())
    purpose, truth = _read_aim(backend, actor, pool, aim, has_goals="goals" in changes)
    own = {"name": NAME, "pool_id": pool.id, "hidden_columns": aim.hidden, **purpose}
    settings = {**rehearsal, "truth_column": truth, "session": merge(merge(own, session), changes)}
    return actor, create_rehearsal(backend, actor, parse(RehearsalSpec, settings))


def _read_aim(
    backend: Backend, actor: Actor, pool: pools.Pool, aim: Aim, *, has_goals: bool
) -> tuple[dict[str, Any], str | None]:
    """The settings of the purpose, and the column of true labels. Options come before marks in the header."""
    goals = [{"name": name, "direction": direction} for direction, names in aim.goals.items() for name in names]
    if sum(map(bool, (goals, aim.candidates, aim.rules is not None, aim.prediction))) > 1:
        raise Invalid("Give only one of: goals, --candidates, --rules and --prediction.")
    if aim.rules is not None:
        return {
            "purpose": "rule",
            "family_id": families.import_family(backend, actor, families.FileSpec(name=NAME), aim.rules).id,
        }, aim.truth
    marked = [{"name": one.name, "direction": one.role} for one in pool.columns if one.role in ("min", "max")]
    if goals or has_goals or (marked and not (aim.truth or aim.candidates or aim.prediction)):
        return {"purpose": "search", "goals": goals or marked}, aim.truth
    if (truth := aim.truth or next((one.name for one in pool.columns if one.role == "label"), None)) is None:
        raise Invalid("Name the column of true labels with --truth." if aim.candidates or aim.prediction else NO_AIM)
    if aim.prediction:
        labels = families.complete_labels(backend, actor, [], pool.id, [truth, aim.prediction], families.MOST_LABELS)
        return {"purpose": "audit", "prediction_column": aim.prediction, "labels": labels}, truth
    columns = [one.name for one in pool.columns if one.role == "feature" and one.name not in (truth, *aim.hidden)]
    family: dict[str, Any] = {"kind": "candidates", "columns": columns} if aim.candidates else {"kind": "learned"}
    holding_labels = [truth, *family.get("columns", ())]
    labels = families.complete_labels(backend, actor, [], pool.id, holding_labels, families.MOST_FITTED_LABELS)
    spec = parse(families.FAMILY_SPEC, {"name": NAME, "labels": labels, **family})
    return {"purpose": "rule", "family_id": families.create_family(backend, actor, spec).id}, truth
