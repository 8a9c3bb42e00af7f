"""The dashboard's running totals, against the ledger that they stand for."""

import csv
import io
from collections import Counter

import numpy as np
import pytest
from pytest import approx

from app.roles import Role
from app.services import attention, entries, spending, tabulating
from app.services.paging import Paging
from app.services.people import ensure_user
from app.services.upkeep import tidy
from tests.support.audits import audited_rows
from tests.support.fitted import plants

on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


@pytest.fixture
def actor(backend):
    return ensure_user(backend, "manager", Role.MANAGER)


def test_every_figure_is_the_sum_of_its_ledger_entries(
    manager, specialist, colleague, backend, actor, clock, monkeypatch
):
    budgets, rng = [manager.budget(200), manager.budget(9), None], np.random.default_rng(0)
    prices = {"strategy": "random", "hold_seconds": 60}
    sessions = [manager.start_search(**prices, budget_id=budgets[n % 3], price={"default": 0.7 + n}) for n in range(4)]
    for _ in range(45):
        person, session = rng.choice([specialist, colleague]), rng.choice(sessions)
        if query := person.next(session):
            clock.advance(seconds=int(rng.choice([5, 20, 90])))
            tidy(backend)
            if rng.random() < 0.8:
                person.answer(query, values={"cost": 1}, working_seconds=4)

    def total(**which):
        return entries.add_up(backend, actor, entries.Filter(**which))[1]

    overview = spending.get_overview(backend, actor, Paging())
    for report in overview.reports:
        budget, lines = report.budget, manager.items(f"/budgets/{report.budget.id}/ledger")
        assert budget.spent == total(budget_id=budget.id, kind="spent") == sum(one.spent for one in report.people) > 0
        assert budget.reserved == total(budget_id=budget.id, kind="reserved")
        for one in report.people:
            assert one.spent == total(budget_id=budget.id, user_id=one.user_id, kind="spent")
        for one in report.sessions:
            assert (one.spent, one.reserved) == (
                total(session_id=one.id, kind="spent"),
                total(session_id=one.id, kind="reserved"),
            )
        running = np.cumsum([line["amount"] * ("charge" in line["kind"]) for line in lines]).round(6).tolist()
        curve = [float(spent) for _, spent in report.curve]
        assert set(curve) <= set(running)
        assert (curve[0], curve[-1], sorted(curve)) == (0, running[-1], curve)
    assert total(kind="spent") is total(budget_id=1) is None

    paid = [one for session in sessions for one in manager.items(f"{session}/answers") if not one["unpaid"]]
    for effort in overview.people:
        own = [one for one in paid if one["user"] == effort.name]
        means = [np.mean([one[name] for one in own]) for name in ("queue_seconds", "delay_seconds", "working_seconds")]
        assert [effort.answers, effort.queue_seconds, effort.delay_seconds, effort.working_seconds] == approx(
            [len(own), *means]
        )

    monkeypatch.setattr(tabulating, "ROWS_AT_ONCE", 7)
    file = list(csv.DictReader(io.StringIO(manager.http.get("/ledger.csv?budget_id=1").content.decode("utf-8-sig"))))
    assert [(int(one["id"]), float(one["amount"])) for one in file] == [
        (one["id"], one["amount"]) for one in manager.items("/budgets/1/ledger")
    ]
    assert "late_charge" in Counter(one["kind"] for one in file)


@on_sqlite
def test_the_ledger_is_filtered_by_whole_days_and_its_file_holds_no_formula(manager, clock):
    for _ in range(3):
        manager.start_rule(name="=1+1")
        clock.advance(days=1)
    lines = manager.http.get("/ledger.csv?since=2030-01-02&until=2030-01-02&kind=").text.splitlines()
    assert len(lines) == 2
    assert ",'=1+1," in lines[1]
    assert len(manager.http.get("/ledger.csv?session_id=99").text.splitlines()) == 1


@on_sqlite
def test_each_kind_of_session_has_a_forecast_and_a_rule_its_saving(manager, backend, actor):
    budget, (rows, truth), (cases, labels) = manager.budget(900), plants(), audited_rows(2000)
    manager.play_search(manager.start_search(budget_id=budget, price={"default": 2}, max_requests=9), 4)
    manager.play_rule(manager.start_rule(budget_id=budget), X="0", Y="1")
    manager.play_labels(
        learned := manager.start_fitted(rows, ["keep", "cut"], budget_id=budget, price={"default": 0.1}), truth, 5
    )
    manager.play_labels(audit := manager.start_audit(cases, budget_id=budget), labels, 16)
    tidy(backend)

    report = spending.get_report(backend, actor, budget)
    search, table, fitted, audited = sorted(report.sessions, key=lambda one: one.id)
    assert (search.planned_spend, table.planned_spend, table.saved) == (10, 0, approx(11.75))
    assert f"costing {fitted.planned_spend:.4g} minute" in manager.get(learned)["why"]
    assert audited.prospect.forecast == manager.get(audit)["result"]["forecast"]["cost"]["estimate"]
    assert report.forecast == approx(18 + 5 + 0.5 + fitted.planned_spend + audited.prospect.forecast)
    course = spending.get_course(backend, actor, table.id, expected_loss=0)[1]
    assert [(point.spent, round(point.loss, 2)) for point in course] == [(0, 11.75), (3, 17.27), (5, 0)]


def test_what_needs_attention_is_listed_until_it_is_mended(manager, specialist, backend, actor, clock):
    def concerns():
        tidy(backend)
        return {(one.kind, one.name) for one in attention.list_concerns(backend, actor)}

    session = manager.start_rule(name="rule", budget_id=manager.budget(9))
    query = specialist.next(session)
    assert concerns() == set()
    clock.advance(minutes=25)
    assert concerns() == {("overdue", "rule")}
    clock.advance(minutes=6)
    assert concerns() == {("idle", "rule")}
    manager.call("PATCH", "/budgets/1", json={"limit": 1})
    specialist.answer(query, label="1")
    assert concerns() == {("unpaid", "rule"), ("out of money", "rule")}
    for label in "01":
        manager.post(f"{session}/observations", row=0, label=label)
    assert ("contradiction", "rule") in concerns()
    assert "Contradiction" in manager.http.get("/budgets").text
    manager.post(f"{session}/archive")
    search = manager.start_search(budget_id=manager.budget(10))
    assert concerns() == {("may run short", "budget")}
    manager.play_search(search, 8)
    assert concerns() == {("nearly gone", "budget")}
