def test_the_log_says_who_changed_what_and_outlives_its_subjects(admin, manager, specialist):
    session = manager.start_rule(budget_id=manager.budget(10))
    manager.call("PATCH", "/budgets/1", json={"limit": 25})
    answer = specialist.answer(specialist.next(session), label="1")
    manager.refused(409, "/budgets/1", "PATCH", limit=0)
    admin.post(f"/answers/{answer['id']}/correction", label="0")
    manager.call("PATCH", session, json={"name": "renamed", "error_loss": 2})
    manager.call("DELETE", session)
    admin.http.post("/people/3", data={"role": "manager"})

    def read(**which):
        return [(one["user"], one["subject"], one["action"]) for one in admin.get("/changes", **which)["items"]]

    assert read(kind="budget")[1:] == [("manager", "budget", "changed its limit from 10 minutes to 25 minutes")]
    assert read(kind="session", subject_id=1) == [
        ("manager", "worked example", "created it"),
        ("admin", "worked example", "corrected answer 1, by specialist"),
        ("manager", "renamed", "changed error_loss, name, making version 2 of its settings"),
        ("manager", "renamed", "deleted it"),
    ]
    assert read(user_id=1)[-1] == ("admin", "specialist", "changed their role from specialist to manager")
    assert read()[0] == (None, "admin", "added them with the role admin")
