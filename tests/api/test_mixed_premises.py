"""Drawn mixes of premises, through drawn runs of everything that people can do to a session."""

from datetime import timedelta

import numpy as np
import pytest

from app.engine.rule.strategies import STRATEGIES

TYPES, LABELS = "ABCD", ["no", "yes", "maybe"]


def draw_changes(rng, clock, chance):
    def pick(*choices):
        return choices[rng.integers(len(choices))]

    people = {
        "junior": {"people": ["specialist"], "answer_error": pick(0, 0.2), "available": pick(True, True, False)},
        "gpu": {"kind": "model", "people": ["colleague"], "delay_seconds": 60, "price": {"default": pick(0, 0.5)}},
    }
    premises = {
        "strategy": pick(*STRATEGIES),
        "price": {"default": pick(0, 1, 2.5), "preparation": pick(0, 1), "preparation_per_round": pick(0, 0.5)},
        "receiving": {"counts": dict(zip(TYPES, rng.integers(0, 40, 4).tolist(), strict=True))},
        "error_loss": pick(0, 0.3, 5),
        "predictions": pick(["no"], ["yes", "maybe"]),
        "referral_loss": pick(0, 0.2),
        "delay_seconds": 600,
        "deadline": (clock.now + timedelta(minutes=pick(-1, 5, 15, 45))).isoformat(),
        "answer_error": pick(0.05, 0.6),
        "cannot_tell": pick(0.2, {"A": 0.5}),
        "shared_error": pick(0, 0.5),
        "answerers": people,
        "examples": {"D": "An example"},
        "consumes": pick(["A"], list(TYPES)),
        "moves": {"B": {"h0": {"h1": 0.5, "h2": 0.5}}},
        "exploration": pick(0.3, 1),
        "surprise_level": 0.5,
        "existing_rule": "h0",
        "adequate_loss": 1,
        "required_loss": pick(1, 4),
        "planning_price": pick(1, 1e6),
        "max_requests": pick(2, 6, 20),
    }
    return {name: value for name, value in premises.items() if rng.random() < chance}


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
@pytest.mark.parametrize("seed", range(8))
def test_nothing_fails_and_the_money_adds_up(seed, manager, specialist, colleague, clock):
    rng = np.random.default_rng(seed)
    rules = [{"name": f"h{h}", "labels": {type_: rng.choice(LABELS) for type_ in TYPES}} for h in range(8)]
    pool, budget = manager.pool([{"type": type_} for type_ in "AABBBBBBC" + "A" * 9]), manager.budget(12)
    base = manager.rule_settings(pool_id=pool, family_id=manager.family(rules, LABELS), budget_id=budget, price={})
    base |= {"planning_seconds": 0.003} | ({"stream": {"arrivals": 9}} if seed % 4 == 0 else {})
    while not (created := manager.send("POST", "/sessions", json=base | draw_changes(rng, clock, 0.3))).is_success:
        assert created.status_code == 422
    session, held = f"/sessions/{created.json()['id']}", []

    def attempt(who, method, path, **body):
        response = who.send(method, path, json=body if method != "GET" else None)
        assert response.status_code in (200, 201, 204, 409, 422), response.text

    for action in rng.choice(12, 30):
        person = (specialist, colleague)[rng.integers(2)]
        if action < 3 and (query := person.next(session)):
            held.append((person, query))
        elif action < 6 and held:
            person, query = held.pop(rng.integers(len(held)))
            label = rules[0]["labels"][query["values"]["type"]] if rng.random() < 0.8 else rng.choice(LABELS)
            given = {"label": label} if rng.random() < 0.85 else {"failure": "cannot_tell"}
            attempt(person, "POST", f"/queries/{query['id']}/answer", **given)
        elif action == 6:
            attempt(manager, "PATCH", session, **draw_changes(rng, clock, 0.1))
        elif action == 7:
            clock.advance(minutes=int(rng.integers(12)))
        elif action == 8:
            attempt(manager, "GET", f"{session}/{rng.choice(['comparison?strategies=false', 'policy?nodes=20'])}")
        elif action == 9 and rng.random() < 0.2:
            attempt(manager, "POST", f"{session}/what-if", changes=draw_changes(rng, clock, 0.1))
        else:
            attempt(manager, "POST", f"{session}/arrivals", values={"type": rng.choice(list(TYPES))})
        state, out = manager.get(session), manager.items(f"{session}/queries")
        assert manager.money(budget) == (state["spent"], sum(query["price"] for query in out))
        assert state["status"] == "running" or not out
        assert state["plan"] is None or state["plan"]["lower_bound"] <= state["plan"]["total"]
    assert state["spent"] == sum(one["price"] for one in manager.items(f"{session}/answers") if not one["unpaid"])
    assert {manager.http.get(page).status_code for page in (session, f"{session}/premises")} == {200}
