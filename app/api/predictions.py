from typing import Annotated

from fastapi import Form, Query, Response, UploadFile

from app.api.routing import SENDS_TABLE, SENDS_ZIP, Caller, CallKey, Paged, Served, Written, token_router
from app.api.sessions import MOST_BODY_BYTES
from app.downloads import rule_download, table_download
from app.services import frozen, predictions
from app.services.access import Actor
from app.services.fields import Id
from app.services.idempotency import once
from app.services.paging import Page
from app.services.predictions import FileSpec, FurtherCases, PoolOptions, Predictions
from app.tables.sheet import MOST_BYTES

router = token_router("using a rule", Actor.require_submitter)


class CasesFile(FileSpec):
    file: UploadFile


@router.post("/sessions/{session_id}/predict", max_body_size=MOST_BODY_BYTES)
def predict(backend: Served, actor: Caller, session_id: Id, cases: FurtherCases) -> Predictions:
    """Labels further cases by the rule as it stands. The probabilities are the model's own view."""
    return predictions.predict(backend, predictions.get_current_rule(backend, actor, session_id), cases)


@router.post("/sessions/{session_id}/predictions", max_body_size=MOST_BYTES, **SENDS_TABLE)
def predict_file(
    backend: Served,
    actor: Caller,
    session_id: Id,
    upload: Annotated[CasesFile, Form(media_type="multipart/form-data")],
    output: Written,
) -> Response:
    """As `predict`, for a file. Its cells follow the predictions."""
    rule = predictions.get_current_rule(backend, actor, session_id)
    return table_download(
        "predictions", predictions.predict_file(backend, rule, upload.file.file.read(), upload), output
    )


@router.get("/sessions/{session_id}/predictions", **SENDS_TABLE)
def predict_pool(backend: Served, actor: Caller, session_id: Id, options: Annotated[PoolOptions, Query()]) -> Response:
    """A whole pool, with each row's final label, and its bought, observed and predicted labels in separate columns."""
    return table_download(
        f"predictions-{session_id}", predictions.predict_pool(backend, actor, session_id, options), options
    )


@router.post("/sessions/{session_id}/rules", status_code=201)
def freeze_rule(
    backend: Served, actor: Caller, session_id: Id, spec: frozen.FreezeSpec, key: CallKey = None
) -> frozen.FrozenRule:
    """Keeps the rule as it stands, under a name."""
    return once(backend, actor, key, frozen.freeze, frozen.get_frozen, session_id, spec)


@router.get("/sessions/{session_id}/rules")
def list_frozen_rules(backend: Served, actor: Caller, session_id: Id, paging: Paged) -> Page[frozen.FrozenRule]:
    """The versions that were frozen in this session."""
    return frozen.list_frozen(backend, actor, session_id, paging)


@router.get("/rules/{rule_id}")
def get_frozen_rule(backend: Served, actor: Caller, rule_id: Id) -> frozen.FrozenRule:
    """Its `expected_loss` is the model's own view, and no measured accuracy."""
    return frozen.get_frozen(backend, actor, rule_id)


@router.get("/rules/{rule_id}/file", **SENDS_ZIP)
def export_rule(backend: Served, actor: Caller, rule_id: Id) -> Response:
    """The file that `askwise predict` runs."""
    return rule_download(rule_id, frozen.export(backend, actor, rule_id))


@router.post("/rules/{rule_id}/predict", max_body_size=MOST_BODY_BYTES)
def predict_frozen(backend: Served, actor: Caller, rule_id: Id, cases: FurtherCases) -> Predictions:
    """Labels further cases by a frozen rule."""
    return predictions.predict(backend, frozen.get_rule(backend, actor, rule_id), cases)


@router.post("/rules/{rule_id}/predictions", max_body_size=MOST_BYTES, **SENDS_TABLE)
def predict_file_frozen(
    backend: Served,
    actor: Caller,
    rule_id: Id,
    upload: Annotated[CasesFile, Form(media_type="multipart/form-data")],
    output: Written,
) -> Response:
    """Labels a file by a frozen rule."""
    rule = frozen.get_rule(backend, actor, rule_id)
    return table_download(
        "predictions", predictions.predict_file(backend, rule, upload.file.file.read(), upload), output
    )
