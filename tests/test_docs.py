import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from app.services.demo_tables import judged_tickets
from tests.support.api import as_csv
from tests.support.programs import ServerThread

ROOT = Path(__file__).parent.parent
SHELL = ["bash", "-eo", "pipefail", "-c"]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def find_examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    with ServerThread(tmp_path_factory.mktemp("served")) as server, server.client("lab", "manager") as http:
        settings = {"ASKWISE_PUBLIC_URL": server.url, "ASKWISE_TOKEN": http.headers["Authorization"].split()[1]}
        yield (
            os.environ
            | settings
            | {"no_proxy": "127.0.0.1", "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
        )


@pytest.mark.parametrize(
    ("page", "language", "shown"),
    [
        ("api.md", "python", "after 30 measurements. The best measured is row"),
        ("api.md", "sh", '{"code":"007","width":1.5}'),
        ("tutorial-search.md", "sh", r"Best measured: row \d+\n  threads: 12\n"),
    ],
)
def test_the_examples_run(page, language, shown, environment, tmp_path):
    command, program = [sys.executable, "-c"] if language == "python" else SHELL, "".join(find_examples(page, language))
    assert re.search(shown, subprocess.check_output([*command, program], env=environment, cwd=tmp_path, text=True))


@pytest.mark.parametrize(
    ("page", "shown"),
    [
        ("tutorial-rule.md", r"not worth cost\)\n\d+ answers, costing \d+ minutes(?s:.*)Measured accuracy: 100.0%"),
        ("tutorial-models.md", r"Best candidate: (long prompt|small model)\n"),
        ("tutorial-audit.md", r"At least 60%: met"),
    ],
)
def test_the_tutorials_run_with_a_stand_in_for_the_specialists(page, shown, environment, tmp_path):
    rows, topics = judged_tickets(300)
    (tmp_path / "tickets.csv").write_bytes(as_csv(rows))
    (tmp_path / "topics.txt").write_text("\n".join(topics))
    (tmp_path / "say.sh").write_text("""sed -n "$(($(grep -o '"row": *[0-9]*' | tr -dc 0-9) + 1))p" topics.txt""")
    program = 'askwise answer "$session" -- sh say.sh\n'.join(find_examples(page, "sh"))
    assert re.search(shown, subprocess.check_output([*SHELL, program], env=environment, cwd=tmp_path, text=True))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings_that_exist(page):
    for path, anchor in re.findall(r"\]\(([^):#]*)(?:#([^)]*))?\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
