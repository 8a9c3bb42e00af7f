import csv
import io
from itertools import batched
from typing import Annotated

from fastapi import Response
from pydantic import Field

from app.errors import Invalid, about
from app.services import families
from app.services.fields import Id, parse
from app.tables.sheet import MOST_BYTES
from app.web.forms import Form
from app.web.routing import Sent, Visiting, signed_in_router

MOST_IN_A_GRID = 5000

Next = Annotated[str, Field(pattern=r"^(pool_id=[0-9]+(&rehearsed=true)?)?$")]  # the session that is being started
Width = Annotated[int, Field(ge=3)]

router = signed_in_router()


@router.get("/families")
def families_page(visit: Visiting) -> Response:
    return visit.render(
        "families/list.html", families=families.list_families(visit.backend, visit.actor, visit.paging())
    )


@router.get("/families/new")
def editor(visit: Visiting, copy_of: Id | None = None, then: Next = "") -> Response:
    """A family never changes, since sessions rest on it, so editing one makes another."""
    visit.actor.require_manager()
    name, header, rows = "", ["", ""], [[f"h{number}", "1", "", ""] for number in (1, 2, 3)]
    if copy_of:
        name = f"{families.get_family(visit.backend, visit.actor, copy_of).name[:190]} (edited)"
        rules = families.get_definition(visit.backend, visit.actor, copy_of)
        if not isinstance(rules, families.RuleTable) or rules.table.size > MOST_IN_A_GRID:
            raise Invalid(
                f"Only a table of rules with up to {MOST_IN_A_GRID:,} cells can be edited. Upload a file instead."
            )
        header, each = list(rules.types), zip(rules.rules, rules.prior, rules.table, strict=True)
        rows = [[rule, f"{prior:.12g}", *(rules.labels[label] for label in cells)] for rule, prior, cells in each]
    labels = rules.labels if copy_of else ()
    return visit.render("families/editor.html", name=name, header=header, rows=rows, labels=labels, then=then)


@router.post("/families", max_body_size=MOST_BYTES)
def create_family(visit: Visiting, form: Sent) -> Response:
    file, then = form.file("file"), parse(Next, form.text("then"))
    with about("file" if file else "cell"):
        options = form.file_options() if file else {"header_row": 1, "delimiter": "comma"}
        spec = parse(families.FileSpec, options | {"name": form.text("name"), "labels": form.lines("labels")})
        content = file.file if file else io.BytesIO(_read_grid(form))
        family_id = visit.create_once(
            form, lambda actor: families.import_family(visit.backend, actor, spec, content).id, int
        )
    return visit.redirect(
        f"/new/settings?purpose=rule&{then}&family_id={family_id}" if then else f"/families/{family_id}"
    )


def _read_grid(form: Form) -> bytes:
    """As a file, so that one reader serves both. A type with nothing in it, and a rule with no labels, are left out."""
    width, cells = parse(Width, form.text("width")), [cell.strip() for cell in form.texts("cell")]
    header, *rows = [row for row in batched(cells, width, strict=False) if len(row) == width] or [()]
    rows = [row for row in rows if any(row[2:])]
    if not rows:
        raise Invalid("Fill in the label that each rule gives each type, or choose a file of rules.")
    columns = [column for column in zip(header, *rows, strict=True) if any(column)]
    if not all(column[0] for column in columns):
        raise Invalid("Name each type, at the top of its column.")
    csv.writer(text := io.StringIO(), quoting=csv.QUOTE_ALL).writerows(zip(*columns, strict=True))
    return text.getvalue().encode()


@router.get("/families/{family_id}")
def family_page(visit: Visiting, family_id: Id) -> Response:
    family = families.get_family(visit.backend, visit.actor, family_id)
    return visit.render(
        "families/family.html",
        family=family,
        most_in_a_grid=MOST_IN_A_GRID,
        rules=families.get_definition(visit.backend, visit.actor, family_id),
    )
