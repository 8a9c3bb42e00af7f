"""Detects the columns of a pool that would show an audit's specialists the prediction."""

import re
from collections.abc import Collection, Sequence
from itertools import compress

import numpy as np
import polars as pl

from app.engine.arrays import Flags, Floats, Ints
from app.engine.rule.fitted.cases import draw_rows
from app.services.media import has_media_names
from app.tables.columns import Table

SAMPLE_SIZE = 2000
MIN_LABEL_COUNT = 5  # sampled rows with a predicted label, below which its statistics are noise
MIN_NAMED_SCORE_AUC = 0.9
MIN_BINARY_SCORE_AUC = 0.999
MIN_ARGMAX_LAMBDA = 0.95  # allows for ties in rounded scores
MIN_COPY_LAMBDA = 0.99
MIN_KAPPA = 0.5

_PROBABILITY_NAME = re.compile(r"\b(prob|proba|probabilit(y|ie)|logprob|logit|softmax|confidence)s?\b")
_SCORE_NAME = re.compile(r"\b(score|pred|predicted|prediction|p)s?\b")
_OUTPUT_NAME = re.compile(r"\b(reason|reasoning|rationale|explanation|output|response|completion|raw|llm|model)s?\b")
_GENERIC_LABEL = re.compile(r"[\W\d]*|\w|yes|no|true|false")  # too common in ordinary names and cells to be evidence


def find_revealing_columns(table: Table, predicted: Ints, labels: Sequence[str], skipped: Collection[str]) -> list[str]:
    """Return the columns outside `skipped` that hold the labels' scores, a copy of the prediction, or a model's text.

    `predicted[row]` is an index into `labels`, or negative where there is none. A feature that merely predicts the
    label well is kept, because specialists need it.
    """
    columns = [column for column in table.columns if column.name not in skipped]
    rows = np.flatnonzero(predicted >= 0)
    rows = rows[draw_rows(len(rows), SAMPLE_SIZE)]
    predicted = predicted[rows]
    samples = [table.cells.get_column(column.name).gather(rows) for column in columns]
    terms = [_split_words(label) for label in labels]
    revealing = {cells.name for cells in samples if _PROBABILITY_NAME.search(_split_words(cells.name))}
    if (np.bincount(predicted) >= MIN_LABEL_COUNT).sum() >= 2:
        numeric_samples = [cells for cells in samples if cells.dtype.is_numeric() and cells.n_unique() > 2]
        revealing |= _find_score_columns(numeric_samples, predicted, terms)
        copies = {
            cells.name
            for cells in samples
            if _is_copy(cells, predicted) or _contains_label_name(cells, predicted, terms)
        }
        # If nothing else describes a case, the prediction was made from these columns.
        remaining = [column for column in columns if column.name not in revealing | copies]
        if any(column.role != "id" or has_media_names(table.cells[column.name]) for column in remaining):
            revealing |= copies
    return [column.name for column in columns if column.name in revealing]


