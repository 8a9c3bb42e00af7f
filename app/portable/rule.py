"""A rule that labels further cases."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from app.engine.arrays import Floats, Ints
from app.engine.rule.fitted.cases import Points
from app.engine.rule.fitted.learner import Model, Space
from app.engine.rule.premises import map_predictions_to_labels
from app.errors import TooLarge
from app.portable.embedder import load_embedder
from app.portable.inputs import Embed, Inputs, Types
from app.tables.columns import Table
from app.tables.files import read_file
from app.tables.matching import conform, name_as
from app.tables.options import UNSAID, FileOptions
from app.tables.records import sheet_from_rows
from app.tables.sheet import MOST_CELLS, Cell, Sheet
from app.tables.writing import as_part

CASES_AT_ONCE = 2000
FURTHER = "the further cases"

type Adjust = Callable[[Ints, Ints, Floats], tuple[Ints, Floats]]  # rows, choices, probabilities -> the last two


@dataclass(frozen=True, eq=False)
class ByType:
    """The rule of a table family."""

    choices: Ints  # [type]
    chances: Floats  # [type, label]

    def predict(self, points: Points, types: Ints, loss: Floats) -> tuple[Ints, Floats]:
        return self.choices[types], self.chances[types]


@dataclass(frozen=True, eq=False)
class Predicted:
    choices: Ints  # [case] -> a prediction
    confidences: Floats  # [case] -> the chance that the prediction is its label
    chances: Floats  # [case, label], as the model expects. It has no columns if they were not asked for.
    label_names: tuple[str, ...]
    prediction_names: tuple[str, ...]

    @property
    def labels(self) -> list[str]:
        return [self.prediction_names[choice] for choice in self.choices.tolist()]

    def as_columns(self, known_labels: Sequence[pl.DataFrame] = ()) -> list[pl.Series]:
        """Return the final label and its source, the prediction, and each label's probability."""
        named = zip(self.label_names, self.chances.T.astype(float).round(4), strict=False)
        predicted = pl.Series("askwise_predicted", self.labels, dtype=pl.String)
        final_columns = build_final_columns(predicted, known_labels)
        return [*final_columns, predicted, *(pl.Series(f"askwise_chance {label}", chances) for label, chances in named)]


def build_final_columns(predicted: pl.Series, known_labels: Sequence[pl.DataFrame]) -> list[pl.Series]:
    """Return `askwise_label` and `askwise_source`: the first filled row of `known_labels`, or else the prediction.

    Each table of `known_labels` has the columns `label` and `source`, which are null in the same rows.
    """
    label = pl.coalesce(*(table["label"] for table in known_labels), predicted)
    prediction_source = pl.when(predicted.is_not_null()).then(pl.lit("prediction"))
    source = pl.coalesce(*(table["source"] for table in known_labels), prediction_source)
    return pl.select(askwise_label=label, askwise_source=source).get_columns()


@dataclass(frozen=True, eq=False)
class Rule:
    labels: tuple[str, ...]
    predictions: tuple[str, ...]
    types: Types
    loss: Floats  # [type, true label, prediction]
    inputs: Inputs
    space: Space
    model: Model
    basis: str | None

    @property
    def label_of_prediction(self) -> Ints:
        """-1 for sending a case to a person."""
        return map_predictions_to_labels(self.predictions, self.labels)

    def predict(
        self, rows: Sequence[Mapping[str, Cell]], embedding_model: str | None = None, *, with_chances: bool = True
    ) -> Predicted:
        if not rows:
            return Predicted(np.zeros(0, dtype=int), np.zeros(0), np.zeros((0, len(self.labels))), self.labels, ())
        table = self._read(sheet_from_rows(rows))
        return self.apply(table, FURTHER, embed_with(self.inputs, embedding_model), with_chances=with_chances)

    def predict_file(
        self,
        content: bytes,
        options: FileOptions = UNSAID,
        embedding_model: str | None = None,
        *,
        with_chances: bool = True,
    ) -> pl.DataFrame:
        """The file's own cells follow the predictions, as they were written."""
        sheet = read_file(content, options)
        table, embed = self._read(sheet), embed_with(self.inputs, embedding_model)
        return as_part([*self.apply(table, "the file", embed, with_chances=with_chances).as_columns(), *sheet.cells])

    def apply(
        self, table: Table, where: str, embed: Embed, *, with_chances: bool = True, adjust: Adjust | None = None
    ) -> Predicted:
        """Predict every row of `table`. `adjust` may replace the predictions of each chunk of rows."""
        size, width = table.cells.height, len(self.labels) * with_chances
        if size * width > MOST_CELLS:
            raise TooLarge(f"Cases × labels is more than {MOST_CELLS:,}, which is the limit. Ask for no probabilities.")
        types, take = self.types.read(table, where), self.inputs.open(table, where, self.labels, embed)
        choices, chances = np.empty(size, dtype=int), np.empty((size, width), dtype=np.float32)
        confidences, label_of = np.empty(size), self.label_of_prediction
        for first in range(0, size, CASES_AT_ONCE):
            rows = np.arange(first, min(size, first + CASES_AT_ONCE))
            choices[rows], found = self.model.predict(self.space.place(take(rows)), types[rows], self.loss)
            if adjust:
                choices[rows], found = adjust(rows, choices[rows], found)
            chances[rows], said = found[:, :width], label_of[choices[rows]]
            confidences[rows] = found[rows - first, said] * (said >= 0)
        return Predicted(choices, confidences, chances, self.labels, self.predictions)

    def _read(self, sheet: Sheet) -> Table:
        names = self.inputs.names + ([self.types.column.name] if self.types.column else [])
        return conform(name_as(sheet, names), self.inputs.numbers)


def embed_with(inputs: Inputs, model: str | None) -> Embed:
    return lambda _column, _rows, texts: load_embedder(model, inputs.embedding_model)(texts)
