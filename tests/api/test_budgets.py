def test_money_is_exact(manager):
    budget = manager.budget(0.3)
    assert len(manager.play_search(manager.start_search(budget_id=budget, price={"default": 0.1}))) == 3
    assert manager.money(budget) == (0.3, 0)


def test_a_session_that_ran_out_goes_on_after_a_top_up(manager):
    budget = manager.budget(1.5)
    session = manager.start_rule(budget_id=budget)
    assert manager.get(session)["stop"]["figures"]["resource"] == "money"
    manager.call("PATCH", f"/budgets/{budget}", json={"limit": 5})
    assert manager.play_rule(session, X="1", Y="1") == "YX"
    assert "5 minutes already spent" in manager.refused(409, f"/budgets/{budget}", "PATCH", limit=4)
    assert [e["amount"] for e in manager.items(f"/budgets/{budget}/ledger") if e["kind"] == "limit"] == [1.5, 5]


def test_money_that_one_session_frees_goes_to_another(manager):
    budget = manager.budget(5)
    first, second = (manager.start_rule(budget_id=budget, price={"default": 3}) for _ in range(2))
    assert manager.get(second)["stop"]["reason"] == "resources_exhausted"
    manager.post(f"{first}/stop")
    assert manager.next(second)["price"] == 3
    assert manager.money(budget) == (0, 3)
