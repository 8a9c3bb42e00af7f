"""How much an answer about each of some cases is expected to teach about the decisions that are open.

The unknowns are taken to be jointly normal. An answer then moves each open decision by an amount whose variance is
known beforehand. Where more answers will follow, the loss that it saves is about proportional to that variance,
weighted by how close the decision is and what hangs on it. This holds even if no single answer could change a decision.
"""

from dataclasses import dataclass

import numpy as np

from app.engine.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Leverage:
    cross: Floats  # [decision, case] -> covariance, times the root of the decision's weight
    among: Floats  # [case, case] -> covariance of the answers, noise included

    def gains(self) -> Floats:
        return np.asarray(np.einsum("dc,dc->c", self.cross, self.cross) / np.maximum(self.among.diagonal(), 1e-9))

    def after(self, asked: Ints) -> Leverage:
        """What is left to teach once those cases are answered, whatever the answers turn out to be."""
        if not len(asked):
            return self
        values, vectors = np.linalg.eigh(self.among[np.ix_(asked, asked)].astype(float))
        whiten = (vectors / np.sqrt(np.maximum(values, 1e-9))).astype(self.among.dtype)
        shared = self.among[:, asked] @ whiten
        return Leverage(self.cross - self.cross[:, asked] @ whiten @ shared.T, self.among - shared @ shared.T)
