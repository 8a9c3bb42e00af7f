"""Money is a Decimal with six places. Where it must be fast or portable it is a whole number of millionths."""

from decimal import Decimal

PLACES = 6


def to_millionths(amount: Decimal) -> int:
    return round(amount.scaleb(PLACES))


def from_millionths(count: int) -> Decimal:
    return Decimal(count).scaleb(-PLACES)
