from typing import Annotated

from fastapi import Form, Query, UploadFile
from pydantic import Field

from app.api.routing import Caller, CallKey, Served, token_router
from app.services import families
from app.services.fields import Id
from app.services.idempotency import once
from app.services.paging import Page
from app.tables.sheet import MOST_BYTES

router = token_router("families")


class FamilyFile(families.FileSpec):
    file: Annotated[UploadFile, Field(exclude=True)]


@router.post("/families", status_code=201, max_body_size=MOST_BYTES)
def create_family(backend: Served, actor: Caller, spec: families.FamilySpec, key: CallKey = None) -> families.Family:
    """What might be true: a table of rules, columns of candidates' predictions, or a rule learned from features."""
    return once(backend, actor, key, families.create_family, families.get_family, spec)


@router.post("/families/upload", status_code=201, max_body_size=MOST_BYTES)
def upload_family(
    backend: Served,
    actor: Caller,
    form: Annotated[FamilyFile, Form(media_type="multipart/form-data")],
    key: CallKey = None,
) -> families.Family:
    """A table of rules from a file, with the columns `rule` and `prior`, and one for each type."""
    return once(backend, actor, key, families.import_family, families.get_family, form, form.file.file)


@router.get("/families")
def list_families(
    backend: Served, actor: Caller, paging: Annotated[families.FamilyFilter, Query()]
) -> Page[families.Family]:
    """Without their rules."""
    return families.list_families(backend, actor, paging)


@router.get("/families/{family_id}")
def get_family(backend: Served, actor: Caller, family_id: Id) -> families.Family:
    """`size` counts its rules or candidates."""
    return families.get_family(backend, actor, family_id)
