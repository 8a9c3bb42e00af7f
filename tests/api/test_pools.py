import pytest


def test_an_upload_keeps_its_cells(manager):
    content = "code;Price-;size\n007;1,5;1\n7;;2\n".encode("utf-16")
    form = {"header_style": "plain", "columns": '{"size": {"kind": "category"}}'}
    pool = manager.call("POST", "/pools", files={"file": ("parts.csv", content)}, data=form)
    assert (pool["name"], pool["status"], pool["size"]) == ("parts.csv", "ready", 2)
    assert manager.get(f"/pools/{pool['id']}") == pool
    assert manager.items(f"/pools/{pool['id']}/cases") == [
        {"row": 0, "values": {"code": "007", "Price-": 1.5, "size": "1"}},
        {"row": 1, "values": {"code": "7", "Price-": None, "size": "2"}},
    ]


def test_a_unit_goes_with_its_numbers_to_the_specialist(manager):
    rules = [{"name": label, "labels": {"5%": label}} for label in "01"]
    pool, family = manager.pool([{"type": "5%"}] * 9), manager.family(rules)
    query = manager.next(manager.start_rule(pool_id=pool, family_id=family, price={}))
    assert (query["values"], query["units"]) == ({"type": 5}, {"type": "%"})


@pytest.mark.parametrize("newest_first", [False, True])
def test_lists_are_paged_with_nothing_missed_or_repeated(manager, newest_first):
    ids = [manager.pool([{"a": row} for row in range(4)]) for _ in range(5)]
    for path, key, wanted in ("/pools", "id", ids), (f"/pools/{ids[0]}/cases", "row", [0, 1, 2, 3]):
        pages = [manager.get(path, limit=2, newest_first=newest_first)]
        while pages[-1]["next"] is not None:
            pages.append(manager.get(path, limit=2, newest_first=newest_first, after=pages[-1]["next"]))
        assert [item[key] for page in pages for item in page["items"]] == sorted(wanted, reverse=newest_first)
        assert pages[-1]["items"]
