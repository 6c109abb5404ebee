"""Bounds on how many of the cases decided alone are wrong, from the errors that spot checks caught.

A wrong case with odds `o` against a check is either missed or caught. Multiply a stake by `1 + b` for a
miss and by `1 - b * o` for a catch: whatever the bet `b`, the game is fair, because only the draw is
random. By Ville's inequality, a mixture of such stakes ever reaches `1 / risk` with a chance of at most
`risk`. Catches are seen and misses are not, so the bounds are the numbers of misses that keep it below that.
docs/report.md has the assumptions.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from folkmoot.estimators.chances import BANDS_PER_DOUBLING, LOWEST_BAND

Array = NDArray[np.float64]

# The bets are fixed before any data. Most of the stake is on those that suit chances from 2% to 30% and
# up to some hundreds of errors; the heavy tails serve the rest.
_STEPS = np.arange(-20, 13) / 2
_BETS = 0.025 * 2.0**_STEPS
_STAKES = (1 + _STEPS**2 / 5) ** -2
_LOG_STAKES = np.log(_STAKES / _STAKES.sum())
# One catch may cost a stake this much of itself at most, which caps the bet on rarely checked cases.
_MOST_LOST = 0.85


class Caught(NamedTuple):
    """Wrong spot checks, and the sum of their odds. A row is one report; a column is one band."""

    checks: Array
    odds: Array


def edges(bands: Sequence[int]) -> tuple[Array, Array]:
    """The least and the greatest odds in each band."""
    numbers = np.array(bands, dtype=float)
    least = np.where(numbers > LOWEST_BAND, 2 ** ((numbers - 1) / BANDS_PER_DOUBLING), 0)
    return least, 2 ** (numbers / BANDS_PER_DOUBLING)


def _log_stakes(bands: Sequence[int], caught: Caught, bets: Array) -> Array:
    """Each stake after the catches. The log is concave, so its chord across a band errs on the safe side."""
    least, most = edges(bands)
    at_most = (caught.odds - caught.checks * least) / (most - least)
    at_least = caught.checks - at_most
    stakes: Array = at_least @ np.log1p(-bets * least).T + at_most @ np.log1p(-bets * most).T
    stakes += _LOG_STAKES
    return stakes


def _reached(log_stakes: Array, risk: float) -> NDArray[np.bool_]:
    reached: NDArray[np.bool_] = np.exp(np.minimum(log_stakes + np.log(risk), 1)).sum(axis=-1) >= 1
    return reached


def most_wrong(bands: Sequence[int], alone: Array, caught: Caught, risk: float) -> Array:
    """The upper bound for each row. `bands` run from the highest odds down."""
    bets = np.minimum(_BETS[:, None], _MOST_LOST / edges(bands)[1])
    stakes, gains = _log_stakes(bands, caught, bets), np.log1p(bets).T
    before = np.cumsum(alone, axis=1) - alone
    low = np.zeros(len(alone))
    high: Array = alone.sum(axis=1)
    for _ in range(24):
        middle = (low + high) / 2
        # Misses gain least, and so hide best, among the cases that were least likely to be checked.
        too_many = _reached(stakes + np.clip(middle[:, None] - before, 0, alone) @ gains, risk)
        low, high = np.where(too_many, low, middle), np.where(too_many, middle, high)
    return high


def fewest_wrong(bands: Sequence[int], alone: Array, caught: Caught, risk: float) -> Array:
    """The lower bound for each row."""
    bets = -(_BETS / (1 + _BETS))[:, None]
    stakes, gains = _log_stakes(bands, caught, bets), np.log1p(bets).T
    low, high = np.zeros(len(alone)), alone.sum(axis=1)
    for _ in range(24):
        middle = (low + high) / 2
        too_few = _reached(stakes + middle[:, None] * gains, risk)
        low, high = np.where(too_few, middle, low), np.where(too_few, high, middle)
    return low
