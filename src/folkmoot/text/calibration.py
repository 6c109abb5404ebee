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
_TOLERANCE = 0.01


def calibrate(
    base: Floats, signals: list[Floats], answers: NDArray[np.intp], weights: Floats
) -> Floats | None:
    """Coefficients, none negative, for softmax(base + the sum of coefficient * signal).

    `base` and each signal have a row for each answer and a column for each option. Returns None if the
    signals add too little.
    """
    stacked, rows = np.stack(signals).astype(np.float64), np.arange(len(answers))
    observed = stacked[:, rows, answers] @ weights

    def evaluate(coefficients: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        logits = base + np.tensordot(coefficients, stacked, 1)
        logits -= logits.max(axis=1, keepdims=True)
        odds = np.exp(logits)
        totals = odds.sum(axis=1)
        loss = weights @ (np.log(totals) - logits[rows, answers])
        return loss + _PRECISION * coefficients @ coefficients / 2, odds / totals[:, None]

    # Newton's method, on those coefficients that are not pressed against zero.
    best = np.zeros(len(signals))
    loss, probabilities = evaluate(best)
    base_loss = loss
    for _ in range(_MOST_STEPS):
        weighted = stacked * probabilities
        means = weighted.sum(axis=2)
        slope = means @ weights - observed + _PRECISION * best
        curvature = np.tensordot(weighted * weights[:, None], stacked, ((1, 2), (1, 2)))
        curvature += _PRECISION * np.eye(len(best)) - (means * weights) @ means.T
        free, step = (best > 0) | (slope < 0), np.zeros(len(best))
        step[free] = np.linalg.solve(curvature[np.ix_(free, free)], slope[free])
        if (blocked := (best == 0) & (step > 0)).any():
            free, step = free & ~blocked, np.zeros(len(best))
            step[free] = np.linalg.solve(curvature[np.ix_(free, free)], slope[free])
        if step @ slope < _TOLERANCE:
            break
        for halvings in range(_MOST_STEPS):
            tried = np.maximum(0, best - step / 2**halvings)
            if (found := evaluate(tried))[0] < loss:
                best, (loss, probabilities) = tried, found
                break
        else:
            break
    return best.astype(np.float32) if base_loss - loss >= LEAST_GAIN else None
