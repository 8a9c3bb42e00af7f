"""Figures and lists as they appear in sentences."""

from collections.abc import Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Decimal

PLURAL_UNITS = ("seconds", "minutes", "hours", "days", "euros", "dollars", "pounds", "credits")
STOP_NAMES = {
    "stopped_by_manager": "Ended by a manager",
    "contradiction": "Contradiction",
    "adequate": "Adequate",
    "resources_exhausted": "Resources exhausted",
    "pool_exhausted": "Pool exhausted",
    "not_worth_cost": "Not worth the cost",
}


def name_verdict(verdict: str | None) -> str:
    """Name the state of an audit that stopped as `adequate`, which means only that it has enough answers."""
    return f"Required accuracy {verdict.replace('_', ' ')}" if verdict else "Accuracy measured"


def figure(value: float | Decimal) -> str:
    """Money in full; a computed number to four significant digits, keeping every digit before the point."""
    if isinstance(value, Decimal):
        return f"{value.normalize():,f}"
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:,.4g}"


def round_estimate(value: float) -> float:
    """Round an estimate to three significant digits and at most four decimals, so that it prints with no exponent."""
    return round(float(f"{value:.3g}"), 4)


def as_typed(value: object) -> str:
    """A setting as a field shows it, with every digit, so that saving the field changes nothing."""
    if isinstance(value, Decimal):
        return f"{value.normalize():f}"
    if isinstance(value, list):
        return ", ".join(map(as_typed, value)) or "none"
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def amount(value: float | Decimal, unit: str) -> str:
    shown = figure(value)
    return f"{shown} {unit.removesuffix('s') if shown == '1' and unit.endswith(PLURAL_UNITS) else unit}".rstrip()


def money_left(value: Decimal | None, unit: str) -> str:
    return f"The budget has only {amount(value, unit)} left" if value else "The budget is used up"


def chance(probability: float) -> str:
    """Rounding must not turn the unlikely into the impossible."""
    if 0 < probability < 0.001 or 0.999 < probability < 1 - 1e-12:
        return "<0.1%" if probability < 0.5 else ">99.9%"
    return f"{100 * probability:.3g}%"


def percent(share: float, places: int | None = 1, rounding: str = ROUND_HALF_EVEN) -> str:
    """With no `places`, it has as many as it needs."""
    hundredths = Decimal(f"{100 * share:.9f}")
    if places and 99.95 <= hundredths < 100:  # one error must not round to none
        places, rounding = 2, ROUND_CEILING if rounding == ROUND_CEILING else ROUND_FLOOR
    return f"{figure(hundredths) if places is None else hundredths.quantize(Decimal(10) ** -places, rounding)}%"


def span(low: float, high: float) -> str:
    """Rounded outwards, so that it claims no more than was shown."""
    places = 1 if high - low >= 0.02 else 2
    return f"{percent(low, places, ROUND_FLOOR)} to {percent(high, places, ROUND_CEILING)}"


def points(share: float) -> str:
    return f"{percent(share, None)[:-1]} point{'' if share == 0.01 else 's'}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Sequence[str], most: int = 6, joiner: str = "and") -> str:
    shown = list(names) if len(names) <= most else [*names[: most - 1], f"{len(names) - most + 1:,} more"]
    return "".join(shown) if len(shown) < 2 else f"{', '.join(shown[:-1])} {joiner} {shown[-1]}"


def quoted(text: str) -> str:
    """Quote a user's text for a message: truncated, with NUL and lone surrogates escaped so that it can be stored."""
    truncated = text if len(text) <= 60 else text[:59] + "…"
    return f'"{truncated.encode(errors="backslashreplace").decode().replace("\0", r"\x00")}"'
