import csv
import io
import json
import os
import signal
import subprocess

import pytest
from typer.testing import CliRunner

from app.cli import rehearsal_output
from app.cli.main import cli
from app.services.demo_tables import WORKED_RULES
from tests.support.api import as_csv
from tests.support.programs import ASKWISE
from tests.support.rehearsals import KNOWN_GRID, ROWS, work

MARKED = [{"Across": row["x"], "Down": row["y"], "Cost-": row["cost"]} for row in KNOWN_GRID]


@pytest.fixture
def rehearse(tmp_path, monkeypatch):
    """In this process, to spare each case the start of its own."""

    def follow(backend, actor, rehearsal, processes, win):
        work(backend)
        return rehearsal_output.get_rehearsal(backend, actor, rehearsal.id, win)

    def run(rows, options):
        (tmp_path / "table.csv").write_bytes(as_csv(rows))
        return CliRunner().invoke(cli, f"rehearse table.csv --runs 2 {options}", catch_exceptions=False)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(rehearsal_output, "follow", follow)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    (tmp_path / "rules.csv").write_bytes(WORKED_RULES)
    return run


def command_in(folder, options):
    (folder / "table.csv").write_bytes(as_csv(MARKED))
    arguments = [ASKWISE, "rehearse", "table.csv", "--header-style", "ezr", *options.split()]
    return {"args": arguments, "cwd": folder, "env": os.environ | {"TMPDIR": str(folder)}, "text": True}


def test_the_same_seed_gives_the_same_bytes_on_any_number_of_cores_and_nothing_is_left_behind(tmp_path):
    options = "--runs 3 --budget 9 --format json --processes"
    one, two = (subprocess.run(**command_in(tmp_path, f"{options} {n}"), capture_output=True, check=True) for n in "12")
    assert one.stdout == two.stdout
    assert {each["strategy"] for each in json.loads(one.stdout)["result"]["standings"]} == {"bayes", "poles", "random"}
    assert "9/9" in one.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["table.csv"]


def test_the_table_ranks_strategies_and_a_sweep_names_its_cheapest_pair(rehearse):
    lines = rehearse(KNOWN_GRID, "--minimise cost --strategy poles --sweep --win -100 --runs 1").stdout.splitlines()
    assert lines[0] == "Means of 1 run with a holdout."
    assert lines[2].split()[:3] == ["Rank", "Strategy", "Win"]
    assert {line.split()[1] for line in lines[3:5]} == {"poles", "random"}
    assert lines[-1].startswith("The cheapest to reach -100 is a budget of 15 with")


@pytest.mark.parametrize(
    ("rows", "options", "figure"),
    [
        (ROWS["learned"], "--truth truth --budget 6 --error-loss 9 --hide soil", "error"),
        (ROWS["candidates"], "--truth truth --candidates --budget 6 --protocol holdout", "error"),
        (ROWS["audit"], "--truth truth --prediction predicted --confidence confidence --half-width 0.2", "held"),
        ([{"kind": "X"}, {"kind": "Y"}], "--rules rules.csv --type-column kind --price 0.1", "total"),
        (KNOWN_GRID, """--budget 6 --settings '{"goals": [{"name": "cost", "target": 9}]}'""", "win"),
    ],
)
def test_each_purpose_is_written_as_csv(rehearse, tmp_path, rows, options, figure):
    assert rehearse(rows, f"{options} --seed 7 --strategy random --format csv --output runs.csv").output == ""
    runs = list(csv.DictReader(io.StringIO((tmp_path / "runs.csv").read_text("utf-8-sig"))))
    assert [(run["strategy"], run["seed"]) for run in runs] == [("random", "7"), ("random", "8")]
    assert all(run[figure] and int(run["requests"]) for run in runs)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("", "Say what is known"),
        ("--candidates", "true labels with --truth"),
        ("--minimise price", "no column"),
        ("--minimise cost --candidates", "only one of"),
        ("--minimise cost --settings [", "one JSON object"),
        ("--minimise cost --half-width 0.1", "half_width"),
    ],
)
def test_options_that_do_not_fit_are_refused_with_the_cause(rehearse, options, cause):
    refused = rehearse(KNOWN_GRID, options)
    assert refused.exit_code == 1
    assert cause in refused.output
