"""Kernel ridge regression with exact leave-one-out predictions.

See Rasmussen and Williams, Gaussian Processes for Machine Learning, section 5.4.2.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.linalg import lapack

from folkmoot.text.features import Floats

PENALTY = 0.7
# A feature in more than this share of the rows is multiplied faster as a dense column.
_DENSE_SHARE = 1 / 25
# LAPACK holds Python's lock, so it gets only blocks this small. The rest is left to numpy, which does not.
_BLOCK = 192
# The kernel is built in pieces, to bound the memory that it takes on the way.
_ROWS_AT_ONCE = 400
_COLUMNS_AT_ONCE = 2_000


class Solution(NamedTuple):
    """One regression: each row's dual weights, its fitted values, and the variance of those."""

    duals: Floats
    fitted: Floats
    variances: Floats

    def without(self, rows: NDArray[np.intp], targets: Floats, weights: Floats) -> Floats:
        """What would be predicted for each example, on its row, had it been left out of the fit."""
        leverage = np.clip(weights * self.variances[rows] / PENALTY, 0, 0.99)[:, None]
        held_out: Floats = (self.fitted[rows] - leverage * targets) / (1 - leverage)
        return held_out


class Ridge:
    """Factors the kernel once. Any number of leading rows can then be fitted by themselves."""

    def __init__(self, features: sparse.csr_array, weights: Floats) -> None:
        self._noise = PENALTY / weights
        self._inverse_factor = _kernel(features)
        self._inverse_factor[np.diag_indices(len(weights))] += self._noise
        _invert_factor(self._inverse_factor)

    def solve(self, targets: Floats) -> Solution:
        """Fit the first `len(targets)` rows."""
        count = len(targets)
        factor, noise = self._inverse_factor[:count, :count], self._noise[:count]
        duals = factor.T @ (factor @ targets)
        precisions = np.einsum("ij,ij->j", factor, factor)
        return Solution(duals, targets - noise[:, None] * duals, noise - noise**2 * precisions)


def _kernel(features: sparse.csr_array) -> Floats:
    """The rows' inner products. Only those on and below the diagonal are complete."""
    size = features.shape[0]
    counts = np.bincount(features.indices, minlength=features.shape[1])
    is_common = counts > max(8, _DENSE_SHARE * size)
    common, rare = _columns(features, is_common), _columns(features, ~is_common & (counts > 1))
    kernel = np.zeros((size, size), np.float32)
    for start in range(0, size, _ROWS_AT_ONCE):
        end = start + _ROWS_AT_ONCE
        kernel[start:, start:end] = (rare[start:] @ rare[start:end].T).toarray()
    for piece in range(common.shape[1] // _COLUMNS_AT_ONCE + 1):
        dense = _columns(common, np.arange(common.shape[1]) // _COLUMNS_AT_ONCE == piece).toarray()
        kernel += dense @ dense.T
    kernel[np.diag_indices(size)] += _columns(features, counts == 1).power(2).sum(axis=1)
    return kernel


def _columns(features: sparse.csr_array, wanted: NDArray[np.bool_]) -> sparse.csr_array:
    return sparse.csr_array(features[:, np.flatnonzero(wanted)])


def _invert_factor(matrix: Floats) -> None:
    """Overwrite a positive definite matrix (its lower half is read) with its inverse Cholesky factor."""
    if len(matrix) <= _BLOCK:
        matrix[:] = lapack.strtri(np.linalg.cholesky(matrix), lower=1)[0]
        return
    half = len(matrix) // 2
    first, second = matrix[:half, :half], matrix[half:, half:]
    _invert_factor(first)
    below = matrix[half:, :half] @ first.T
    second -= below @ below.T
    _invert_factor(second)
    matrix[half:, :half] = -(second @ below) @ first
    matrix[:half, half:] = 0
