"""Scores, their spread, and the confidences that stand apart."""

from __future__ import annotations

import math
import statistics
from collections.abc import Iterable

from folkmoot.deliberation.analyses import Analysis, Weights, select
from folkmoot.deliberation.settings import DEFAULTS, Settings
from folkmoot.models import Value
from folkmoot.tally import TOLERANCE


class Scores(Value):
    """Each author's score, and statistics of the panel's confidences.

    `scores` is confidence x weight by author; those who abstain have none. The other fields describe the
    weighted confidences. There is no mean when all weights are zero.
    """

    scores: dict[str, float]
    mean: float | None = None
    variance: float | None = None
    deviation: float | None = None
    outliers: tuple[str, ...] = ()


def score(
    analyses: Iterable[Analysis],
    *,
    problem: str | None = None,
    weights: Weights = None,
    settings: Settings = DEFAULTS,
) -> Scores:
    chosen = select(analyses, problem)
    confidence, weight = chosen.confidence, chosen.weights(weights)
    scores = {author: confidence[author] * weight[author] for author in confidence}
    median = statistics.median(confidence.values() or [0])
    outliers = tuple(a for a in confidence if abs(confidence[a] - median) > settings.outlier + TOLERANCE)
    if not (total := math.fsum(weight.values())):
        return Scores(scores=scores, outliers=outliers)
    mean = math.fsum(scores.values()) / total
    variance = math.fsum(weight[a] * (confidence[a] - mean) ** 2 for a in confidence) / total
    return Scores(scores=scores, mean=mean, variance=variance, deviation=variance**0.5, outliers=outliers)
