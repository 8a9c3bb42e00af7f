"""Reading what a person typed."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

from starlette.datastructures import FormData, UploadFile

from app.errors import ConfirmationRequiredError, Invalid, about
from app.tables.numbers import read_typed_number
from app.tables.options import FileOptions
from app.wording import quoted


@dataclass(frozen=True)
class Form:
    fields: FormData

    def texts(self, name: str) -> list[str]:
        return [value for value in self.fields.getlist(name) if isinstance(value, str)]

    def has(self, name: str) -> bool:
        return name in self.fields

    def text(self, name: str) -> str:
        return next(iter(self.texts(name)), "")

    def lines(self, name: str) -> list[str]:
        return [line.strip() for line in self.text(name).splitlines() if line.strip()]

    def number(self, name: str, what: str) -> float | None:
        with about(name):
            return read_typed_number(text, what) if (text := self.text(name).strip()) else None

    def file(self, name: str) -> UploadFile | None:
        return next(iter(self.files(name)), None)

    def files(self, name: str) -> list[UploadFile]:
        return [file for file in self.fields.getlist(name) if isinstance(file, UploadFile) and file.filename]

    def required_file(self, name: str) -> UploadFile:
        if (file := self.file(name)) is None:
            raise Invalid("Choose a file to upload.", fields=[name])
        return file

    def list_parts(self) -> list[object]:
        """Return every field's name and value in order, with files as file objects."""
        pairs = ((name, value if isinstance(value, str) else value.file) for name, value in self.fields.multi_items())
        return [part for pair in pairs for part in pair]

    def require_confirmation(self, warnings: Sequence[str], button_text: str) -> None:
        """Raise `ConfirmationRequiredError` unless `warnings` is empty, or the user has confirmed these same ones."""
        message = " ".join(warnings)
        if message and self.text("confirmed") != message:
            raise ConfirmationRequiredError(message, button_text)

    def file_options(self) -> dict[str, Any]:
        marks = [mark.strip() for mark in self.text("missing").split(";") if mark.strip()]
        return filled(**{name: self.text(name) for name in FileOptions.model_fields}) | {"missing": marks}

    def answer(self) -> dict[str, Any]:
        outcome, aside = (
            self.text("outcome"),
            filled(note=self.text("note"), working_seconds=self.text("working_seconds")),
        )
        if not (goals := self.texts("goal")):
            return aside | ({"failure": outcome} if outcome else {"label": self.text("label")})
        values = self._measurements()
        if outcome not in ("", "partial"):
            return aside | {"values": values, "failure": outcome}
        # Enter in the first of several fields must not send half an answer.
        if (empty := [goal for goal in goals if goal not in values]) and not (outcome and values):
            raise Invalid(f"Enter a number for {quoted(empty[0])}.", fields=[f"value:{goals.index(empty[0])}"])
        return aside | {"values": values}

    def _measurements(self) -> dict[str, float]:
        """A goal's own unit may be typed after its number."""
        values = {}
        typed = zip_longest(*map(self.texts, ("goal", "value", "goal_unit")), fillvalue="")
        for place, (goal, text, unit) in enumerate(typed):
            if text.strip():
                with about("value", place):
                    values[goal] = read_typed_number(text.strip().removesuffix(unit), quoted(goal))
        return values


def filled(**fields: Any) -> dict[str, Any]:
    """A field left empty takes its default."""
    return {name: value for name, value in fields.items() if value is not None and value != ""}
