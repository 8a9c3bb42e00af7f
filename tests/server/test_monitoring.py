import json
import logging

import pytest
from prometheus_client.parser import text_string_to_metric_families
from sqlalchemy import text

from app.logs import JsonLines
from app.services import planning
from app.services.upkeep import tidy


def test_metrics_need_their_own_token_and_tell_of_work_and_money(backend, manager, stranger):
    assert stranger.get("/metrics").status_code == 404
    backend.metrics_token = "a token for metrics"
    assert [http.get("/metrics").status_code for http in (stranger, manager.http)] == [401, 401]
    session = manager.start_search(budget_id=manager.budget(10))
    manager.play_search(session, 2)
    manager.next(session)
    served = stranger.get("/metrics", headers={"Authorization": "Bearer a token for metrics"}).text
    samples = (sample for family in text_string_to_metric_families(served) for sample in family.samples)
    found = {(sample.name.removeprefix("askwise_"), *sample.labels.values()): sample.value for sample in samples}
    assert (found["answers_bought_total",], found["open_queries",], found["sessions", "running"]) == (2, 1, 1)
    assert [found[f"budget_{name}", "1"] for name in ("limit", "spent", "reserved")] == [10, 2, 1]
    assert found["request_seconds_count", "POST", "/api/v1/queries/{query_id}/answer", "200"] >= 2


def test_a_server_is_not_ready_once_a_newer_one_has_migrated(backend, stranger):
    assert stranger.get("/readyz").status_code == 200
    with backend.database.write() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '9' || version_num"))
    reply = stranger.get("/readyz")
    with backend.database.write() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = substr(version_num, 2)"))
    assert (reply.status_code, "newer Askwise" in reply.text) == (503, True)


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_the_log_tells_of_requests_and_faults_without_secrets_or_cases(backend, manager, caplog, monkeypatch):
    caplog.set_level(logging.INFO, "app")
    session = manager.start_rule()
    manager.answer(manager.next(session), label="1", note="confidential")
    for path in "/link/confidential", "/confidential", "/sessions/confidential", "/pools/1/media?name=confidential":
        manager.http.get(path)
    monkeypatch.setattr(planning, "decide", lambda *_: {}["confidential"])
    tidy(backend)
    log = [JsonLines().format(record) for record in caplog.records if record.name.startswith("app")]
    assert "confidential" not in str(log)
    *_, answered, link, _, _, _, fault = map(json.loads, log)
    assert {"route": "/api/v1/queries/{query_id}/answer", "query_id": 1, "by": 1}.items() <= answered.items()
    assert (link["route"], link["status"], fault["error"]["type"]) == ("/link/{secret}", 401, "KeyError")
    assert any(place.endswith("catch_up") for place in fault["error"]["stack"])
