"""A session, as the API gives it, in a few lines for a terminal."""

from collections.abc import Iterator, Mapping
from functools import partial
from itertools import islice
from typing import Any

from app.wording import amount, as_typed, chance, counted, figure, name_verdict, percent, round_estimate, span

MOST_LISTED = 10

type Json = Mapping[str, Any]


def describe(session: Json) -> Iterator[str]:
    state = session["stop"]["reason"] if session["stop"] else session["status"]
    if session["purpose"] == "audit" and state == "adequate":
        state = name_verdict(session["stop"]["figures"].get("verdict")).lower()
    yield f"{session['name']} ({session['purpose']}, {state.replace('_', ' ')})"
    yield f"{counted(session['requests_used'], 'answer')}, costing {amount(session['spent'], session['unit'])}."
    if failure := session["failure"]:
        yield f"It could not choose its next query, and will try again. {failure['detail']}"
    yield from filter(None, (session["why"], session["result_error"]))
    if not session["result"]:
        return
    yield from {"rule": _rule, "search": _search, "audit": _audit}[session["purpose"]](session, session["result"])


def _rule(session: Json, result: Json) -> Iterator[str]:
    loss = partial(amount, unit=session["unit"])
    if session["expected_loss"] is not None:
        yield f"Expected loss: {loss(session['expected_loss'])}. That is the model's view, and is not measured."
    if bounds := result.get("expected_loss_range"):
        low, high, share = map(round_estimate, (bounds["low"], bounds["high"], result["expected_error_share"]))
        yield f"Its 90% range is {figure(low)} to {loss(high)}, and about {chance(share)} of cases may be wrong."
    if result["kind"] == "candidates":
        yield f"Best candidate: {result['best_rule']}"
        standings = {
            name: f"{chance(one['chance_best'])} to be the best, expected loss {loss(one['expected_loss'])}"
            for name, one in result["candidates"].items()
        }
        yield from _pairs(standings, MOST_LISTED)
    elif result["kind"] == "learned":
        yield "Cases by label:"
        counts = {
            label: f"{one['labelled']:,} labelled, {one['expected_cases']:,.0f} expected in all"
            for label, one in result["labels"].items()
        }
        yield from _pairs(counts)
    elif result["rule"]:
        yield "Label by type:"
        yield from _pairs(result["rule"])


def _search(_: Json, result: Json) -> Iterator[str]:
    if best := result["best"]:
        yield f"Best measured: row {best['row']}"
        yield from _pairs({**best["case"], **best["values"]})


def _audit(_: Json, result: Json) -> Iterator[str]:
    if result["accuracy"] is not None:
        interval = f"{span(result['low'], result['high'])}, at {percent(result['level'], None)} confidence"
        yield f"Measured accuracy: {percent(result['accuracy'])} ({interval})"
    if result["verdict"]:
        yield f"At least {percent(result['required_accuracy'], None)}: {result['verdict'].replace('_', ' ')}"


def _pairs(values: Json, most: int | None = None) -> Iterator[str]:
    yield from (f"  {name}: {'' if value is None else as_typed(value)}" for name, value in islice(values.items(), most))
    if most and len(values) > most:
        yield f"  and {len(values) - most:,} more"
