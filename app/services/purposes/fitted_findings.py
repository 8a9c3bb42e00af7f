"""The result of a session on a fitted family, with names in place of numbers."""

from collections import Counter
from typing import Any

import numpy as np

from app.engine.rule.fitted.candidates import CandidateFit
from app.engine.rule.fitted.caveats import (
    count_unverified_labels,
    count_validation_answers,
    describe_skill,
    get_reported_loss,
    list_unseen_labels,
)
from app.engine.rule.fitted.duplicate_check import find_settled_duplicates
from app.engine.rule.fitted.learned.fitting import FeatureFit
from app.engine.rule.fitted.problem import FittedProblem
from app.engine.rule.fitted.standing import Standing, look_ahead
from app.portable.inputs import Inputs
from app.tables.sheet import whole_if_possible

FURTHER_ANSWERS = np.array([10.0, 30, 100, 300, 1000])


def describe_fit(problem: FittedProblem, standing: Standing, inputs: Inputs) -> dict[str, Any]:
    fit, survey, estimate = standing.fit, problem.survey, standing.estimate
    unlabelled_count = len(standing.evidence.grouping.unlabelled_rows)
    unasked = problem.stream.arrivals if problem.stream else unlabelled_count - len(standing.answers)
    more = FURTHER_ANSWERS[unasked >= FURTHER_ANSWERS]
    losses = look_ahead(problem, standing)(more).tolist()
    has_loss = get_reported_loss(problem, standing) is not None
    result = {
        "expected_loss_range": dict(zip(("low", "high"), estimate.interval, strict=True)) if has_loss else None,
        "expected_error_share": estimate.error_share if has_loss else None,
        "validation_answers": count_validation_answers(standing),
        "unseen_labels": list_unseen_labels(problem, standing),
        "unverified_labels": count_unverified_labels(problem, standing),
        "settled_duplicates": len(find_settled_duplicates(standing, standing.answers)),
        "warning": describe_skill(problem, standing),
        "receiving_cases": whole_if_possible(float(problem.receiving.sum())),
        "free_labels": len(survey.known) - len(survey.unlabelled),
        "outlook": [{"answers": int(n), "expected_loss": loss} for n, loss in zip(more, losses, strict=True)],
    }
    if isinstance(fit, CandidateFit):
        candidate_losses = (estimate.loss + fit.excess_losses).tolist()
        candidates = {
            inputs.names[one]: {"chance_best": float(fit.chance_best[one]), "expected_loss": candidate_losses[one]}
            for one in np.argsort(fit.losses, kind="stable").tolist()
        }
        return {"best_rule": inputs.names[fit.model.best], "candidates": candidates, **result}
    assert isinstance(fit, FeatureFit)
    expected = survey.cohort.weights @ estimate.risk.belief
    labels = {
        label: {"labelled": int(estimate.example_counts[i]), "expected_cases": float(expected[i])}
        for i, label in enumerate(problem.labels)
    }
    importance = Counter[str]()
    for name, share in zip(inputs.names, fit.importance.tolist(), strict=True):
        importance[name] += share
    return {"labels": labels, "features": dict(importance.most_common()), "text_columns": inputs.texts, **result}
