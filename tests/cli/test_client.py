import json
import sys
import zipfile

import pytest
from typer.testing import CliRunner

from app.cli import answering
from app.cli.main import cli
from app.cli.programs import _read_answer
from app.services import importing
from tests.support.api import GRID, Api, as_csv
from tests.support.programs import ServerThread

READS = "import json, os, sys, time; case = json.load(sys.stdin)['values']; "


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with ServerThread(tmp_path_factory.mktemp("served")) as server:
        yield server


@pytest.fixture
def api(server, monkeypatch, tmp_path):
    with server.client("manager", "manager") as http:
        monkeypatch.setenv("ASKWISE_PUBLIC_URL", server.url)
        monkeypatch.setenv("ASKWISE_TOKEN", http.headers["Authorization"].split()[1])
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(answering.signal, "signal", lambda *_: None)
        monkeypatch.chdir(tmp_path)
        yield Api(http)


def run(*arguments, fails=False):
    result = CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False)
    assert bool(result.exit_code) == fails, result.output
    return result.output if fails else result.stdout.strip()


def answer(session, program, *options, fails=False):
    command = [sys.executable, "-S", "-c", READS + program]
    return run("answer", session.rpartition("/")[2], *options, "--", *command, fails=fails)


def test_a_whole_job_from_the_terminal(api, tmp_path, monkeypatch):
    monkeypatch.setattr(importing, "LARGE_BYTES", 10)
    (tmp_path / "grid.csv").write_bytes(b"made today\n" + as_csv(GRID))
    pool = run(
        "upload", "grid.csv", "--header-row", 2, "--missing", "b", "--columns", '{"colour": {"role": "ignored"}}'
    )
    assert [row["colour"] for row in api.cells(pool)[:3]] == ["r", "g", None]
    session = run("start", pool, "--minimise", "cost", "--max-requests", 9)
    private_names = ["ASKWISE_TOKEN", "PGPASSWORD", "PGPASSFILE", "POSTGRES_PASSWORD"]
    for name in private_names[1:]:
        monkeypatch.setenv(name, "secret")
    program = f"assert not os.environ.keys() & {private_names}; print('working'); print(case['x'] + case['y'])"
    assert "after 9 measurements" in answer(session, program, "--parallel", 3)
    assert run("show", session).startswith("grid.csv (search, resources exhausted)\n9 answers, costing 9.")
    best = api.get(f"/sessions/{session}")["result"]["best"]
    assert f"row {best['row']}\n  x: {best['case']['x']}\n" in run("show", session)
    lines = [json.loads(line) for line in run("export", session, "--format", "jsonl").splitlines()]
    assert [line["cost"] - line["x"] - line["y"] for line in lines] == [0] * 9
    assert lines[0]["answered_at"] > sorted(line["shown_at"] for line in lines)[2]
    run("export", session, "ledger", "-o", "ledger.xlsx")
    run("export", session, "all", "-o", "all.zip")
    assert [zipfile.is_zipfile(name) for name in ("ledger.xlsx", "all.zip")] == [True, True]


def test_a_refused_start_leaves_no_budget(api):
    pool, before = api.pool(GRID), api.items("/budgets")
    assert "no column" in run(
        "start", pool, "--label", "a", "--label", "b", "--prediction", "z", "--limit", 9, fails=True
    )
    assert "either" in run("start", pool, "--minimise", "cost", "--limit", 9, "--budget-id", 1, fails=True)
    assert api.items("/budgets") == before


def test_a_table_of_rules_is_shown_and_its_audit_is_started_once(api):
    api.play_rule(session := api.start_rule(), X="0", Y="1")
    assert run("show", number := session.rpartition("/")[2]).endswith("Label by type:\n  X: 0\n  Y: 1")
    assert run("audit", number) == run("audit", number) != number
    assert "does not offer" in run("audit", run("audit", number), fails=True)


@pytest.mark.parametrize(
    ("program", "cause"),
    [
        ("sys.exit('out of memory')", "status 1. out of memory"),
        ("time.sleep(60)", "more than 0.5 s"),
        ("print('maybe')", '"maybe"'),
    ],
)
def test_a_failure_is_recorded_as_one_and_a_broken_program_cannot_spend_the_budget(api, program, cause):
    session = api.start_fitted(GRID, ["a", "b"], max_requests=20)
    assert "failed 2 times in a row" in answer(session, program, "--timeout", 0.5, "--give-up", 2, fails=True)
    found = [(one["label"], one["failure"], cause in one["note"]) for one in api.items(f"{session}/answers")]
    assert found == [(None, "failed", True)] * 2


def test_a_slow_program_keeps_its_query(api):
    session = api.start_search(max_requests=1, hold_seconds=4)
    answer(session.removeprefix("/sessions/"), "time.sleep(5); print(1)")
    assert [stored["late"] for stored in api.items(f"{session}/answers")] == [False]


def test_a_program_that_cannot_start_costs_nothing(api):
    session = api.start_search(budget_id=(budget := api.budget(9)))
    assert "no-such-program" in run("answer", session.rpartition("/")[2], "--", "no-such-program", fails=True)
    assert api.money(budget) == (0, 0)


def test_a_refusal_is_a_message_and_leaves_no_file(api, tmp_path, monkeypatch):
    assert run("export", 999, "-o", "answers.csv", fails=True) == "There is no session 999.\n"
    assert list(tmp_path.iterdir()) == []
    monkeypatch.delenv("ASKWISE_TOKEN")
    assert "Set ASKWISE_TOKEN" in run("show", 1, fails=True)


@pytest.mark.parametrize(
    ("printed", "wanted", "answer"),
    [
        ("log\n007", {"labels": ["007"]}, {"label": "007"}),
        ('{\n"label": "a",\n"note": "sure"\n}', {"labels": ["a"]}, {"label": "a", "note": "sure"}),
        ('log\n{"t": 1, "m": 2, "other": 3}', {"goals": [{"name": "t"}, {"name": "m"}]}, {"values": {"t": 1, "m": 2}}),
        ('{"failure": "impossible"}', {"goals": [{"name": "t"}]}, {"failure": "impossible"}),
        ("NaN", {"goals": [{"name": "t"}]}, None),
        ('{"t": 1}', {"goals": [{"name": "t"}, {"name": "m"}]}, None),
    ],
)
def test_what_a_program_may_print(printed, wanted, answer):
    found = _read_answer(printed, wanted)
    assert found == answer if answer else found["failure"] == "failed"
