"""Rule sessions on candidates, or on a family that is learned from features."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from app.engine.anticipating import Anticipating
from app.engine.arrays import Floats
from app.engine.rule.endings import describe_basis
from app.engine.rule.fitted.cases import Cases, Source
from app.engine.rule.fitted.caveats import get_reported_loss
from app.engine.rule.fitted.pool_predictions import condition_predictions
from app.engine.rule.fitted.problem import FittedProblem
from app.engine.rule.fitted.standing import take_stock
from app.engine.rule.fitted.strategies import STRATEGIES, WAYS, fit_ahead
from app.engine.rule.fitted.survey import Survey
from app.engine.seam import Answer, Plain, Request, Situation
from app.errors import Invalid, TooLarge
from app.portable.inputs import Embed, Inputs, Types, read_labels
from app.portable.rule import Predicted, Rule, embed_with
from app.services.backend import Backend
from app.services.embeddings import stored_embeddings
from app.services.families import MOST_FITTED_LABELS, FittedFamily, refuse_repeats
from app.services.purposes.base import Outcome, choose_strategy
from app.services.purposes.fitted_findings import describe_fit
from app.services.purposes.fitted_inputs import prepare
from app.services.purposes.rule import ARRIVAL, RulePurpose
from app.services.purposes.rule_premises import PremisesBuilder
from app.services.purposes.rule_settings import RuleSessionSpec
from app.tables.matching import conform, require_columns
from app.tables.records import sheet_from_rows
from app.tables.sheet import Cell, as_text
from app.wording import quoted

MOST_TYPES = 100
EVERY_CASE = "all cases"


class FittedPurpose(RulePurpose):
    problem: FittedProblem
    fans_out = True

    def __init__(
        self, backend: Backend, spec: RuleSessionSpec, family: FittedFamily, user_ids: Mapping[str, int], seed: int
    ) -> None:
        added_labels = [label for label in spec.added_labels if label not in family.labels]
        family = replace(family, labels=(*family.labels, *added_labels))
        super().__init__(backend, spec, family.labels, user_ids)
        _check(spec, family)
        self.kind, self.strategy = family.kind, Anticipating(choose_strategy(STRATEGIES, spec.strategy))
        known = None
        if spec.label_column is not None:
            known = read_labels(self.table, self.table.column(spec.label_column), family.labels, "the pool")
            self.hidden |= {spec.label_column}
        self.types = self._find_types()
        pool_types, receiving_types = self._read_types()
        premises = PremisesBuilder(spec, self.types.names, family.labels).build(pool_types, receiving_types)

        prepared = prepare(backend, spec.pool_id, family, self.hidden, spec.type_column)
        self.inputs, self.columns_read, receiving = prepared.inputs, prepared.inputs.names, None
        # What the candidates say would sway a specialist.
        self.hidden |= {column.name for column in self.inputs.candidates}
        if spec.receiving.pool_id and self.receiving is not self.table:
            embed = stored_embeddings(backend, spec.receiving.pool_id, self.inputs)
            receiving = Source(
                receiving_types, self.inputs.open(self.receiving, "the receiving pool", family.labels, embed)
            )
        survey = Survey(
            prepared.learner,
            Source(pool_types, prepared.take),
            premises.receiving,
            receiving=receiving,
            receives_pool=spec.receives_pool,
            known=known,
            duplicates=prepared.duplicates,
            seed=seed,
        )
        read = partial(_read_arrivals, self.inputs, family.labels, backend.embedding_model)
        self.problem = FittedProblem(
            **vars(premises),
            survey=survey,
            read_arrivals=read,
            overlap=spec.overlap,
            label_error=spec.label_error,
            added_label_count=len(added_labels),
        )
        self.size = prepared.share_with(self) + max(survey.size, 6 * 2**20) + 2**19 * len(family.labels)

    def admit(self, case: Mapping[str, Cell]) -> str:
        self.problem.read_arrivals([case])
        return super().admit(case)

    def conclude(self, situation: Situation[FittedProblem]) -> Outcome:
        standing = take_stock(self.problem, answers := situation.answers)
        result = describe_fit(self.problem, standing, self.inputs) | self.describe_answering(answers)
        return Outcome(result, get_reported_loss(self.problem, standing))

    def estimate_rule_loss(self, situation: Situation[FittedProblem]) -> float | None:
        standing = take_stock(self.problem, situation.answers)
        reported_loss = get_reported_loss(self.problem, standing)
        return standing.estimate.compute_held_out_loss() if reported_loss is None else reported_loss

    def predict_session_pool(
        self, answers: Sequence[Answer], rule: Rule, embed: Embed, *, with_probabilities: bool
    ) -> Predicted:
        adjust = partial(condition_predictions, self.problem, take_stock(self.problem, tuple(answers)))
        return rule.apply(self.table, "the pool", embed, with_chances=with_probabilities, adjust=adjust)

    def can_predict(self, answers: Sequence[Answer]) -> bool:
        survey = self.problem.survey
        has_example = len(survey.labelled) > 0 or any(answer.label is not None for answer in answers)
        return has_example or not survey.learner.needs_examples

    def get_free_labels(self) -> pl.Series:
        labels = self.problem.labels
        label_indices = self.problem.survey.known.astype(int)
        return pl.Series([*labels, None], dtype=pl.String).gather(
            np.where(label_indices < 0, len(labels), label_indices)
        )

    def make_rule(self, answers: Sequence[Answer]) -> Rule:
        """Further cases need a type only if the losses go by it."""
        problem, model = self.problem, take_stock(self.problem, tuple(answers)).model
        types, loss = self.types, problem.loss
        if not self.spec.error_loss_by_type:
            types, loss = Types(None, (EVERY_CASE,)), loss[:1]
        space, basis = problem.survey.learner.space, describe_basis(problem, answers)
        return Rule(problem.labels, problem.predictions, types, loss, self.inputs, space, model, basis)

    def _expect_answer(self, situation: Situation[FittedProblem]) -> Floats:
        return fit_ahead(WAYS[self.spec.strategy], situation)

    def _find_heard(self, request: Request, answers: Sequence[Answer]) -> set[int | None]:
        row, arrival = request.row, request.arrival
        return {answer.by for answer in answers if answer.row == row and answer.arrival == arrival}

    def _find_types(self) -> Types:
        if (name := self.spec.type_column) is None:
            return Types(None, (EVERY_CASE,))
        column = self.table.column(name)
        require_columns(self.receiving.cells.columns, [name], "the receiving pool")
        cells = (table.cells.get_column(name).drop_nulls().unique() for table in (self.table, self.receiving))
        if len(names := sorted({str(as_text(cell)) for some in cells for cell in some[: MOST_TYPES + 1]})) > MOST_TYPES:
            raise TooLarge(
                f"The column {quoted(name)} has more than {MOST_TYPES} values, too many for a `type_column`."
            )
        return Types(column, tuple(names))


def _check(spec: RuleSessionSpec, family: FittedFamily) -> None:
    spec.refuse_any(("examples", "consumes", "moves", "existing_rule", "shared_error"), f"a {family.kind} family")
    if family.kind == "candidates":
        spec.refuse_any(("predictions", "referral_loss"), "candidates, whose predictions are fixed,")
    if spec.label_error is not None and spec.label_column is None:
        raise Invalid(
            "`label_error` applies to the labels in `label_column`, which is not set.", fields=["label_error"]
        )
    refuse_repeats("label", family.labels)
    if len(family.labels) > MOST_FITTED_LABELS:
        raise TooLarge(f"A {family.kind} family has at most {MOST_FITTED_LABELS} labels.")
    if spec.label_column in (family.columns or ()):
        raise Invalid(f"The `label_column`, {quoted(str(spec.label_column))}, is also among the family's `columns`.")


def _read_arrivals(inputs: Inputs, labels: Sequence[str], model: str | None, cases: Sequence[Plain]) -> Cases:
    wanted = [{name: case[name] for name in inputs.names if name in case} or case for case in cases]
    table = conform(sheet_from_rows(wanted), inputs.numbers)
    return inputs.open(table, ARRIVAL, labels, embed_with(inputs, model))(np.arange(len(cases)))
