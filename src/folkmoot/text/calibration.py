"""Turn held-out regression outputs into probabilities, and test whether they beat the base rates."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from folkmoot.text.features import Floats

# The log likelihood that the text must gain over the base rates. By chance, about one fit in 500 does.
LEAST_GAIN = 5.0
# A weak prior on each coefficient, which keeps it finite when the answers are perfectly separable.
_PRECISION = 0.02
_MOST_STEPS = 25


def calibrate(
    base: Floats, signals: list[Floats], answers: NDArray[np.intp], weights: Floats
) -> Floats | None:
    """Coefficients, none negative, for softmax(base + the sum of coefficient * signal).

    `base` and each signal have a row for each answer and a column for each option. Returns None if the
    signals add too little.
    """
    from scipy.optimize import minimize

    stacked, rows = np.stack(signals).astype(np.float64), np.arange(len(answers))
    observed = stacked[:, rows, answers] @ weights

    def loss(coefficients: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        logits = base + np.tensordot(coefficients, stacked, 1)
        logits -= logits.max(axis=1, keepdims=True)
        odds = np.exp(logits)
        totals = odds.sum(axis=1)
        value = weights @ (np.log(totals) - logits[rows, answers])
        slope = np.tensordot(stacked, odds * (weights / totals)[:, None], 2) - observed
        return value + _PRECISION * coefficients @ coefficients / 2, slope + _PRECISION * coefficients

    start = np.zeros(len(signals))
    limits = {"maxiter": _MOST_STEPS, "ftol": 1e-5}
    best = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=[(0, None)] * len(start), options=limits)
    return best.x.astype(np.float32) if loss(start)[0] - best.fun >= LEAST_GAIN else None
