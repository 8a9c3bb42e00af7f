"""How the expected loss is likely to fall with more answers: as a power of their number.

The rate is high while recent answers have been changing the rule's predictions. Once they have stopped, the loss that
is left is mostly noise that no answer removes. The constants were fitted to simulated sessions: see docs/benchmarks.md.
"""

import numpy as np

from app.engine.arrays import Floats
from app.engine.recalling import round_down
from app.engine.rule.fitted.standing import RECALLED_DIGITS

SCALE, LOSS_POWER, CHURN_POWER, SIZE_POWER = 1.7, 0.6, 0.45, 0.2
HEAD_START, SIZES_RECALLED, FASTEST = 4, 6, 2.5
LEAST_CHURN, FIRST_CHURN = 0.003, 0.3


def earlier_sizes(size: int) -> list[int]:
    """They reach back to about a third of the size."""
    sizes = [size]
    while len(sizes) <= SIZES_RECALLED and sizes[-1] > 1:
        sizes.append(round_down(sizes[-1] - 1, RECALLED_DIGITS))
    return sizes


def estimate_rate(size: float, relative_loss: float, churn: float) -> float:
    """Return the exponent of the power law after `size` labels.

    `relative_loss` is the loss as a share of a uniform guess's. `churn` is the mean share of predictions that differ
    from those at the earlier sizes.
    """
    churn += LEAST_CHURN + FIRST_CHURN * (size < HEAD_START)
    rate = SCALE * max(relative_loss, 1e-300) ** (LOSS_POWER - 1) * churn**CHURN_POWER
    return float(min(FASTEST, rate / (size + HEAD_START) ** SIZE_POWER))


def compute_decay(size: float, rate: float, answer_count: Floats) -> Floats:
    """Return the share of the loss that remains after `answer_count` more answers."""
    return np.asarray((1 + answer_count / (size + HEAD_START)) ** -rate)
