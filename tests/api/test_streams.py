from concurrent.futures import ThreadPoolExecutor

from app.roles import Role
from app.services.people import ensure_user
from app.services.streams import ArrivalSpec, receive


def arrive(api, session, type_, **more):
    return api.post(f"{session}/arrivals", values={"type": type_, "text": f"A case of {type_}", "secret": 1}, **more)


def test_each_arrival_is_asked_about_or_passed_at_once_and_only_a_taken_one_reaches_the_desk(manager, specialist):
    pool, budget = manager.pool([{"type": t, "secret": 0} for t in "X" * 95 + "Y" * 5]), manager.budget(9)
    session = manager.start_rule(pool_id=pool, budget_id=budget, stream={"arrivals": 200}, hidden_columns=["secret"])
    assert specialist.post(f"{session}/next") == {"status": "wait", "waiting_for": "arrival"}
    assert [arrive(manager, session, type_)["verdict"] for type_ in "XYYX"] == ["pass", "ask", "pass", "pass"]
    assert manager.money(budget) == (0, 3)
    query = specialist.next(session)
    assert (query["arrival"], query["values"]) == (2, {"type": "Y", "text": "A case of Y"})
    specialist.answer(query, label="1")
    assert specialist.post(f"{session}/next") == {"status": "wait", "waiting_for": "arrival"}
    assert arrive(manager, session, "X")["verdict"] == "ask"
    specialist.answer(specialist.next(session), label="0")
    assert manager.get(session)["stop"]["reason"] == "adequate"
    assert arrive(manager, session, "X")["verdict"] == "pass"
    assert [one["number"] for one in manager.items(f"{session}/arrivals")] == [1, 2, 3, 4, 5, 6]
    assert "arrival 2" in manager.http.get(session).text
    assert "Passing a case of X" in manager.http.get(f"{session}/arrivals").text


def test_a_taken_case_outlasts_expiry_and_a_change_of_premises(manager, specialist, colleague, clock):
    session = manager.start_rule(stream={"arrivals": 3})
    arrive(manager, session, "X")
    specialist.next(session)
    clock.advance(hours=1)
    assert colleague.post(f"/queries/{colleague.next(session)['id']}/release") is None
    manager.call("PATCH", session, json={"stream": {"arrivals": 300}})
    assert colleague.next(session)["arrival"] == 1


def test_a_case_sent_twice_counts_once(manager, open_backend):
    session = manager.start_rule(stream={"arrivals": 3})
    servers, case = [open_backend(), open_backend()], ArrivalSpec(values={"type": "X"}, key="a")
    actor = ensure_user(servers[0], "manager", Role.MANAGER)
    with ThreadPoolExecutor(2) as threads:
        first, second = threads.map(lambda server: receive(server, actor, 1, case), servers)
    assert (first, first.verdict, manager.get(session)["arrivals"]) == (second, "ask", 1)
    assert "different case" in manager.refused(409, f"{session}/arrivals", values={"type": "Y"}, key="a")


def test_a_case_beyond_those_expected_is_still_weighed_unless_a_manager_has_ended_the_session(manager):
    session, ended = (manager.start_rule(stream={"arrivals": 0}) for _ in range(2))
    assert manager.get(session)["stop"]["reason"] == "pool_exhausted"
    manager.post(f"{ended}/stop")
    assert [arrive(manager, each, "X")["verdict"] for each in (session, ended)] == ["ask", "pass"]
    assert [manager.get(each)["status"] for each in (session, ended)] == ["running", "stopped"]


def test_an_arrival_needs_a_stream_and_a_known_type(manager):
    assert "no `stream`" in manager.refused(422, f"{manager.start_rule()}/arrivals", values={"type": "X"})
    session = manager.start_rule(stream={"arrivals": 3})
    assert 'type "Z"' in manager.refused(422, f"{session}/arrivals", values={"type": "Z"})
    assert "no comparison" in manager.refused(422, f"{session}/comparison", "GET")
    assert manager.get(session)["arrivals"] == 0
