"""Example sessions of every kind, on made-up tables, with a few days of simulated history."""

import io
from collections.abc import Callable
from datetime import timedelta
from typing import Any

import numpy as np

from app.roles import Role
from app.services.access import Actor
from app.services.answers import answer_query
from app.services.backend import Backend
from app.services.budgets import BudgetSpec, create_budget
from app.services.demo_tables import (
    GOALS,
    PROMPTS,
    TOPICS,
    WORKED_RULES,
    judged_tickets,
    server_settings,
    simulate_load_test,
)
from app.services.desk import Query, next_query
from app.services.families import FAMILY_SPEC, FileSpec, create_family, import_family
from app.services.fields import parse
from app.services.frozen import ensure_frozen
from app.services.importing import RowsSpec, import_rows
from app.services.paging import Paging
from app.services.people import ensure_user
from app.services.planning import catch_up
from app.services.premises import SESSION_SPEC
from app.services.purposes.base import Given
from app.services.rehearsals.records import create_rehearsal
from app.services.rehearsals.settings import RehearsalSpec
from app.services.sessions import create_session, list_sessions

HISTORY = timedelta(days=3)
INSTRUCTIONS = "Choose what the customer mainly wants.\n\nA broken item that they want repaid counts as broken."


def load_examples(backend: Backend, wait_for_compiler: Callable[[], object]) -> Actor:
    """Returns the admin who owns them. A database that has sessions is left as it is."""
    admin, real_time = ensure_user(backend, "demo", Role.ADMIN), backend.now
    if not list_sessions(backend, admin, Paging(limit=1)).items:
        examples = _Examples(backend, admin)
        examples.add_servers()
        examples.add_rehearsal()
        wait_for_compiler()
        examples.add_labelling()
        backend.now = real_time
    return admin


class _Examples:
    """It sets the backend's clock back, and moves it on as the simulated specialists work."""

    def __init__(self, backend: Backend, admin: Actor) -> None:
        self.backend, self.admin, self.rng = backend, admin, np.random.default_rng(0)
        self.simulators = [ensure_user(backend, f"simulator {name}", Role.SPECIALIST) for name in "AB"]
        self.end = backend.now()
        self.time = self.end - HISTORY
        backend.now = lambda: min(self.time, self.end)

    def add_servers(self) -> None:
        pool = self._pool("Web server settings (made up)", server_settings(2000))
        machines = self._budget("Load tests (simulated)", "machine hours", 60)
        for seed, (name, answered) in enumerate([("finished", 50), ("three measurements to go", 47)]):
            search = {"purpose": "search", "goals": GOALS, "seed": seed, "price": {"default": 0.5}}
            session = self._start(f"Simulated server tuning: {name}", pool, machines, **search)
            self._answer(session, lambda query: {"values": simulate_load_test(query.values)}, 1800, answered)

        def judge(query: Query) -> dict[str, str]:
            return {"label": "fast" if simulate_load_test(query.values)[GOALS[1]["name"]] < 50 else "slow"}

        reviews = self._budget("Reviewing settings (simulated)", "minutes", 400)
        family = self._family("Fast or slow", kind="learned", labels=["fast", "slow"])
        session = self._start("Simulated: which settings are fast", pool, reviews, purpose="rule", family_id=family)
        self._answer(session, judge, 60)
        audited = {"purpose": "audit", "rule_id": ensure_frozen(self.backend, self.admin, session)}
        self._answer(self._start("Simulated: audit of the rule for fast settings", pool, reviews, **audited), judge, 60)

    def add_labelling(self) -> None:
        budget = self._budget("Labelling (simulated)", "minutes", 200)
        rows, topics = judged_tickets(600)
        family = self._family("Four prompts", kind="candidates", labels=list(TOPICS), columns=list(PROMPTS))
        choosing = {"purpose": "rule", "family_id": family, "error_loss": 20, "desk": {"instructions": INSTRUCTIONS}}
        session = self._start(
            "Simulated: which prompt sorts tickets best", self._pool("Tickets (made up)", rows), budget, **choosing
        )
        self._answer(session, lambda query: {"label": topics[query.row or 0]}, 60, 5)

        documents = [
            {"document": f"D-{number:03}", "type": type_} for number, type_ in enumerate("X" * 95 + "Y" * 5, 1)
        ]
        pool = self._pool("Documents (made up)", documents)
        family = import_family(self.backend, self.admin, FileSpec(name="Three rules"), io.BytesIO(WORKED_RULES)).id
        table = {"purpose": "rule", "family_id": family, "type_column": "type", "price": {"by_type": {"X": 2, "Y": 3}}}
        self._answer(
            self._start("Simulated: three rules, half way", pool, budget, **table), lambda _: {"label": "1"}, 180, 1
        )
        self.time = self.end
        self._start("Worked example: 100 documents", pool, budget, **table)

    def add_rehearsal(self) -> None:
        """It runs once the server is up."""
        rows = [row | simulate_load_test(row) for row in server_settings(500, seed=1)]
        pool = self._pool("Load tests with results (made up)", rows)
        session = {"name": "How many load tests are enough?", "purpose": "search", "goals": GOALS, "pool_id": pool}
        settings = {"session": session, "strategies": ["poles"], "sweep": {"budgets": [12, 20, 30, 50, 75]}}
        create_rehearsal(self.backend, self.admin, parse(RehearsalSpec, settings))

    def _pool(self, name: str, rows: object) -> int:
        return import_rows(self.backend, self.admin, parse(RowsSpec, {"name": name, "rows": rows})).id

    def _family(self, name: str, **settings: object) -> int:
        return create_family(self.backend, self.admin, parse(FAMILY_SPEC, {"name": name, **settings})).id

    def _budget(self, name: str, unit: str, limit: int) -> int:
        return create_budget(self.backend, self.admin, BudgetSpec(name=name, unit=unit, limit=limit)).id

    def _start(self, name: str, pool_id: int, budget_id: int, **settings: object) -> int:
        own = {"name": name, "pool_id": pool_id, "budget_id": budget_id, "seed": 0}
        return create_session(self.backend, self.admin, parse(SESSION_SPEC, own | settings)).id

    def _answer(
        self, session_id: int, say: Callable[[Query], dict[str, Any]], seconds: float, most: int = 1000
    ) -> None:
        """Each answer takes about so many seconds."""
        for _ in range(most):
            person, (queued, worked) = self.simulators[self.rng.integers(2)], self.rng.uniform(0.5, 1.5, 2) * seconds
            self.time += timedelta(seconds=queued / 4)
            if not (query := next_query(self.backend, person, session_id).query):
                break
            self.time += timedelta(seconds=worked)
            answer_query(self.backend, person, query.id, Given(**say(query), working_seconds=0.8 * worked))
            catch_up(self.backend, session_id)
