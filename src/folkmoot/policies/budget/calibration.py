"""Step 2: correct the scorer's risks by how they fare on answers that it has not seen.

A fitted scorer explains its own errors away, and carries what it learns on doubtful cases too far into the
safe ones. Both make it too sure of the cases that it is about to decide. So each blind answer is compared
with its leave-one-out risk r, and two numbers are fitted by weighted ridge regression:

    calibrated risk = r + (1 - r) * (blind_spot + stretch * r)
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import numpy.typing as npt

from folkmoot.policies.budget.constants import (
    BLIND_SPOT_PRIOR,
    CALIBRATION_VARIANCE_FLOOR,
    LOW_RISK,
    STRETCH_PRIOR,
    STRETCH_RANGE,
)

Array = npt.NDArray[np.float64]
Risk = TypeVar("Risk", float, Array)


@dataclass(frozen=True)
class Calibration:
    """The share of cases that fool the panel however safe they look, and how far other risks are too low."""

    blind_spot: float = 0.0
    stretch: float = 0.0

    def __call__(self, risk: Risk) -> Risk:
        return risk + (1 - risk) * (self.blind_spot + self.stretch * risk)


def calibrate(stated: Array, wrong: Array, times: Array, share: float = 1.0) -> Calibration:
    """`times` counts each answer. `share` is the part of all blind spots that these losses may have."""
    weights = times * (stated < LOW_RISK) / (stated + CALIBRATION_VARIANCE_FLOOR)
    means, spreads = np.array([BLIND_SPOT_PRIOR, STRETCH_PRIOR]).T
    means[0] *= share
    shapes, precision = np.stack([1 - stated, stated * (1 - stated)]), spreads**-2.0
    weighted = shapes * weights
    blind_spot, stretch = np.linalg.solve(
        np.diag(precision) + weighted @ shapes.T, precision * means + weighted @ (wrong - stated)
    )
    return Calibration(float(np.clip(blind_spot, 0, 0.5)), float(np.clip(stretch, *STRETCH_RANGE)))
