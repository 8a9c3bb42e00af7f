"""What a specialist is shown, and what they may do besides answering."""

import pytest

from app.services import casework, media
from tests.support.audits import audited_rows
from tests.support.fitted import plants
from tests.support.pages import png

on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
ROWS, TRUTH = plants()


def upload(api, *files):
    return api.send("POST", "/pools/1/media", files=[("files", one) for one in files])


@on_sqlite
def test_an_omitted_column_is_learned_from_but_not_shown(manager, specialist):
    plain = manager.start_fitted(ROWS, ["keep", "cut"])
    omitting = manager.start_fitted(ROWS, ["keep", "cut"], desk={"omitted_columns": ["height", "id"]})
    all_shown, fewer = (specialist.play_labels(session, TRUTH, 8) for session in (plain, omitting))
    assert [query["row"] for query in fewer] == [query["row"] for query in all_shown]
    assert list(fewer[0]["values"]) == ["soil", "age"]
    assert "no column" in manager.refused(422, plain, "PATCH", desk={"omitted_columns": ["width"]})


@on_sqlite
def test_the_prediction_is_shown_only_where_it_is_turned_on_and_never_in_an_audit(manager, specialist):
    session = manager.start_fitted(ROWS, ["keep", "cut"])
    assert not any("prediction" in query for query in specialist.play_labels(session, TRUTH, 6))
    manager.call("PATCH", session, json={"desk": {"show_prediction": True}})
    query = specialist.next(session)
    assert [query["prediction"]] == manager.post(f"{session}/predict", rows=[ROWS[query["row"]]])["labels"]
    assert specialist.next(manager.start_rule(desk={"show_prediction": True}))["prediction"] == "1"
    assert "blind" in manager.refused(
        422, manager.start_audit(audited_rows(50)[0]), "PATCH", desk={"show_prediction": True}
    )


def test_a_deferred_query_keeps_its_money_and_comes_back_when_there_is_no_other(manager, specialist, colleague):
    session = manager.start_search(strategy="random", max_requests=2, check=0, budget_id=manager.budget(9))
    first = specialist.next(session)
    colleague.refused(403, f"/queries/{first['id']}/defer")
    specialist.post(f"/queries/{first['id']}/defer")
    second = specialist.next(session)
    assert second["row"] != first["row"]
    specialist.answer(second, values={"cost": 1})
    assert (colleague.next(session), manager.money(1)) == (None, (1, 1))
    assert specialist.next(session) == first | {"deferred": True}


@on_sqlite
def test_nobody_sets_aside_the_whole_budget(manager, specialist):
    session = manager.start_search(strategy="random")
    for _ in range(casework.MOST_DEFERRED):
        specialist.post(f"/queries/{specialist.next(session)['id']}/defer")
    assert "aside already" in specialist.refused(409, f"/queries/{specialist.next(session)['id']}/defer")


def test_undoing_a_slip_also_drops_the_query_that_it_led_to(manager, specialist, colleague):
    session = manager.start_rule(budget_id=manager.budget(9))
    slip = specialist.answer(specialist.next(session), label="1")
    assert specialist.next(session)["values"] == {"type": "X"}
    for method in "GET", "POST":
        assert (
            colleague.http.request(method, f"/answers/{slip['id']}/correction", data={"label": "0"}).status_code == 403
        )
    assert "has stopped" in specialist.http.post(f"/answers/{slip['id']}/correction", data={"label": "0"}).text
    assert manager.money(1) == (3, 0)


def test_working_time_is_kept_apart_from_the_queue_and_cannot_pass_the_time_held(manager, specialist, clock):
    session, found = manager.start_search(), []
    for claimed in 12.5, 999, None:
        manager.get(session)
        clock.advance(seconds=100)
        query = specialist.next(session)
        clock.advance(seconds=30)
        answer = specialist.answer(query, values={"cost": 1}, working_seconds=claimed, note=" odd smell\n")
        found.append([answer[name] for name in ("queue_seconds", "working_seconds", "delay_seconds", "note")])
    assert found == [[100, working, 130, "odd smell"] for working in (12.5, 30, None)]
    assert "note" in specialist.refused(422, f"/queries/{query['id']}/answer", values={"cost": 1}, note="a\0b")


def test_a_specialist_gets_only_the_media_of_their_own_querys_shown_columns(manager, specialist, colleague):
    rows = [{"x": x, "photo": "C:\\photos\\Wren.png", "secret": "wren.png"} for x in range(9)]
    session = manager.start_search(pool_id=manager.pool(rows), hidden_columns=["secret"])
    assert upload(manager, ("wren.png", b"old")).json() == upload(manager, ("WREN.png", png())).json() == {"files": 1}
    path = f"/queries/{specialist.next(session)['id']}/media?column="
    whole = specialist.http.get(f"{path}photo")
    assert (whole.content, whole.headers["content-type"]) == (png(), "image/png")
    part = specialist.http.get(f"{path}photo", headers={"Range": "bytes=1-3"})
    assert (part.status_code, part.content, part.headers["content-range"]) == (206, b"PNG", f"bytes 1-3/{len(png())}")
    refused = [
        specialist.http.get(f"{path}secret"),
        specialist.http.get(f"{path}x"),
        colleague.http.get(f"{path}photo"),
    ]
    assert [response.status_code for response in refused] == [404] * 3


@on_sqlite
def test_an_upload_with_one_bad_file_stores_none(manager, monkeypatch):
    manager.pool([{"photo": "a.png"}])
    monkeypatch.setattr(media, "MOST_FILE_BYTES", 9)
    for bad, cause in [
        (("b.svg", b"<svg/>"), "not an image"),
        (("A.png", b"1"), "Two of"),
        (("b.png", bytes(10)), "larger"),
    ]:
        assert cause in upload(manager, ("a.png", b"1"), bad).json()["detail"]
    assert manager.http.get("/pools/1/media?name=a.png").status_code == 404


@on_sqlite
def test_only_addresses_on_an_allowed_host_are_loaded(manager, backend):
    backend.media_origins = ["https://img.example.org"]
    case = {
        "allowed": "https://img.example.org/a.JPG?signature=1",
        "sound": "https://img.example.org/a.mp3",
        "page": "https://img.example.org/a.html",
        "other": "https://img.example.org.evil.example/a.png",
        "user": "https://img.example.org@evil.example/a.png",
        "broken": "https://[/a.png",
    }
    found = media.find_media(backend, 1, case)
    assert {column: medium.kind for column, medium in found.items()} == {"allowed": "image", "sound": "audio"}
