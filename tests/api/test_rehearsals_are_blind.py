"""From the stored pool to the strategy, nothing depends on an answer that was not bought."""

from itertools import product

import numpy as np
import pytest

from app.engine.audit.strategies import STRATEGIES as AUDITS
from app.engine.rehearsal import buying, rule
from app.engine.rule.fitted.strategies import STRATEGIES as FITTED
from app.engine.rule.strategies import STRATEGIES as RULES
from app.engine.search.problem import random_half
from app.engine.search.strategies import STRATEGIES as SEARCHES
from tests.support.rehearsals import ROWS, rehearsal_settings, start_rehearsal, work

pytestmark = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)

OTHER = {"keep": "cut", "cut": "keep", "0": "1", "1": "0", "2": "0"}
CASES = [
    *product(["search"], SEARCHES, ["pool", "holdout"]),
    *product(["learned", "candidates"], FITTED, ["pool", "holdout"]),
    *product(["audit"], AUDITS, [None]),
]


@pytest.fixture
def queries(manager, backend, monkeypatch):
    """Runs one seed of a strategy, and returns the rows that it asked about."""
    runs = []
    monkeypatch.setattr(buying, "assert_spend", lambda start, end, revealed: runs.append([r.row for r in revealed]))

    def rehearse(settings, strategy, protocol=None):
        rehearsal = start_rehearsal(manager, settings, strategies=[strategy], protocol=protocol, runs=1, seed=5)
        work(backend, 1)
        manager.post(f"{rehearsal}/cancel")
        return runs.pop()

    return rehearse


def changed(row):
    return row | ({"cost": -1000 * row["cost"] - 1} if "cost" in row else {"truth": OTHER[row["truth"]]})


@pytest.mark.parametrize(("kind", "strategy", "protocol"), CASES)
def test_changing_every_unbought_answer_changes_no_query(manager, queries, kind, strategy, protocol):
    rows = ROWS[kind]
    asked = queries(rehearsal_settings(manager, kind), strategy, protocol)
    is_halved = protocol == "holdout" and kind != "search"
    bought = set(np.flatnonzero(~random_half(len(rows), 5))[asked] if is_halved else asked)
    assert 5 < len(bought) < len(rows) / 2
    others = [row if place in bought else changed(row) for place, row in enumerate(rows)]
    assert queries(rehearsal_settings(manager, kind, others), strategy, protocol) == asked


@pytest.mark.parametrize(("kind", "strategy"), [("search", "bayes"), ("search", "poles"), ("audit", "sequential")])
def test_changing_bought_answers_does_change_the_queries(manager, queries, kind, strategy):
    others = rehearsal_settings(manager, kind, [changed(row) for row in ROWS[kind]])
    assert queries(others, strategy) != queries(rehearsal_settings(manager, kind), strategy)


@pytest.mark.parametrize("strategy", RULES)
def test_a_drawn_rule_that_differs_on_every_unasked_type_changes_no_query(manager, queries, monkeypatch, strategy):
    table = list(product("01", repeat=4))
    rules = [
        {"name": f"h{n}", "prior": 9 + n, "labels": dict(zip("XYZU", row, strict=True))} for n, row in enumerate(table)
    ]
    pool_id = manager.pool([{"type": type_} for type_ in "XYZU" * 20])
    settings = rehearsal_settings(manager, "table", pool_id=pool_id, family_id=manager.family(rules), max_requests=2)
    monkeypatch.setattr(rule, "draw_rule", lambda *_: 0)
    asked = queries(settings, strategy)
    assert len(asked) == 2
    opposite = tuple("0" if type_ in {row % 4 for row in asked} else "1" for type_ in range(4))
    monkeypatch.setattr(rule, "draw_rule", lambda *_: table.index(opposite))
    assert queries(settings, strategy) == asked
