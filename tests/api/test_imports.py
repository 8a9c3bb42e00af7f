import gzip
import threading

import pytest

from app.services import importing
from app.services.importing import import_some
from app.services.upkeep import sweep
from app.store.schema import upload_parts
from tests.support.api import GRID, as_csv
from tests.support.files import as_xlsx, as_zip


@pytest.fixture
def large(monkeypatch):
    monkeypatch.setattr(importing, "LARGE_BYTES", 10)
    monkeypatch.setattr("app.services.uploads.PART_BYTES", 400)
    monkeypatch.setattr("app.tables.delimited.CHARACTERS_AT_ONCE", 300)


def kept_parts(backend):
    with backend.database.read() as connection:
        return len(connection.execute(upload_parts.select()).all())


def test_a_large_file_is_a_job_and_its_pool_is_unusable_until_it_is_whole(manager, backend, large, monkeypatch):
    response = manager.send("POST", "/pools", files={"file": ("grid.csv", as_csv(GRID))})
    assert (response.status_code, response.json()["status"], response.json()["size"]) == (202, "importing", 0)
    assert "still being imported" in manager.refused(409, "/sessions", **manager.search_settings(pool_id=1))
    seen, read = [], importing.read_file

    def watched(content, spec, report):
        return read(content, spec, lambda share: (report(share), seen.append(manager.get("/pools/1")["progress"])))

    monkeypatch.setattr(importing, "read_file", watched)
    assert [import_some(backend), import_some(backend)] == [True, False]
    assert 0 < seen[0] < seen[-1] < 1 == manager.get("/pools/1")["progress"]
    assert (manager.cells(1), kept_parts(backend)) == (GRID, 0)


def test_a_job_that_fails_names_the_line_and_stores_no_row(manager, backend, large, clock):
    manager.upload(as_csv(GRID) + b"1,2,r,4\n")
    import_some(backend)
    [pool] = manager.get("/pools", status="failed")["items"]
    assert (pool["size"], pool["error"][:20]) == (0, "Line 146 has 4 cells")
    assert "failed to import" in manager.refused(409, "/pools/1/cases", "GET")
    for hours, is_kept in (23, True), (2, False):
        clock.advance(hours=hours)
        sweep(backend)
        assert bool(kept_parts(backend)) == is_kept
    assert "Mend the file" in manager.http.get("/pools/1").text


@pytest.mark.parametrize(("deaths", "status"), [(2, "ready"), (3, "failed")])
def test_a_dead_process_has_its_job_taken_over_but_not_for_ever(manager, backend, large, clock, deaths, status):
    manager.upload(as_csv(GRID))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(importing, "read_file", lambda *_: 1 / 0)
        for _ in range(deaths):
            with pytest.raises(ZeroDivisionError):
                import_some(backend)
            assert not import_some(backend)
            clock.advance(minutes=2)
    import_some(backend)
    assert manager.get("/pools/1")["status"] == status


def test_a_shutdown_leaves_the_job_free_and_deleting_its_pool_ends_it(manager, backend, large):
    manager.upload(as_csv(GRID))
    (stop := threading.Event()).set()
    assert all(import_some(backend, stop) for _ in range(5))
    assert manager.get("/pools/1")["status"] == "importing"
    manager.call("DELETE", "/pools/1")
    assert (import_some(backend), kept_parts(backend)) == (False, 0)


def test_a_zip_brings_its_media_and_folders_tell_files_apart(manager):
    media = {"set/cats/1.png": b"cat", "set/dogs/1.png": b"dog", "set/more/Ünï.PNG": b"other"}
    table = "picture\ncats/1.png\ndogs\\1.png\nünï.png\n"
    pool = manager.upload(as_zip({"set/cases.csv": table, "set/notes.svg": b"", **media}))
    shown = [manager.http.get("/pools/1/media", params={"name": row["picture"]}).content for row in manager.cells(1)]
    assert shown == list(media.values())
    assert 'left out: "set/notes.svg"' in pool["notes"][-1]
    twice = gzip.compress(as_zip({"cases.csv": table, **media}))
    assert "zip inside a gzip" in manager.send("POST", "/pools", files={"file": ("twice", twice)}).text


def test_families_worksheets_and_further_cases_go_through_the_same_reader(manager):
    rules = [["rule", "prior", "X", "Y"], ["a", 0.125, "yes", "Yes"], ["b", 0.875, "yes", "no"]]
    book = {"file": as_xlsx(other=[["x"]], rules=rules)}
    family = manager.call("POST", "/families/upload", files=book, data={"name": "f", "sheet": "rules"})
    assert family["labels"] == ["no", "yes"]
    session = manager.start_rule(family_id=family["id"])
    reply = manager.send("POST", f"{session}/predictions?format=jsonl", files={"file": b'{"type": "Y"}'})
    assert reply.json() == {
        "askwise_label": "no",
        "askwise_source": "prediction",
        "askwise_predicted": "no",
        "askwise_chance no": 0.875,
        "askwise_chance yes": 0.125,
        "type": "Y",
    }

    [query] = manager.post(f"{(search := manager.start_search())}/worksheet", count=1)["queries"]
    results = as_xlsx(results=[["askwise_query", "askwise_row", "cost"], [query["id"], query["row"], 1.125]])
    assert manager.call("POST", f"{search}/results", files={"file": results})["recorded"][0]["values"] == {
        "cost": 1.125
    }


def test_an_id_does_not_steer_a_search_and_a_date_does(manager):
    rows = [{"id": 1000 - day, "day": f"{day}.1.2024"} for day in range(1, 31)]
    session = manager.start_search(pool_id=manager.pool(rows), max_requests=12)
    manager.play_search(session, measure=lambda case: {"cost": abs(int(case["day"][-2:]) - 20)})
    ranking = manager.table(f"{session}/ranking", pool_id=manager.pool([{"day": "2024-01-02"}, {"day": "2024-01-21"}]))
    assert [line["day"] for line in ranking] == ["2024-01-21", "2024-01-02"]
