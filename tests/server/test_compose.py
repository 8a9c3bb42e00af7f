"""No container runs here. The file is checked against its schema, and its commands are run as they stand."""

import json
import os
import re
import subprocess
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest
import yaml
from check_jsonschema import main as check_schema
from click.testing import CliRunner
from fastapi.responses import PlainTextResponse
from fastapi.testclient import TestClient
from uvicorn.middleware.proxy_headers import ProxyHeadersMiddleware

from app.services.importing import LARGE_BYTES
from tests.support.api import Api
from tests.support.programs import ASKWISE, Server, create_database, kill_group, wait_until

ROOT = Path(__file__).parents[2]
COMPOSE = yaml.safe_load((ROOT / "docker-compose.yml").read_text())
SERVICES = COMPOSE["services"]
TOKEN = "a token for metrics"


def test_the_file_is_valid_and_has_no_default_password_and_no_root():
    done = CliRunner().invoke(check_schema, ["--builtin-schema", "compose-spec", str(ROOT / "docker-compose.yml")])
    assert done.exit_code == 0, done.output
    for service in SERVICES.values():
        (password,) = (value for name, value in service["environment"].items() if "PASSWORD" in name)
        assert password.startswith("${POSTGRES_PASSWORD:?")
    recipe = (ROOT / "Dockerfile").read_text()
    assert re.findall(r"(?m)^USER (.*)", recipe) == ["10001"]
    assert f"FROM python:{(ROOT / '.python-version').read_text().strip()}-" in recipe


@pytest.mark.parametrize(("is_gateway", "expected"), [(True, "203.0.113.9"), (False, "172.29.87.5")])
def test_a_caller_cannot_choose_its_address_behind_an_appending_proxy(is_gateway, expected):
    (network,) = COMPOSE["networks"]["default"]["ipam"]["config"]
    trusted_hosts = re.fullmatch(r"\$\{\w+:-(.*)\}", SERVICES["web"]["environment"]["FORWARDED_ALLOW_IPS"])[1]

    async def echo_address(scope, receive, send):
        await PlainTextResponse(scope["client"][0])(scope, receive, send)

    peer = network["gateway"] if is_gateway else "172.29.87.5"
    client = TestClient(ProxyHeadersMiddleware(echo_address, trusted_hosts), client=(peer, 1))
    assert client.get("/", headers={"X-Forwarded-For": "198.51.100.1, 203.0.113.9"}).text == expected


def test_its_services_start_together_share_the_work_and_stop_cleanly(postgresql, tmp_path):
    server = Server(tmp_path, database_url=create_database(postgresql))
    path = f"{Path(ASKWISE).parent}:{postgresql.programs}:{os.environ['PATH']}"
    here = {"0.0.0.0": "127.0.0.1", "8000": str(server.port), "5432": str(postgresql.port)}
    environment = SERVICES["web"]["environment"] | server.context["env"]
    environment |= {"PATH": path, "ASKWISE_METRICS_TOKEN": TOKEN, "no_proxy": "*"}

    def start(words, **options):
        words = [re.sub("|".join(here), lambda found: here[found[0]], word) for word in words]
        return subprocess.Popen(words, cwd=tmp_path, env=environment, process_group=0, **options)

    def is_healthy(name):
        kind, *words = SERVICES[name]["healthcheck"]["test"]
        return start(["sh", "-c"] * (kind == "CMD-SHELL") + words, stderr=subprocess.DEVNULL).wait() == 0

    assert list(map(is_healthy, SERVICES)) == [True, False, False]
    with ExitStack() as stack, server.output.open("w") as log:
        running = [start(SERVICES[name]["command"], stdout=log, stderr=log) for name in ("web", "worker")]
        for process in running:
            stack.callback(kill_group, process)
        wait_until(lambda: server.output.read_text().count("startup complete") == 2)
        wait_until(lambda: all(map(is_healthy, SERVICES)))
        api = Api(stack.enter_context(server.client("manager", "manager")))
        api.http.headers["Connection"] = "close"  # so that both processes get calls
        assert len(api.play_search(api.start_search(strategy="random", max_requests=10))) == 10
        api.imported(b"x,text\n" + (b"1," + b"confidential" * 100 + b"\n") * (LARGE_BYTES // 1200))
        metrics = httpx.get(f"{server.url}/metrics", headers={"Authorization": f"Bearer {TOKEN}"}, trust_env=False)
        assert 'count{method="POST",route="/api/v1/queries/{query_id}/answer",status="200"} 10.0' in metrics.text
        for process in running:
            process.terminate()
        assert [process.wait(60) for process in running] == [0, 0]
    assert {json.loads(line)["level"] for line in server.output.read_text().splitlines()} == {"info"}
    assert not re.search(f"confidential|{TOKEN}|{api.http.headers['authorization'][7:]}", server.output.read_text())
