"""The premises of a rule session as they are typed. An emptied field is None, which removes that setting."""

from datetime import UTC, datetime
from typing import Any

from pydantic import Json

from app.errors import Invalid, about
from app.services.fields import parse
from app.services.purposes.rule_settings import merge
from app.tables.numbers import read_typed_number
from app.web.forms import Form, filled
from app.wording import quoted

NUMBERS = {
    "max_requests": "The number of answers",
    "referral_loss": "The loss of sending a case to a person",
    "answer_error": "The chance of a wrong answer",
    "label_error": "The chance of a wrong known label",
    "cannot_tell": "The chance of “cannot tell”",
    "shared_error": "The share of shared errors",
    "overlap": "The share that goes to a second person",
    "adequate_loss": "The adequate loss",
    "required_loss": "The required loss",
    "exploration": "The exploration share",
    "surprise_level": "The surprise level",
    "planning_seconds": "The planning time",
    "planning_price": "The price of planning",
}
PRICES = {
    "preparation": "The price of preparing",
    "preparation_per_round": "The price of preparing a round",
    "waiting_per_hour": "The price of waiting",
}


def read_rule_settings(form: Form) -> dict[str, Any]:
    """Only the fields that the form has. What they cannot show is left as it is."""
    settings: dict[str, Any] = _numbers(form, NUMBERS)
    settings |= {
        name: form.text(name) or None for name in ("family_id", "strategy", "repeat_answers") if form.has(name)
    }
    prices = {"default": form.number("price", "The price"), "by_type": _by_type(form, "type_price", "The price of")}
    counts, arrivals = _by_type(form, "type_cases", "The cases of"), form.number("arrivals", "The number of arrivals")
    settings |= {
        "price": prices | _numbers(form, PRICES),
        "error_loss": read_error_loss(form),
        "error_loss_by_type": _by_type(form, "type_loss", "The loss of an error on"),
        "examples": {name: text.strip() or None for name, text in _cells(form, "type_example")},
        "receiving": {"pool_id": form.text("receiving_pool_id") or None, "total": form.number("total", "The total")},
        "delay_seconds": _seconds(form, "delay_minutes"),
        "deadline": _deadline(form.text("deadline")),
        "stream": None if arrivals is None else {"arrivals": arrivals},
        "answerers": dict(filter(None, (_answerer(form, place) for place in form.texts("answerer")))),
    }
    if counts:
        settings["receiving"]["counts"] = counts if any(count is not None for count in counts.values()) else None
    if form.has("lists_predictions"):
        permitted = form.texts("predictions")
        settings["predictions"] = None if str(len(permitted)) == form.text("lists_predictions") else permitted
    return dict(merge(settings, read_further(form), keep_nulls=True))


def read_further(form: Form) -> dict[str, Any]:
    try:
        return parse(Json[dict[str, Any]], form.text("further").strip() or "{}")
    except Invalid as cause:
        raise Invalid(f"The further settings must be one JSON object. {cause}", fields=["further"]) from cause


def read_what_if(form: Form) -> dict[str, Any]:
    """Only what is filled in."""
    by_type = {name: price for name, price in _by_type(form, "type_price", "The price of").items() if price is not None}
    price = filled(default=form.number("price", "The price"), by_type=by_type)
    return filled(
        price=price, **_numbers(form, {"error_loss": "The loss of an error", "max_requests": NUMBERS["max_requests"]})
    )


def _numbers(form: Form, meanings: dict[str, str]) -> dict[str, float | None]:
    return {name: form.number(name, what) for name, what in meanings.items() if form.has(name)}


def _cells(form: Form, column: str) -> list[tuple[str, str]]:
    return list(zip(form.texts(f"{column}_of"), form.texts(column), strict=False))


def _by_type(form: Form, column: str, what: str) -> dict[str, float | None]:
    found = {}
    for place, (name, text) in enumerate(_cells(form, column)):
        with about(column, place):
            found[name] = read_typed_number(text, f"{what} {quoted(name)}") if text.strip() else None
    return found


def _seconds(form: Form, name: str) -> float | None:
    return None if (minutes := form.number(name, "The delay")) is None else round(60 * minutes, 6)


def _deadline(text: str) -> datetime | None:
    try:
        moment = datetime.fromisoformat(text) if text else None
    except ValueError as error:
        raise Invalid(f"The deadline must be a date and a time, not {quoted(text)}.", fields=["deadline"]) from error
    return moment and (moment if moment.tzinfo else moment.replace(tzinfo=UTC))


def _answerer(form: Form, place: str) -> tuple[str, dict[str, Any]] | None:
    price, error = form.number(f"{place}.price", "The price"), form.number(f"{place}.error", NUMBERS["answer_error"])
    if not (name := form.text(f"{place}.name").strip()):
        if price is not None or error is not None or form.texts(f"{place}.people"):
            raise Invalid("Give each answerer a name.")
        return None
    return name, {
        "kind": form.text(f"{place}.kind"),
        "people": form.texts(f"{place}.people"),
        "price": {"default": price},
        "answer_error": error,
        "delay_seconds": _seconds(form, f"{place}.delay"),
        "available": not form.text(f"{place}.away"),
    }


def read_error_loss(form: Form, otherwise: float | None = None) -> float | dict[str, dict[str, float | None]] | None:
    """A cell of the matrix that is left empty costs what any error does."""
    usual = form.number("error_loss", "The loss of an error")
    if not any(text.strip() for text in form.texts("loss")):
        return {} if usual is None and form.has("keeps_matrix") else usual
    matrix: dict[str, dict[str, float | None]] = {}
    usual = otherwise if usual is None else usual
    for true, predicted, text in zip(form.texts("true"), form.texts("predicted"), form.texts("loss"), strict=False):
        what = f"The loss of predicting {quoted(predicted)} for {quoted(true)}"
        matrix.setdefault(true, {})[predicted] = read_typed_number(text, what) if text.strip() else usual
    return matrix
