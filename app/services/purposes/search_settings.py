"""The settings of a search, and what can be checked without its pool."""

from collections import Counter
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from app.services.fields import Key, Name, Number, RowNumber, Spec, Weight
from app.services.purposes.base import HoldSeconds, PriceSpec, Requests, SessionSpec
from app.wording import quoted


class GoalSpec(Spec):
    name: Name
    unit: Name | None = None
    direction: Literal["min", "max"] | None = None
    target: Number | None = None
    tolerance: Weight = 0
    weight: Weight = 1
    at_least: Number | None = None
    at_most: Number | None = None
    worth: Weight | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        name = quoted(self.name)
        if self.weight and self.direction is None and self.target is None:
            raise ValueError(
                f"{name} needs a direction (min or max) or a target; one that only has limits has weight 0"
            )
        if self.tolerance and self.target is None:
            raise ValueError(f"{name} has a tolerance but no target")
        if not self.weight and (self.target is not None or self.worth is not None):
            raise ValueError(f"{name} has weight 0, so a target or a worth would have no effect")
        if self.at_least is not None and self.at_most is not None and self.at_least > self.at_most:
            raise ValueError(f"no value of {name} is at least {self.at_least:g} and at most {self.at_most:g}")
        return self


class SearchPriceSpec(PriceSpec):
    column: Key | None = None


class SearchSessionSpec(SessionSpec):
    purpose: Literal["search"]
    strategy: Name = "bayes"
    goals: Annotated[list[GoalSpec], Field(min_length=1, max_length=50)]
    price: SearchPriceSpec = SearchPriceSpec()
    premeasured: bool | None = None
    max_requests: Requests = 50
    hold_seconds: HoldSeconds = 7 * 86400
    holdout: bool = False
    holdout_rows: list[RowNumber] | None = None
    check: Annotated[int, Field(ge=0, le=1000)] | None = None
    more: Annotated[int, Field(ge=1, le=1000)] = 4
    keep: Annotated[float, Field(gt=0, le=0.9)] = 0.66
    leaf: Annotated[int, Field(ge=1, le=1000)] = 3
    depth: Annotated[int, Field(ge=1, le=20)] = 4

    @model_validator(mode="after")
    def _goals_agree(self) -> Self:
        if self.desk.show_prediction:
            raise ValueError("A search predicts no label, so it takes no `show_prediction`")
        name, count = Counter(goal.name for goal in self.goals).most_common(1)[0]
        if count > 1:
            raise ValueError(f"The goal {quoted(name)} is given more than once")
        if not (weighed := [goal for goal in self.goals if goal.weight]):
            raise ValueError("At least one goal needs a weight above 0")
        if any(goal.worth is not None for goal in weighed):
            if lacking := [goal.name for goal in weighed if goal.worth is None]:
                raise ValueError(f"Give a worth for {quoted(lacking[0])} too, or for no goal")
            if not any(goal.worth for goal in weighed):
                raise ValueError("At least one goal needs a worth above 0")
            if self.strategy != "bayes":
                raise ValueError("Only the strategy bayes can tell what a measurement is worth")
        return self
