"""Whatever happens in whatever order, the ledger adds up and each acknowledged answer is there once."""

from contextlib import suppress
from decimal import Decimal
from functools import partial

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test
from sqlalchemy import select

from app.errors import Conflict
from app.roles import Role
from app.services import answers, budgets, corrections, desk, queries
from app.services.people import ensure_user
from app.services.purposes.base import Given
from app.store import schema

PRICES = {1: {Decimal("1.5")}, 2: {Decimal(2), Decimal(3)}}  # of the search, and of the rule session
ANY = st.integers(0, 99)


class Team(RuleBasedStateMachine):
    """A search and a rule session draw on one budget."""

    def __init__(self, api, clock, open_backend, start):
        super().__init__()
        self.clock, self.open_backend, self.backend = clock, open_backend, open_backend()
        self.manager = ensure_user(self.backend, "manager", None)
        self.people = [ensure_user(self.backend, f"specialist {n}", Role.SPECIALIST) for n in range(3)]
        self.limit, self.budget = Decimal(7), api.budget(7)
        self.sessions = start(self.budget)
        self.handed, self.first, self.stored = {}, {}, {}  # by query, by query, by answer
        self.stored_at_start = -1

    def pick(self, among, number):
        return list(among)[-1 - number % len(among)]

    def give(self, query, number):
        return Given(values={"cost": number}) if query.goals else Given(label=str(number % 2))

    @rule(person=st.integers(0, 2), session=st.integers(0, 1))
    def issue(self, person, session):
        if query := desk.next_query(self.backend, self.people[person], self.sessions[session]).query:
            assert query.price in PRICES[session + 1]
            assert self.handed.setdefault(query.id, (self.people[person], query))[0] == self.people[person]

    @precondition(lambda self: self.handed.keys() - self.first.keys())
    @rule(which=ANY, said=ANY)
    def answer(self, which, said):
        person, query = self.handed[self.pick(sorted(self.handed.keys() - self.first.keys()), which)]
        recorded = answers.answer_query(self.backend, person, query.id, given := self.give(query, said))
        self.first[query.id], self.stored[recorded.id] = (recorded, said), given
        if recorded.unpaid:
            budget = budgets.get_budget(self.backend, self.manager, self.budget)
            assert recorded.late
            assert query.price > budget.left

    @precondition(lambda self: self.first)
    @rule(which=ANY)
    def repeat(self, which):
        (person, query), (recorded, said) = self.handed[id_ := self.pick(self.first, which)], self.first[id_]
        assert answers.answer_query(self.backend, person, id_, self.give(query, said)).id == recorded.id

    @precondition(lambda self: self.first)
    @rule(which=ANY)
    def correct(self, which):
        (person, query), (recorded, said) = self.handed[id_ := self.pick(self.first, which)], self.first[id_]
        given = self.give(query, said + 1)
        self.stored[corrections.correct(self.backend, person, recorded.id, given).id] = given

    @precondition(lambda self: self.handed.keys() - self.first.keys())
    @rule(which=ANY, more=st.sampled_from([0, 5, -5]))
    def answer_late(self, which, more):
        self.expire(2000)
        self.top_up(more)
        self.answer(which, 0)

    @rule(minutes=st.sampled_from([20, 2000]))
    def expire(self, minutes):
        self.clock.advance(minutes=minutes)
        queries.expire_overdue(self.backend)

    @rule(more=st.sampled_from([-4, -2, 1, 4]))
    def top_up(self, more):
        with suppress(Conflict):
            spec = budgets.LimitSpec(limit=max(0, self.limit + more))
            self.limit = budgets.set_limit(self.backend, self.manager, self.budget, spec).limit

    @precondition(lambda self: len(self.stored) > self.stored_at_start)
    @rule()
    def restart(self):
        self.stored_at_start = len(self.stored)
        self.backend.close()
        self.backend = self.open_backend()

    @invariant()
    def all_adds_up(self):
        with self.backend.database.read() as connection:
            asked, given, entries = (
                connection.execute(select(table).where(table.c.session_id.in_(self.sessions))).all()
                for table in (schema.queries, schema.answers, schema.ledger)
            )
        assert {one.id: (one.label, one.values) for one in given} == {
            id_: (one.label, one.values or None) for id_, one in self.stored.items()
        }
        paid = {id_: self.handed[id_][1].price for id_, (recorded, _) in self.first.items() if not recorded.unpaid}
        charges = [(entry.query_id, entry.amount) for entry in entries if entry.kind.endswith("charge")]
        assert sorted(charges) == sorted(paid.items())
        out = [query for query in asked if query.status == "open"]
        held = sum({"reserve": 1, "release": -1, "charge": -1}.get(entry.kind, 0) * entry.amount for entry in entries)
        budget = budgets.get_budget(self.backend, self.manager, self.budget)
        assert (budget.limit, budget.spent) == (self.limit, sum(paid.values()))
        assert budget.reserved == held == sum(query.price for query in out)
        assert budget.spent + budget.reserved <= self.limit
        rows = [query.row for query in out if query.session_id == self.sessions[0] and query.user_id]
        assert len(rows) == len(set(rows))

    def teardown(self):
        self.backend.close()


def test_the_ledger_holds_through_any_order_of_events(manager, clock, open_backend):
    search = manager.search_settings(strategy="random", price={"default": 1.5}, hold_seconds=3600, check=0)
    noisy = manager.rule_settings(answer_error=0.2, repeat_answers="independent", error_loss=50, strategy="one_step")

    def start(budget):
        return [manager.post("/sessions", **one, budget_id=budget)["id"] for one in (search, noisy)]

    new_team = partial(Team, manager, clock, open_backend, start)
    team = new_team()
    manager.post(f"/sessions/{team.sessions[1]}/pause")
    for top_up in 0, -5:  # random steps need not reach these outcomes
        team.issue(person=0, session=0)
        team.answer_late(which=0, more=top_up)
        team.all_adds_up()
    assert [(one.late, one.unpaid) for one, _ in team.first.values()] == [(True, False), (True, True)]
    run_state_machine_as_test(new_team, settings=settings(max_examples=8, stateful_step_count=40))
