"""Where the threshold stands, and how often the cases within it are checked."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import numpy.typing as npt

Risk = TypeVar("Risk", float, npt.NDArray[np.float64])

_LEAST_CHECK, _MOST_CHECK = 0.01, 0.5


@dataclass(frozen=True)
class Calibration:
    """The share of cases that fool the panel however safe they look, and how far the other risks stretch."""

    blind_spot: float = 0.0
    stretch: float = 0.0

    def __call__(self, risk: Risk) -> Risk:
        return risk + (1 - risk) * (self.blind_spot + self.stretch * risk)


@dataclass(frozen=True)
class Limits:
    """Until the next study, a case is decided alone if the scorer's risk is at most `threshold`."""

    threshold: float = 0.0
    # How many cases are freed by one more error to spend, and how much a spot check is worth.
    price: float = 0.0
    checking: float = 0.0
    # The error rate to expect from the safest cases, and the errors thought to be over budget so far.
    best_error: float = 0.0
    overspent: float = 0.0
    calibrated: Calibration = Calibration()

    @property
    def least_probability(self) -> float:
        return 1 - self.calibrated(self.threshold)

    def check_chance(self, risk: float) -> float:
        """A spot check narrows the bound. It costs a review, less the budget that the case would have used.

        These chances balance the two (Neyman's allocation).
        """
        cost = max((self.threshold - risk) * self.price, 0.15)
        chance = self.checking * math.sqrt(risk * (1 - risk) / cost)
        return round(min(_MOST_CHECK, max(_LEAST_CHECK, chance)), 3)