def _split_words(text: str) -> str:
    """Return the words of `text` in lower case, separated by spaces: "probRefund_1" becomes "prob refund 1"."""
    return " ".join(re.findall(r"\d+|[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).casefold()))


def _find_score_columns(samples: Sequence[pl.Series], predicted: Ints, terms: Sequence[str]) -> set[str]:
    """Return the names of the numeric `samples` that are probabilities or logits of the labels in `terms`."""
    if not samples:
        return set()
    names = [_split_words(cells.name) for cells in samples]
    filled = [cells.alias("").cast(pl.Float64).fill_null(strategy="min") for cells in samples]
    values = np.array([cells.to_numpy() for cells in filled])  # [column, row]
    frequent_labels = np.flatnonzero(np.bincount(predicted) >= MIN_LABEL_COUNT)
    is_predicted = predicted == frequent_labels[:, None]  # [label, row]
    auc = _compute_auc(np.array([cells.rank().to_numpy() for cells in filled]), is_predicted)
    separation = np.maximum(auc, 1 - auc).max(axis=1)
    is_probability = (values.min(axis=1) >= 0) & (values.max(axis=1) <= 1)

    distinctive_terms = [term for term in terms if not _GENERIC_LABEL.fullmatch(term)]
    has_label_name = np.array([any(f" {term} " in f" {name} " for term in distinctive_terms) for name in names])
    has_score_name = np.array([bool(_SCORE_NAME.search(name)) for name in names])
    is_score = (has_label_name & is_probability) | (
        (has_label_name | has_score_name) & (separation >= MIN_NAMED_SCORE_AUC)
    )
    # A score for each label is found by names that differ only in a label or a number, or else by its AUC.
    stems = np.array([_remove_terms(name, terms) for name in names])
    groups = [np.flatnonzero(stems == stem) for stem in np.unique(stems)] + [np.unique(auc.argmax(axis=0))]
    for group in groups:
        if (
            1 < len(group) <= len(terms) + 1
            and _compute_lambda(values[group].argmax(axis=0), predicted) >= MIN_ARGMAX_LAMBDA
        ):
            is_score[group] = True
    if len(frequent_labels) == 2:
        is_logit = [column.min() < 0 and _compute_lambda(column > 0, predicted) >= MIN_COPY_LAMBDA for column in values]
        is_score |= np.array(is_logit) | (is_probability & (separation >= MIN_BINARY_SCORE_AUC))
    return {cells.name for cells in compress(samples, is_score)}


def _remove_terms(name: str, terms: Sequence[str]) -> str:
    """Return the words of a column's `name` without its numbers and the labels in `terms`."""
    padded_name = f" {name} "
    for term in sorted((term for term in terms if f" {term} " in padded_name), key=len, reverse=True):
        padded_name = padded_name.replace(f" {term} ", " ")
    return " ".join(word for word in padded_name.split() if not word.isdigit())


def _compute_lambda(predictor: Ints | Flags, target: Ints) -> float:
    """Return Goodman and Kruskal's lambda: the share of errors in guessing `target` that `predictor` removes."""
    counts = np.zeros((int(predictor.max()) + 1, target.max() + 1))
    np.add.at(counts, (predictor.astype(int), target), 1)
    majority_count = counts.sum(axis=0).max()
    return float((counts.max(axis=1).sum() - majority_count) / max(len(target) - majority_count, 1))


def _compute_auc(ranks: Floats, is_predicted: Flags) -> Floats:
    """Return [column, label]: the area under the ROC curve of each column as a score for each label."""
    positive_counts = is_predicted.sum(axis=1)
    negative_counts = is_predicted.shape[1] - positive_counts
    return np.asarray((ranks @ is_predicted.T / positive_counts - (positive_counts + 1) / 2) / negative_counts)


def _is_copy(cells: pl.Series, predicted: Ints) -> bool:
    """Return whether `cells` and the prediction determine each other, as a label's id or translation does."""
    if cells.n_unique() > 2 * len(np.unique(predicted)):
        return False
    codes = cells.rank("dense").fill_null(0).to_numpy().astype(int)
    return min(_compute_lambda(codes, predicted), _compute_lambda(predicted, codes)) >= MIN_COPY_LAMBDA


def _contains_label_name(cells: pl.Series, predicted: Ints, terms: Sequence[str]) -> bool:
    """Return whether `cells` tend to be the predicted label's name, or are a model's output that contains it."""
    if cells.dtype != pl.String:
        return False
    is_output = bool(_OUTPUT_NAME.search(_split_words(cells.name)))
    if not is_output and (cells.n_unique() > 2 * len(terms) or all(map(_GENERIC_LABEL.fullmatch, terms))):
        return False
    texts = [f" {_split_words((cell or '')[:2000])} " for cell in cells]

    def compute_match_rate(labels: Ints) -> float:
        pairs = zip((f" {terms[label]} " for label in labels), texts, strict=True)
        return float(np.mean([term in text if is_output else term == text for term, text in pairs]))

    match_rate = compute_match_rate(predicted)
    baseline_rate = compute_match_rate(np.random.default_rng(0).permutation(predicted))
    return match_rate - baseline_rate > MIN_KAPPA * (1 - baseline_rate)
