"""Predict the value of a person's answer on each row, from the votes and the answers so far.

The model is a Bayesian logistic regression on values scaled to lie from 0 to 1. Its features come in groups,
and the answers themselves choose how much each group may matter (empirical Bayes, by MacKay's updates).
An answered row is predicted by the fit that leaves it out, which is cross-fitting with one row to a fold.
A poor predictor only widens the interval; it cannot bias the mean.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

Array = NDArray[np.float64]

_NEWTON_STEPS = 25
_PRIOR_UPDATES = 4
# A group's starting variance counts for as much as this many well-determined coefficients.
_PRIOR_STRENGTH = 1.0


class Group(NamedTuple):
    """Features, one row for each of the file's. Their coefficients start from this normal prior."""

    columns: Array
    variance: float
    mean: float = 0.0


class Prediction(NamedTuple):
    """For each row, the expected value and the expected square of its error."""

    value: Array
    variance: Array


def predict(groups: Sequence[Group], answers: Array) -> Prediction:
    """`answers` has NaN for each row that nobody has answered."""
    features = np.hstack([group.columns for group in groups])
    group_of = np.repeat(np.arange(len(groups)), [group.columns.shape[1] for group in groups])
    centre = np.array([group.mean for group in groups])[group_of]
    variances = start = np.array([group.variance for group in groups])
    answered = ~np.isnan(answers)
    x, y = features[answered], answers[answered]
    weights, noise = centre, 1.0
    for _ in range(_PRIOR_UPDATES):
        weights, covariance = _fit(x, y, centre, variances[group_of] / noise, weights)
        determined = 1 - np.diag(covariance) * noise / variances[group_of]
        moved = np.bincount(group_of, (weights - centre) ** 2, len(groups))
        counts = np.bincount(group_of, determined, len(groups))
        variances = (moved + _PRIOR_STRENGTH * start) / (counts + _PRIOR_STRENGTH)
        noise = _dispersion(y, expit(x @ weights))
    weights, covariance = _fit(x, y, centre, variances[group_of] / noise, weights)
    odds, doubt = features @ weights, ((features @ covariance) * features).sum(axis=1)
    # One Newton step takes a row's own answer out of the fit.
    fitted = expit(odds[answered])
    doubt[answered] /= 1 - fitted * (1 - fitted) * doubt[answered]
    odds[answered] -= doubt[answered] * (y - fitted)
    value = expit(odds / np.sqrt(1 + np.pi / 8 * noise * doubt))
    return Prediction(value, _dispersion(y, value[answered]) * value * (1 - value))


def _fit(x: Array, y: Array, centre: Array, variances: Array, weights: Array) -> tuple[Array, Array]:
    """The most probable coefficients, and their covariance."""

    def loss(weights: Array) -> float:
        odds = x @ weights
        return float(
            (np.logaddexp(0, odds) - y * odds).sum() + ((weights - centre) ** 2 / variances).sum() / 2
        )

    for _ in range(_NEWTON_STEPS):
        fitted = expit(x @ weights)
        curvature = (x.T * (fitted * (1 - fitted))) @ x + np.diag(1 / variances)
        step = np.linalg.solve(curvature, x.T @ (y - fitted) - (weights - centre) / variances)
        before = loss(weights)
        while loss(weights + step) > before + 1e-9:
            step /= 2
        weights = weights + step
        if np.abs(step).max() < 1e-2:
            break
    return weights, np.asarray(np.linalg.inv(curvature), dtype=float)


def _dispersion(y: Array, fitted: Array) -> float:
    """The answers' variance as a share of a coin's: 1 if all are at the ends, and less for a graded score."""
    return float(np.clip(1 - (y * (1 - y)).sum() / ((fitted * (1 - fitted)).sum() + 0.5), 0.05, 1))
