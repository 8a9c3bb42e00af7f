"""The OpenAPI description is whole and true: its examples work, and no drawn call breaks it or the server."""

import os
import re
from ipaddress import ip_address

import pytest
import requests
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from app.api.description import describe_api
from app.api.examples import EXAMPLES
from app.server.application import API

DRAWS = int(os.environ.get("ASKWISE_FUZZ_EXAMPLES", "3"))
CHECKS = [not_a_server_error, status_code_conformance, content_type_conformance, response_schema_conformance]
SESSIONS = {"add_label": 2, "get_review": 2, "send_arrival": 4, "list_arrivals": 4, "export_draws": 5}
SESSIONS |= dict.fromkeys(("fill_worksheet", "export_worksheet", "upload_results", "export_ranking"), 3)

DOCUMENT = describe_api([route for module in API for route in module.router.routes])
OPERATIONS = {
    operation["operationId"]: (method.upper(), path, operation)
    for path, methods in DOCUMENT["paths"].items()
    for method, operation in methods.items()
}


@pytest.fixture
def example_replies(admin, monkeypatch):
    # No drawn address is looked up, and nothing here delivers.
    monkeypatch.setattr("app.services.webhooks.find_addresses", lambda *_: [ip_address("127.0.0.1")])
    replies = {}
    for name, examples in EXAMPLES.items():
        method, path, _ = OPERATIONS[name]
        path = re.sub(r"\{\w+\}", "1", path.replace("{session_id}", str(SESSIONS.get(name, 1))))
        replies |= {(name, title): admin.http.request(method, path, json=body) for title, body in examples.items()}
    return replies


def test_every_call_is_described_and_every_json_body_has_an_example(stranger):
    assert stranger.get("/openapi.json").json() == DOCUMENT
    assert len(OPERATIONS) == sum(len(module.router.routes) for module in API)
    for name, (_, _, operation) in OPERATIONS.items():
        assert operation["description"], name
        assert ("application/json" in operation.get("requestBody", {}).get("content", ())) == (name in EXAMPLES), name


def test_the_examples_work(example_replies):
    refused = {name: reply.json()["detail"] for (name, _), reply in example_replies.items() if not reply.is_success}
    assert refused.keys() == {"embed_column"}, refused
    assert "ASKWISE_EMBEDDING_MODEL" in refused["embed_column"]


@pytest.mark.filterwarnings("ignore::hypothesis.errors.HypothesisWarning")
@pytest.mark.parametrize("database_url", ["sqlite", "postgresql"][: 1 + (DRAWS > 10)], indirect=True)
def test_drawn_calls_get_the_replies_that_are_described(admin, example_replies):
    schema = schemathesis.openapi.from_dict(DOCUMENT)
    schema.validate()

    def check(case, reply):
        case.validate_response(reply, checks=CHECKS)

    for (name, _), reply in example_replies.items():
        check(schema.find_operation_by_id(name).Case(path_parameters=own_ids(name)), reply)
    # Calls that end or delete things come last, so that the others find something to work on.
    for name in sorted(OPERATIONS, key=lambda name: (name.startswith("delete"), "_session" in name)):
        operation = schema.find_operation_by_id(name)
        cases = st.one_of([operation.as_strategy(generation_mode=mode) for mode in GenerationMode])

        @settings(max_examples=DRAWS, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
        @given(cases, st.integers(0, 3))
        def call(case, chance):
            if chance < 3:
                case.path_parameters = own_ids(case.operation.definition.raw["operationId"])
            check(case, send(admin.http, case))

        call()


def own_ids(name):
    ids = dict.fromkeys(re.findall(r"\{(\w+)\}", OPERATIONS[name][1]), 1)
    return ids | ({"session_id": SESSIONS.get(name, 1)} if "session_id" in ids else {})


def send(http, case):
    call = requests.Request(**case.as_transport_kwargs(base_url="http://testserver")).prepare()
    headers = {name: value.encode("latin-1") for name, value in call.headers.items() if name.lower() != "authorization"}
    return http.request(call.method, call.url, content=call.body, headers=headers)
