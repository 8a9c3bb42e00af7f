import numpy as np
import pytest
from scipy.special import softmax

from app.services.revealing_columns import find_revealing_columns
from app.tables.columns import type_columns
from app.tables.records import sheet_from_rows

LABELS = ["refund", "delivery", "broken", "other"]
ROW_COUNT = 400


def detect_columns(columns, predicted, labels=LABELS):
    cells = {name: np.asarray(values).tolist() for name, values in columns.items()}
    rows = [dict(zip(cells, row, strict=True)) for row in zip(*cells.values(), strict=True)]
    return find_revealing_columns(type_columns(sheet_from_rows(rows), "plain", {}), predicted, labels, ())


def generate_cases(seed, label_count):
    """Return features, and the logits of a linear model on them. The last of several labels is never predicted."""
    rng = np.random.default_rng(seed)
    features = rng.random((ROW_COUNT, 5))
    logits = (features - 0.5) @ rng.normal(0, 3, (5, label_count))
    if label_count > 2:
        logits[:, -1] -= 20
    columns = {f"width {letter}": column for letter, column in zip("abcde", features.T, strict=True)}
    return columns | {"channel": rng.choice(["mail", "chat"], ROW_COUNT)}, logits


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("pattern", ["{label}", "score{Label}", "z{index}", "prob_{index}"])
@pytest.mark.parametrize("scale", ["logit", "probability", "percent"])
def test_scores_for_each_label_are_detected_and_features_are_not(seed, pattern, scale):
    columns, logits = generate_cases(seed, 4)
    probabilities = softmax(logits, axis=1)
    scores = {"logit": logits, "probability": probabilities.round(3), "percent": 100 * probabilities}[scale]
    names = [pattern.format(label=label, Label=label.title(), index=index) for index, label in enumerate(LABELS)]
    detected = detect_columns(columns | dict(zip(names, scores.T, strict=True)), logits.argmax(axis=1))
    # A column that rounds to a constant reveals nothing.
    informative_names = [name for name, column in zip(names, scores.T, strict=True) if len(set(column)) > 2]
    assert set(informative_names) <= set(detected) <= set(names)


@pytest.mark.parametrize("threshold", [0.5, 0.3])
def test_a_single_binary_score_is_detected(threshold):
    columns, logits = generate_cases(0, 2)
    margin = logits[:, 1] - logits[:, 0]
    probability = 1 / (1 + np.exp(-margin))
    scores = {"q": probability.round(3)} | ({"m": margin} if threshold == 0.5 else {})
    assert detect_columns(columns | scores, (probability > threshold).astype(int), ["0", "1"]) == list(scores)


def test_copies_and_model_outputs_are_detected_and_the_cases_text_is_not():
    columns, logits = generate_cases(0, 4)
    predicted = logits.argmax(axis=1)
    names = np.array(LABELS)[predicted]
    revealing = {
        "code": 7 * predicted,
        "second model": np.where(np.arange(ROW_COUNT) % 5, names, "other"),
        "rationale": [f"Case {index} is about: {name.upper()}." for index, name in enumerate(names)],
    }
    text = {"message": [f"My {name} problem, number {index}" for index, name in enumerate(names)]}
    assert detect_columns(columns | text | revealing, predicted) == list(revealing)


def test_the_only_description_of_a_case_stays_visible():
    predicted = np.arange(ROW_COUNT) % 2
    assert detect_columns({"type": np.array(["X", "Y"])[predicted]}, predicted) == []


def test_a_measurement_that_decides_the_prediction_stays_visible():
    heights = np.random.default_rng(0).uniform(1, 100, ROW_COUNT)
    columns = {"height": heights, "age": heights[::-1]}
    assert detect_columns(columns, (heights > 50).astype(int), ["cut", "keep"]) == []
