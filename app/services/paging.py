"""Lists are paged by id, so that rows added meanwhile neither repeat nor hide others."""

from collections.abc import Callable
from typing import Annotated, Any

from pydantic import BaseModel, Field
from sqlalchemy import Connection, Select

from app.services.fields import Name, Spec
from app.store.database import Record


class Paging(Spec):
    """A field that a subclass adds is a filter on the column of that name."""

    limit: Annotated[int, Field(ge=1, le=1000)] = 100
    after: Annotated[int, Field(ge=0, lt=2**63)] | None = None
    newest_first: bool = False


class Named(Paging):
    name: Name | None = None
    """Only those whose name contains this."""


RECENT = Paging(limit=1000, newest_first=True)


class Page[ViewT: BaseModel](BaseModel):
    items: list[ViewT]
    next: int | None


def fetch_page[ViewT: BaseModel](
    connection: Connection, statement: Select[*tuple[Any, ...]], view: type[ViewT], paging: Paging
) -> Page[ViewT]:
    return fetch_page_as(connection, statement, view.model_validate, paging)


def fetch_page_as[ViewT: BaseModel](
    connection: Connection, statement: Select[*tuple[Any, ...]], build: Callable[[Record], ViewT], paging: Paging
) -> Page[ViewT]:
    key = statement.selected_columns["id"]
    for name, wanted in paging.model_dump(exclude=set(Paging.model_fields), exclude_none=True).items():
        column = statement.selected_columns[name]
        statement = statement.where(column.icontains(wanted, autoescape=True) if name == "name" else column == wanted)
    if paging.after is not None:
        statement = statement.where(key < paging.after if paging.newest_first else key > paging.after)
    rows = connection.execute(
        statement.order_by(key.desc() if paging.newest_first else key).limit(paging.limit + 1)
    ).all()
    items = [build(row) for row in rows[: paging.limit]]
    return Page(items=items, next=rows[paging.limit - 1].id if len(rows) > paging.limit else None)
