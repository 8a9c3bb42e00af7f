"""Using a session's rule: predictions, and frozen versions."""

from fastapi import Response

from app.downloads import rule_download, table_download
from app.services import frozen, predictions
from app.services.fields import Id, parse
from app.tables.sheet import MOST_BYTES
from app.tables.writing import Format, Output
from app.web.routing import Sent, Visiting, signed_in_router

router = signed_in_router()


@router.get("/sessions/{session_id}/predictions.{format}")
def download_pool(visit: Visiting, format: Format, session_id: Id) -> Response:
    table = predictions.predict_pool(visit.backend, visit.actor, session_id, predictions.PoolOptions())
    return table_download(f"predictions-{session_id}", table, Output(format=format))


@router.post("/sessions/{session_id}/predictions.{format}", max_body_size=MOST_BYTES)
def predict_file(visit: Visiting, format: Format, session_id: Id, form: Sent) -> Response:
    backend, actor = visit.backend, visit.actor
    if version := form.text("rule_id"):
        rule = frozen.get_rule(backend, actor, parse(Id, version))
    else:
        rule = predictions.get_current_rule(backend, actor, session_id)
    options = parse(predictions.FileSpec, form.file_options())
    return table_download(
        "predictions",
        predictions.predict_file(backend, rule, form.required_file("file").file.read(), options),
        Output(format=format),
    )


@router.post("/sessions/{session_id}/rules")
def freeze(visit: Visiting, session_id: Id, form: Sent) -> Response:
    spec = parse(frozen.FreezeSpec, {"name": form.text("name")})
    visit.create_once(form, lambda actor: frozen.freeze(visit.backend, actor, session_id, spec).id, int)
    return visit.redirect(f"/sessions/{session_id}")


@router.get("/rules/{rule_id}/file")
def export(visit: Visiting, rule_id: Id) -> Response:
    return rule_download(rule_id, frozen.export(visit.backend, visit.actor, rule_id))
