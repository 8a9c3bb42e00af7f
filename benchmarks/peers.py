"""Other libraries on the same work, with their default settings. Each search returns the rows that it measured."""

import warnings
from collections.abc import Callable
from importlib.util import find_spec

import numpy as np

from app.engine.search.features import Features
from app.tables.columns import Table
from app.tables.matching import numbers_in
from app.tables.prose import holds_prose

RANDOM_START = 6


def lacks(method: str) -> bool:
    return method in ("optuna", "baybe", "skactiveml") and find_spec(method) is None


def filled_numbers(features: Features) -> np.ndarray:
    """[feature, row], with the median where a number is missing, and without the features that never vary."""
    known = [values for values in features.numbers if not np.isnan(values).all()]
    filled = [np.where(np.isnan(values), np.nanmedian(values), values) for values in known]
    return np.array([values for values in filled if np.ptp(values)]).reshape(-1, features.size)


def optuna_search(features: Features, measure: Callable[[int], float], budget: int, seed: int) -> list[int]:
    """TPE proposes a point, and the nearest row not yet measured stands in for it."""
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    numbers, codes = filled_numbers(features), features.categories
    levels = [np.unique(column).tolist() for column in codes]
    study, rows = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed)), []
    for _ in range(budget):
        trial, gaps = study.ask(), np.zeros(features.size)
        for i, column in enumerate(numbers):
            gaps += ((column - trial.suggest_float(f"n{i}", column.min(), column.max())) / np.ptp(column)) ** 2
        for i, column in enumerate(codes):
            gaps += column != trial.suggest_categorical(f"c{i}", levels[i])
        gaps[rows] = np.inf
        rows.append(int(gaps.argmin()))
        study.tell(trial, measure(rows[-1]))
    return rows


def baybe_search(features: Features, measure: Callable[[int], float], budget: int, seed: int) -> list[int]:
    """A campaign over the distinct rows, after a few random ones."""
    import pandas as pd
    import torch
    from baybe import Campaign, Settings
    from baybe.parameters import CategoricalParameter, NumericalDiscreteParameter
    from baybe.searchspace import SearchSpace
    from baybe.targets import NumericalTarget

    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    numbers = {f"n{i}": column for i, column in enumerate(filled_numbers(features))}
    categories = {f"c{i}": column.astype(str) for i, column in enumerate(features.categories) if np.ptp(column)}
    frame = pd.DataFrame(numbers | categories).sample(frac=1, random_state=seed).drop_duplicates()
    parameters = [
        *(NumericalDiscreteParameter(name, np.unique(column)) for name, column in numbers.items()),
        *(CategoricalParameter(name, np.unique(column).tolist()) for name, column in categories.items()),
    ]
    space = SearchSpace.from_dataframe(frame.reset_index(drop=True), parameters)
    campaign = Campaign(space, NumericalTarget("distance", minimize=True), allow_recommending_already_measured=False)
    rows, chosen = [], frame.index[:RANDOM_START]
    with Settings(random_seed=seed):
        while len(rows := rows + chosen.tolist()) < min(budget, len(frame)):
            campaign.add_measurements(frame.loc[chosen].assign(distance=[measure(row) for row in chosen]))
            chosen = frame.index[campaign.recommend(batch_size=1).index]
    return rows


def margin_sampling(tables: list[Table], truths: list[np.ndarray], marks: tuple[int, ...], seed: int) -> list[float]:
    """scikit-activeml asks about the first table; its error on the second is returned at each mark.

    The model is a random forest or, for a table of text alone, logistic regression on TF-IDF.
    """
    from skactiveml.classifier import SklearnClassifier
    from skactiveml.pool import UncertaintySampling
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression

    warnings.simplefilter("ignore")
    labels, said = np.unique(np.concatenate(truths), return_inverse=True)
    if all(map(holds_prose, tables[0].cells)):
        words = TfidfVectorizer(sublinear_tf=True).fit(tables[0].cells[:, 0])
        model, (asked, judged) = LogisticRegression(C=10), (words.transform(t.cells[:, 0]).toarray() for t in tables)
    else:
        model, (asked, judged) = RandomForestClassifier(random_state=seed), (_one_hot(t, tables[0]) for t in tables)
    learner = SklearnClassifier(model, classes=np.arange(len(labels)), random_state=seed)
    strategy, known, found = UncertaintySampling("margin_sampling", random_state=seed), np.full(len(asked), np.nan), []
    for bought in range(1, marks[-1] + 1):
        row = strategy.query(asked, known, learner)[0]
        known[row] = said[row]
        if bought in marks:
            found.append(float((learner.fit(asked, known).predict(judged) != said[len(asked) :]).mean()))
    return found


def _one_hot(table: Table, like: Table) -> np.ndarray:
    columns = []
    for column, cells in zip(like.columns, like.cells, strict=True):
        if column.kind == "number":
            columns.append(numbers_in(table, column.name).fill_null(cells.median()).to_numpy())
        else:
            own = table.cells.get_column(column.name).cast(str)
            columns += [(own == level).fill_null(False).to_numpy() for level in cells.drop_nulls().unique().sort()]
    return np.column_stack(columns)
