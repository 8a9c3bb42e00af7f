"""How reliable each specialist seems, and which answers look mistaken."""

import numpy as np
from scipy.special import betaincinv
from sqlalchemy import select

from app.engine.rule.fitted.evidence import POOL
from app.engine.rule.fitted.review import find_suspects
from app.engine.rule.fitted.standing import take_stock
from app.engine.seam import NO_ROW
from app.services.access import Actor
from app.services.backend import Backend
from app.services.fields import RowOrNone, View
from app.services.purposes.fitted import FittedPurpose
from app.services.snapshot import take_snapshot_of
from app.store.schema import users
from app.tables.sheet import Cell

MOST_SUSPECTS = 100
RANGE = np.array([0.05, 0.95])


class Specialist(View):
    user: str | None  # None stands for the labels that the pool came with
    labels: int
    overlaps: int
    reliability: float | None  # the estimated chance that their label is right
    low: float | None
    high: float | None


class Suspect(View):
    answer_id: int | None
    row: RowOrNone
    arrival: int | None
    values: dict[str, Cell]
    user: str | None
    label: str
    likelier: str
    chance_wrong: float


class Review(View):
    specialists: list[Specialist]
    suspects: list[Suspect]


def get_review(backend: Backend, actor: Actor, session_id: int) -> Review:
    actor.require_manager()
    snapshot, purpose = take_snapshot_of(FittedPurpose, backend, session_id)
    standing, labels = take_stock(purpose.problem, snapshot.answers), purpose.problem.labels
    evidence, found = standing.evidence, standing.evidence.reliability
    people = select(*users.c["id", "name"]).where(users.c.id.in_([one for one in evidence.persons if one != POOL]))
    with backend.database.read() as connection:
        named = {user.id: user.name for user in connection.execute(people)}
    names, specialists = [named.get(person) for person in evidence.persons], []
    for person, count in enumerate(np.bincount(evidence.people).tolist()):
        overlaps, right, estimate = int(found.overlaps[person]), found.right[person], float(found.estimate[person])
        low, high = betaincinv(right + 0.5, overlaps - right + 0.5, RANGE).tolist()
        figures = {"reliability": estimate, "low": min(low, estimate), "high": max(high, estimate)}
        shown = figures if overlaps else dict.fromkeys(figures)
        specialists.append(Specialist(user=names[person], labels=count, overlaps=overlaps, **shown))
    suspects = []
    for one in find_suspects(standing)[:MOST_SUSPECTS]:
        free_count = len(evidence.free_rows)
        answer = evidence.answers[one.saying - free_count] if one.saying >= free_count else None
        row = answer.row if answer else int(evidence.free_rows[one.saying])
        values = dict(answer.case or {}) if answer and row == NO_ROW else purpose.table.case(row)
        suspects.append(
            Suspect(
                answer_id=answer and answer.id,
                row=row,
                arrival=answer and answer.arrival,
                values={name: value for name, value in values.items() if name not in purpose.hidden},
                user=names[evidence.people[one.saying]],
                label=labels[evidence.labels[one.saying]],
                likelier=labels[one.likelier],
                chance_wrong=one.chance,
            )
        )
    return Review(specialists=specialists, suspects=suspects)
