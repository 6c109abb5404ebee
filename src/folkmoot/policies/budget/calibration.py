"""Correct the scorer's risks by how its forecasts fare on answers that it has not seen.

A fitted scorer explains its own errors away, and carries what it learns on doubtful cases too far into the
safe ones. Both make it too sure of the cases that it is about to decide.
"""

from __future__ import annotations

import numpy as np

from folkmoot.policies.budget.scoring.fitting import Array
from folkmoot.policies.budget.threshold import Calibration

# Normal priors on the blind spot and on the stretch, as means and as standard deviations.
_MEANS, _SPREADS = (0.005, 0.0), (0.02, 0.2)
# Riskier forecasts than this say little of the cases that may be decided alone.
_LOW_RISK = 0.35
# Within these, a worse score is never the safer one.
_STRETCHES = (-0.3, 0.5)


def calibrate(stated: Array, wrong: Array, times: Array) -> Calibration:
    """A weighted regression of the errors that were not foreseen."""
    weights = times * (stated < _LOW_RISK) / (stated + 0.03)
    shapes, precision = np.stack([1 - stated, stated * (1 - stated)]), np.array(_SPREADS) ** -2.0
    weighted = shapes * weights
    blind_spot, stretch = np.linalg.solve(
        np.diag(precision) + weighted @ shapes.T, precision * _MEANS + weighted @ (wrong - stated)
    )
    return Calibration(float(np.clip(blind_spot, 0, 0.5)), float(np.clip(stretch, *_STRETCHES)))
