"""Using a rule: on rows, files and pools, as it stands, frozen and exported."""

import csv
import io
import subprocess

import pytest
from pytest import approx

from app.portable.files import read_rule
from tests.support.api import as_csv
from tests.support.fitted import plants
from tests.support.programs import ASKWISE

(PLANTS, LABELS), FURTHER = plants(120), plants(20, seed=1)[0]


@pytest.fixture
def session(manager):
    session = manager.start_fitted(PLANTS, ["keep", "cut"])
    manager.play_labels(session, LABELS, 15)
    return session


def as_rows(content):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"), newline="")))


def upload(manager, path, content, **form):
    return manager.send("POST", f"{path}/predictions", files={"file": ("cases.csv", content)}, data=form)


def test_cells_are_read_as_the_pools_were_however_they_are_sent(manager, session):
    plain = [
        {"id": "x", "height": 1061.5, "soil": "2", "age": None},
        {"id": "y", "height": 3, "soil": "peat", "age": 7},
    ]
    typed = [
        {"id": 7, "height": "1061,5", "soil": 2, "age": "?"},
        {"id": "", "height": " 3", "soil": "loam", "age": "07"},
    ]
    found = manager.post(f"{session}/predict", rows=plain)
    assert found == manager.post(f"{session}/predict", rows=typed)
    assert found["labels"] == [max(chances, key=chances.get) for chances in found["probabilities"]] == ["keep", "cut"]
    assert [sum(chances.values()) for chances in found["probabilities"]] == approx([1, 1])
    saved = "AGE;Soil;note;height;id\r\nn/a;2;=1+1;1.061,5;x\r\n7;peat;é;3;y\r\n".encode("cp1252")
    rows = as_rows(upload(manager, session, saved).content)
    assert [float(row["askwise_chance keep"]) for row in rows] == approx(
        [p["keep"] for p in found["probabilities"]], abs=1e-4
    )
    assert [(row["askwise_predicted"], row["note"]) for row in rows] == [("keep", "'=1+1"), ("cut", "é")]
    assert manager.post(f"{session}/predict", rows=[])["labels"] == []
    assert manager.post(f"{session}/predict", rows=plain, probabilities=False)["probabilities"] is None


def test_a_level_is_known_in_other_letter_case_and_a_total_is_not_taken_for_a_case(manager, session):
    found = manager.post(f"{session}/predict", rows=[FURTHER[0] | {"soil": soil} for soil in ("sand", "Sand.", "silt")])
    assert found["probabilities"][0] == found["probabilities"][1] != found["probabilities"][2]
    assert "is a total" in upload(manager, session, b"soil,age,height\nclay,1,2\nsand,3,4\nTotal,4,6\n").text


def test_cases_that_cannot_be_read_are_refused_with_the_place(manager, session):
    tall = [FURTHER[0], FURTHER[1] | {"height": "tall"}]
    assert '"height" must hold numbers, but row 1 has "tall"' in manager.refused(422, f"{session}/predict", rows=tall)
    assert 'but line 3 has \\"tall\\"' in upload(manager, session, as_csv(tall)).text
    assert 'no column "age" and "soil"' in manager.refused(422, f"{session}/predict", rows=[{"height": 1}])


def test_the_pool_comes_back_with_bought_observed_and_predicted_labels_apart(manager, session):
    bought = {answer["row"]: answer["label"] for answer in manager.items(f"{session}/answers")}
    seen = min(set(range(120)) - set(bought))
    manager.post(f"{session}/observations", row=seen, label=LABELS[seen])
    rows = manager.table(f"{session}/predictions")
    assert [row["askwise_bought"] for row in rows] == [bought.get(row, "") for row in range(120)]
    assert [row["id"] for row in rows if row["askwise_observed"]] == [f"P-{seen}"]
    assert [row["askwise_predicted"] for row in rows] == manager.post(f"{session}/predict", rows=PLANTS)["labels"]
    other = manager.table(f"{session}/predictions", pool_id=manager.pool(FURTHER), probabilities=False)
    assert list(other[0]) == ["askwise_row", "askwise_label", "askwise_source", "askwise_predicted", *FURTHER[0]]


def test_a_frozen_rule_stays_as_it_was_and_runs_without_the_server(manager, session, tmp_path):
    before = manager.post(f"{session}/predict", rows=FURTHER)
    frozen = manager.post(f"{session}/rules", name="first")
    assert (frozen["revision"], frozen["expected_loss"]) == (15, manager.get(session)["expected_loss"])
    assert "already has a version" in manager.refused(409, f"{session}/rules", name="first")
    manager.play_labels(session, LABELS, 5)
    rule = f"/rules/{frozen['id']}"
    assert manager.post(f"{rule}/predict", rows=FURTHER) == before != manager.post(f"{session}/predict", rows=FURTHER)
    assert manager.items(f"{session}/rules") == [manager.get(rule)] == [frozen]

    (tmp_path / "rule.npz").write_bytes(manager.send("GET", f"{rule}/file").content)
    run = {"input": as_csv(FURTHER), "cwd": tmp_path, "env": {"ASKWISE_DATABASE_URL": "none"}}
    printed = subprocess.check_output([ASKWISE, "predict", "rule.npz", "-"], **run)
    assert printed == upload(manager, rule, as_csv(FURTHER)).content
    assert [row["askwise_predicted"] for row in as_rows(printed)] == before["labels"]


def test_the_rule_of_a_table_family_is_used_in_the_same_ways(manager):
    session = manager.start_rule()
    manager.answer(manager.next(session), label="1")
    found = manager.post(f"{session}/predict", rows=[{"type": "X"}, {"type": "Y"}])
    assert found["probabilities"] == [approx({"0": 9 / 11, "1": 2 / 11}, abs=1e-6), {"0": 0, "1": 1}]
    file = manager.send("GET", f"/rules/{manager.post(f'{session}/rules', name='v1')['id']}/file").content
    assert read_rule(file).predict([{"type": "Y"}, {"type": "X"}]).labels == ["1", "0"]
    assert manager.table(f"{session}/predictions")[95]["askwise_bought"] == "1"
