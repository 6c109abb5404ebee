"""The mean of a finite population, from rounds of rows drawn with known, unequal chances.

Each round gives its own unbiased estimate of the total: the answers from earlier rounds, plus the predictions
for all other rows, plus each newly drawn row's prediction error divided by its chance. That is active
inference (arXiv 2403.03208), without replacement. The rounds are averaged with weights that depend on their
sizes alone. The interval is a large-sample one, with corrections for skew and for errors too rare to be seen.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

Array = NDArray[np.float64]
Mask = NDArray[np.bool_]

_QUANTILE = 0.975
# With no error in the sample, the interval still allows for about 3.7, as an exact Poisson bound does.
_UNSEEN_ERRORS = 3.0


class Round(NamedTuple):
    """`frame` marks the rows that it stands for. `chances` is above 0 for those that it drew."""

    frame: Mask
    chances: Array


class Values(NamedTuple):
    """Each row's prediction, its answer or NaN, and the least and the most that its answer can be.

    All lie from 0 to 1. A row with no answer can have any value.
    """

    predicted: Array
    answers: Array
    least: Array
    most: Array


class Interval(NamedTuple):
    """`unknown` is the part of the half-width that comes from missing answers, and not from sampling."""

    mean: float
    low: float
    high: float
    unknown: float


def chances_for(priority: Array, size: int) -> Array:
    """Chances in proportion to `priority`, none above 1, that add up to `size`."""
    chances = np.ones(len(priority))
    free = np.full(len(priority), size < len(priority))
    while free.any():
        chances[free] = priority[free] * (size - (~free).sum()) / priority[free].sum()
        if not (certain := free & (chances >= 1)).any():
            break
        chances[certain], free = 1.0, free & ~certain
    return chances


def draw_systematically(chances: Array, start: float) -> Mask:
    """Draw each row with exactly its chance, evenly along their order. `start` is uniform from 0 to 1."""
    ends = np.concatenate([[0.0], np.cumsum(chances)])
    ends[-1] = round(ends[-1])
    drawn: Mask = np.diff(np.floor(ends + start)) > 0
    return drawn


class Design:
    """What the rounds make each drawn row stand for."""

    def __init__(self, rounds: Sequence[Round], rows: int) -> None:
        frames = np.array([each.frame for each in rounds], dtype=bool).reshape(len(rounds), rows)
        chances = np.array([each.chances for each in rounds]).reshape(len(rounds), rows)
        drawn = chances > 0
        known = np.cumsum(drawn, axis=0) - drawn > 0
        # A row's weights add up to 1 over the rounds that stood for it, so rows may join or leave.
        left = (frames & ~known).sum(axis=1)
        sizes = (drawn & (chances < 1)).sum(axis=1)
        after = left - drawn.sum(axis=1)
        # With equal chances these weights give the plain sample mean. A census needs no other round.
        shares = np.where(after > 0, sizes / np.maximum(left * after, 1), 1e9)
        weights = shares[:, None] * (frames | known)
        self.covered: Mask = weights.sum(axis=0) > 0
        weights /= np.where(self.covered, weights.sum(axis=0), 1)
        self.drawn: Mask = chances.sum(axis=0) > 0
        self._chance = np.where(self.drawn, chances.sum(axis=0), 1)
        self._expansion = (weights * drawn).sum(axis=0) / self._chance
        self._stands_for = self._expansion + (weights * known).sum(axis=0)

    def interval(self, values: Values, part: Mask) -> Interval:
        """The mean of the rows in `part`, with its 95% interval."""
        rows, predicted = part.sum(), values.predicted
        stands_for = np.where(self.covered, self._stands_for, 1) * part
        errors = np.nan_to_num(values.answers - predicted)
        mean, low, high = [
            (predicted[part].sum() + stands_for @ error) / rows
            for error in (errors, values.least - predicted, values.most - predicted)
        ]
        unknown = float(high - low) / 2
        low -= self._margins(values.least - predicted, part)[0] / rows
        high += self._margins(values.most - predicted, part)[1] / rows
        # Whatever the sample suggests, the mean lies between these.
        floor, ceiling = values.least[part].mean(), values.most[part].mean()
        low, mean, high = np.clip([min(low, mean), mean, max(high, mean)], floor, ceiling).tolist()
        return Interval(mean, low, high, unknown)

    def _margins(self, errors: Array, part: Mask) -> tuple[float, float]:
        """How far the total may lie below and above its estimate."""
        sampled = part & (self._chance < 1)
        if not (part & self.covered & ~self.drawn).any() and not sampled.any():
            return 0.0, 0.0
        if sampled.sum() < 2:
            return np.inf, np.inf
        expansion, left = self._expansion[sampled], 1 - self._chance[sampled]
        terms = expansion * errors[sampled]
        unseen = _UNSEEN_ERRORS * np.mean(left * expansion**2)
        variance = np.hypot(left @ terms**2, unseen)
        quantile = stdtrit(sampled.sum() - 1, _QUANTILE)
        # The first term of the Cornish-Fisher expansion of a studentised sum.
        shift = (left * (2 * left - 1)) @ terms**3 / variance * (2 * quantile**2 + 1) / 6
        margin = quantile * np.sqrt(variance)
        return float(margin - shift), float(margin + shift)
