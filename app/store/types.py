"""Column types that behave alike on SQLite and PostgreSQL."""

from datetime import UTC, datetime
from decimal import Decimal

from sqlalchemy import JSON, BigInteger, DateTime, Dialect, TypeDecorator

from app.money import from_millionths, to_millionths


class Money(TypeDecorator[Decimal]):
    """Whole millionths, because SQLite would add decimals as floats."""

    impl = BigInteger
    cache_ok = True

    def process_bind_param(self, value: Decimal | None, dialect: Dialect) -> int | None:
        return None if value is None else to_millionths(value)

    def process_result_value(self, value: int | None, dialect: Dialect) -> Decimal | None:
        return None if value is None else from_millionths(value)


class Moment(TypeDecorator[datetime]):
    """Stored as UTC with no zone, because SQLite drops zones."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


class Numbers(TypeDecorator[tuple[float, ...]]):
    """A JSON array that is read as a tuple, so that what holds it can be hashed."""

    impl = JSON(none_as_null=True)
    cache_ok = True

    def process_result_value(self, value: list[float] | None, dialect: Dialect) -> tuple[float, ...] | None:
        return None if value is None else tuple(value)
