"""The few directions in which a matrix varies most."""

import numpy as np
from scipy.linalg import lu, qr
from scipy.sparse import csr_array

from app.engine.arrays import Floats

SPARE = 10  # further directions, which make the wanted ones accurate


def principal_axes(matrix: csr_array | Floats, most: int, rounds: int = 4) -> tuple[Floats, Floats]:
    """The largest singular values, and [column, axis], by Halko, Martinsson and Tropp's randomised method (2011).

    scikit-learn has it too, but takes a second to load, which a specialist would wait for after a restart.
    """
    if not min(matrix.shape) or not (matrix.max() or matrix.min()):
        return np.zeros(1), np.zeros((matrix.shape[1], 1))
    matrix, count = matrix.astype(np.float32), min(most + SPARE, *matrix.shape)
    reached = matrix @ np.random.default_rng(0).standard_normal((matrix.shape[1], count), np.float32)
    for _ in range(rounds):
        reached = matrix @ _keep_apart(matrix.T @ _keep_apart(reached))
    basis = qr(reached, mode="economic", check_finite=False)[0]
    _, values, axes = np.linalg.svd((matrix.T @ basis).T, full_matrices=False)
    values, axes = values[:most], axes[:most]
    kept = values > 1e-4 * values[0]
    return values[kept], np.ascontiguousarray(axes[kept].T)


def _keep_apart(directions: Floats) -> Floats:
    """They span the same space, and rounding no longer draws them all to the first axis."""
    return np.asarray(lu(directions, permute_l=True, check_finite=False)[0])


def unit(points: Floats) -> Floats:
    return np.asarray(points / np.maximum(np.linalg.norm(points, axis=1, keepdims=True), 1e-12))
