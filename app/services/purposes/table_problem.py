"""The premises that only a table family has."""

import numpy as np

from app.engine.arrays import Ints
from app.engine.rule.problem import RuleProblem, Transition
from app.errors import Invalid
from app.services.families import RuleTable
from app.services.purposes.names import Names
from app.services.purposes.rule_premises import PremisesBuilder, as_chances
from app.services.purposes.rule_settings import RuleSessionSpec
from app.wording import listed, quoted


class TableBuilder(PremisesBuilder):
    def __init__(self, spec: RuleSessionSpec, family: RuleTable) -> None:
        super().__init__(spec, family.types, family.labels)
        self.family = family

    def build(self, type_of_row: Ints, type_of_receiving: Ints) -> RuleProblem:
        spec, family = self.spec, self.family
        problem = RuleProblem(
            **vars(super().build(type_of_row, type_of_receiving)),
            rules=family.rules,
            table=family.table,
            prior=family.prior,
            examples=frozenset(self.types.find_all(spec.examples, "examples")),
            consumed=frozenset(self.types.find_all(spec.consumes, "consumes")),
            receives_pool=spec.receives_pool,
            transitions=self._transitions(),
            surprise_level=spec.surprise_level,
            existing_rule=self._existing_rule(),
            planning_seconds=spec.planning_seconds,
            planning_price=spec.planning_price,
        )
        if spec.moves and problem.shares_errors:
            raise Invalid("With `moves`, answers must be free of error, or `repeat_answers` must be `independent`.")
        return problem

    def _transitions(self) -> dict[int, Transition]:
        """A rule that is left out stays as it is."""
        rules, transitions = Names("rule", self.family.rules if self.spec.moves else ()), {}
        for type_, rows in self.spec.moves.items():
            setting = f"moves.{type_}"
            staying = np.setdiff1d(np.arange(len(rules)), rules.find_all(rows, setting))
            origins, ends, chances = staying.tolist(), staying.tolist(), [1.0] * len(staying)
            for origin, row in rows.items():
                origins += [rules.find(origin)] * len(row)
                ends += rules.find_all(row, setting)
                chances += as_chances(np.array(list(row.values())), origin, setting).tolist()
            transitions[self.types.find(type_, "moves")] = Transition(*map(np.array, (origins, ends, chances)))
        return transitions

    def _existing_rule(self) -> Ints | None:
        given, family = self.spec.existing_rule, self.family
        if given is None:
            return None
        if isinstance(given, str):
            labels = family.table[Names("rule", family.rules).find(given, "existing_rule")]
            given = {type_: family.labels[label] for type_, label in zip(family.types, labels.tolist(), strict=True)}
        self.types.find_all(given, "existing_rule")
        if missing := [quoted(type_) for type_ in family.types if type_ not in given]:
            raise Invalid(f"`existing_rule` gives no label to the type {listed(missing)}.")
        return np.array(self.predictions.find_all((given[type_] for type_ in family.types), "existing_rule"))
