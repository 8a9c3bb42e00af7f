"""What a session conceals from the specialists who answer in it."""

from collections.abc import Mapping

from app.engine.rule.fitted.duplicate_check import DUPLICATE_CHECK
from app.engine.rule.fitted.repeats import OVERLAP
from app.engine.rule.fitted.tickets import LABEL_SEARCH, VALIDATION
from app.services.purposes.base import Purpose
from app.tables.sheet import Cell

# Knowing why these queries are asked, or seeing the prediction, would bias the answers that they measure.
HIDDEN_PHASES = OVERLAP, VALIDATION, LABEL_SEARCH, DUPLICATE_CHECK


def redact_phase(phase: str | None) -> str | None:
    """Return `phase`, or None if it is one of `HIDDEN_PHASES`."""
    return None if phase in HIDDEN_PHASES else phase


def get_concealed_columns(purpose: Purpose) -> frozenset[str]:
    """Return the names of the session's hidden and omitted columns."""
    return purpose.hidden.union(purpose.spec.desk.omitted_columns)


def filter_visible_cells(purpose: Purpose, cells: Mapping[str, Cell]) -> dict[str, Cell]:
    """Return `cells` without the concealed columns.

    A stream's case has names of its own, so one that is not in the pool is compared without case or outer spaces.
    """
    concealed_names = get_concealed_columns(purpose)
    folded_names = {name.strip().casefold() for name in concealed_names}
    visible_names = set(purpose.table.cells.columns) - concealed_names
    return {
        name: cell
        for name, cell in cells.items()
        if name in visible_names or name.strip().casefold() not in folded_names
    }
