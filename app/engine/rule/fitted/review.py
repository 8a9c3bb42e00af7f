"""Answers that look mistaken."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from app.engine.rule.fitted.standing import Standing

SLIPS = 0.1  # for this purpose nobody is taken to be faultless, whatever the premises say
SUSPECT = 0.5


@dataclass(frozen=True)
class Suspect:
    saying: int
    likelier: int  # label
    chance: float  # that the answer is wrong


def find_suspects(standing: Standing) -> list[Suspect]:
    """Each case is judged by a model that was not shown it, and by all that was said of it. The worst come first."""
    evidence = standing.evidence
    labels = evidence.fits.shape[1]
    logs = np.log(np.maximum(standing.fit.held_out, 1e-30))
    np.add.at(logs, evidence.cases, np.log(np.maximum(evidence.fits, SLIPS / (labels - 1))))
    truth = softmax(logs, axis=1)
    wrong, likeliest = 1 - truth[evidence.cases, evidence.labels], truth.argmax(axis=1)[evidence.cases]
    doubted = np.flatnonzero((wrong >= SUSPECT) & (likeliest != evidence.labels))
    return [
        Suspect(one, int(likeliest[one]), float(wrong[one])) for one in doubted[np.argsort(-wrong[doubted])].tolist()
    ]
