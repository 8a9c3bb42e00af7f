"""Refusals, in the words of the domain. The message is shown to the user, so it names the cause."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager


class Refusal(Exception):
    status = 400

    def __init__(self, message: str, *, fields: Sequence[str] = (), brief: str | None = None) -> None:
        """A page shows it beside the first of the `fields` that its form has, and `brief` is enough there."""
        super().__init__(message)
        self.fields, self.brief = fields, brief


class Invalid(Refusal):
    status = 422


class NotSignedIn(Refusal):
    status = 401


class Forbidden(Refusal):
    status = 403


class NotFound(Refusal):
    status = 404


class Conflict(Refusal):
    status = 409


class ConfirmationRequiredError(Conflict):
    """A form must be sent again with the user's confirmation. `button_text` labels the button that does so."""

    def __init__(self, message: str, button_text: str) -> None:
        super().__init__(message)
        self.button_text = button_text


class TooLarge(Refusal):
    status = 413


class TooOften(Refusal):
    status = 429


class Unavailable(Refusal):
    status = 503


@contextmanager
def about(field: str, place: int | None = None) -> Iterator[None]:
    """A refusal from within concerns that field, or the one at that place among those of its name."""
    try:
        yield
    except Refusal as refusal:
        refusal.fields = [*refusal.fields, field if place is None else f"{field}:{place}"]
        raise


@contextmanager
def named_in_settings() -> Iterator[None]:
    """What a request's body names and does not exist makes the body invalid. The request's own address was found."""
    try:
        yield
    except NotFound as missing:
        raise Invalid(str(missing)) from missing
