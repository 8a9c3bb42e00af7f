"""The OpenAPI description: FastAPI's, with the errors that Askwise really sends, its examples and its webhooks."""

from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

from fastapi.openapi.utils import get_openapi
from pydantic.json_schema import models_json_schema
from starlette.routing import BaseRoute

from app.api.examples import EXAMPLES
from app.api.pools import PoolFile
from app.api.problems import MEDIA_TYPE, Problem
from app.services.events import News
from app.services.importing import RowsSpec

INTRODUCTION = """Submit a pool, start a session on it, and answer its queries until it stops.

Errors are RFC 9457 problem documents whose `detail` names the cause. Unknown fields and parameters are refused.
Lists are `{items, next}`: send `next` as `after` for the page that follows."""
ERRORS = {
    "400": "The body cannot be parsed",
    "401": "The token is missing or not valid",
    "403": "The caller's role does not allow it",
    "404": "It does not exist, or is not the caller's",
    "409": "Its present state does not allow it",
    "413": "It is past a limit of size",
    "422": "A field or a file is not valid",
    "503": "The database is away, full or too busy",
}
FIRST_TAGS = ("pools", "families", "budgets", "sessions", "queries", "answers")  # in the order of use
SCHEMAS = "#/components/schemas/"


def describe_api(routes: Sequence[BaseRoute]) -> dict[str, Any]:
    document = get_openapi(title="Askwise", version=version("askwise"), description=INTRODUCTION, routes=routes)
    components, undeclared = document["components"], (RowsSpec, PoolFile, Problem, News)
    more = models_json_schema([(model, "validation") for model in undeclared], ref_template=f"{SCHEMAS}{{model}}")[1]
    components["schemas"] = more["$defs"] | components["schemas"]
    del components["schemas"]["HTTPValidationError"], components["schemas"]["ValidationError"]
    problem = {MEDIA_TYPE: {"schema": {"$ref": f"{SCHEMAS}Problem"}}}
    components["responses"] = {
        f"Error{code}": {"description": text, "content": problem} for code, text in ERRORS.items()
    }
    for operation in (operation for path in document["paths"].values() for operation in path.values()):
        name, body = operation["operationId"], operation.get("requestBody")
        operation["summary"] = name.replace("_", " ").capitalize()
        for code in ERRORS.keys() - (() if body else ("400",)):
            operation["responses"][code] = {"$ref": f"#/components/responses/Error{code}"}
        if examples := EXAMPLES.get(name):
            body["content"]["application/json"]["examples"] = {title: {"value": one} for title, one in examples.items()}
    delivery = {
        "summary": "An event",
        "description": "Signed as in Standard Webhooks: `webhook-id`, `webhook-timestamp`, `webhook-signature`.",
        "requestBody": {"content": {"application/json": {"schema": {"$ref": f"{SCHEMAS}News"}}}},
        "responses": {"2XX": {"description": "Any other reply has it sent again later"}},
    }
    return document | {"tags": [{"name": name} for name in FIRST_TAGS], "webhooks": {"event": {"post": delivery}}}
