"""What a rehearsal takes, and what can be checked without its pool."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from app.services.fields import Key, Limit, Name, Spec, parse
from app.services.premises import SESSION_SPEC, AnySessionSpec
from app.services.purposes.audit_settings import AuditSessionSpec
from app.services.purposes.rule_settings import RuleSessionSpec
from app.services.purposes.search_settings import SearchSessionSpec

BASELINE = "random"
USUAL_STRATEGIES = {
    "search": ("bayes", "poles"),
    "table": ("conditional", "one_step", "batch"),
    "candidates": ("conditional", "uncertainty"),
    "learned": ("conditional", "uncertainty"),
    "audit": ("sequential", "fixed"),
}
MOST_ANSWERS = {"search": 1000, "rule": 2000, "audit": 20_000}  # in one run

Axis = Annotated[
    list[Annotated[int, Field(ge=1, le=MOST_ANSWERS["search"])]],
    Field(min_length=2, max_length=12),
    AfterValidator(sorted),
]


class SweepSpec(Spec):
    budgets: Axis = [15, 20, 30, 50, 75, 100, 150]
    checks: Axis = [1, 2, 3, 5, 7, 10]

    @model_validator(mode="after")
    def _is_a_grid(self) -> Self:
        if any(len(set(axis)) < len(axis) for axis in (self.budgets, self.checks)):
            raise ValueError("a budget or a number of checks is given more than once")
        if self.checks[-1] >= self.budgets[0]:
            raise ValueError(f"a budget counts its checks, so each must be above {self.checks[-1]}")
        return self


class RehearsalSpec(Spec):
    session: AnySessionSpec
    strategies: Annotated[list[Name], Field(max_length=20)] | None = None
    runs: Annotated[int, Field(ge=1, le=1000)] = 20
    seed: Annotated[int, Field(ge=0, lt=2**62)] = 0
    truth_column: Key | None = None
    protocol: Literal["pool", "holdout"] | None = None
    sweep: SweepSpec | None = None
    money: Limit | None = None

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        session, most = self.session, MOST_ANSWERS[self.session.purpose]
        for is_wrong, cause in [
            (session.observations, "A rehearsal starts from no answers, so its session takes no `observations`"),
            (isinstance(session, RuleSessionSpec) and session.stream, "A session on a stream cannot be rehearsed"),
            (self.sweep and session.purpose != "search", "Only a search has checks, so only a search has a `sweep`"),
            ((session.max_requests or 0) > most, f"A run buys at most {most:,} answers. Lower `max_requests`"),
            (
                self.truth_column is not None and session.purpose == "search",
                "A search's known answers are in the columns named like its goals, so it takes no `truth_column`",
            ),
        ]:
            if is_wrong:
                raise ValueError(cause)
        return self

    def session_for(self, strategy: str, **changes: Any) -> AnySessionSpec:
        """The session's settings under that strategy, less those that only another one takes."""
        session = self.session
        settings: dict[str, Any] = session.model_dump() | {"strategy": strategy}
        if isinstance(session, SearchSessionSpec):
            settings["holdout"] = self.protocol == "holdout"
            if strategy != "bayes":
                settings["goals"] = [goal | {"worth": None} for goal in settings["goals"]]
        if isinstance(session, AuditSessionSpec) and strategy != "fixed":
            settings["sample_size"] = None
        if self.truth_column is not None:
            settings["hidden_columns"] = sorted({*session.hidden_columns, self.truth_column})
        return parse(SESSION_SPEC, settings | changes)
