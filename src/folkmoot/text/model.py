"""A fitted text model, which gives an item's options their probabilities."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from folkmoot.models import Item
from folkmoot.text.excerpt import Excerpt, excerpt_of
from folkmoot.text.features import Floats, blocks_of, columns_of, hashes_of, plain, scales_of

MOST_SCORES = 10
_LEAST_PROBABILITY = 1e-5
_OPTION_LISTS_KEPT = 64

Scores = dict[str, float]


@dataclass(eq=False)
class TextModel:
    """A linear model on hashed features.

    Attributes:
        labels: The column of each option that it knows. The last column stands for any other option.
        idf: The inverse document frequency of each feature.
        usual_lengths: For each block of features, the mean sum of squared IDFs in an example.
        weights: A row for each feature and a column for each label.
        bias: The log base rate of each label.
    """

    labels: dict[str, int]
    idf: Floats
    usual_lengths: NDArray[np.float64]
    weights: Floats
    bias: Floats
    _places: dict[tuple[str, ...], NDArray[np.intp]] = field(default_factory=dict)

    def scores(self, item: Item) -> Scores | None:
        """Probabilities of the likeliest ten options. None if the model knows none of the item's options."""
        return self.scores_of(excerpt_of(item), item.options or ())

    def scores_of(self, excerpt: Excerpt, options: tuple[str, ...]) -> Scores | None:
        hashes = hashes_of(plain(excerpt))
        columns = columns_of(hashes, len(self.idf))
        idf, blocks = self.idf[columns], blocks_of(hashes)
        scales = scales_of(np.bincount(blocks, idf * idf), self.usual_lengths)
        logits = (idf * scales[blocks]) @ self.weights.take(columns, axis=0)
        return self.from_logits(logits + self.bias, options)

    def from_logits(self, logits: Floats, options: tuple[str, ...]) -> Scores | None:
        if (places := self._places.get(options)) is None:
            if len(self._places) >= _OPTION_LISTS_KEPT:
                self._places.clear()
            places = self._places[options] = places_of(options, self.labels)
        if self.labels.keys().isdisjoint(options):
            return None
        # Most items have a few options, and on those numpy takes three times as long as plain Python.
        offered: list[float] = logits[places].tolist()
        highest = max(offered)
        odds = [math.exp(logit - highest) for logit in offered]
        least = _LEAST_PROBABILITY * math.fsum(odds)
        total = math.fsum(odds) + least * len(odds)
        likeliest = sorted(range(len(odds)), key=odds.__getitem__, reverse=True)[:MOST_SCORES]
        return {options[place]: round((odds[place] + least) / total, 6) for place in likeliest}


def places_of(options: Sequence[str], labels: dict[str, int]) -> NDArray[np.intp]:
    return np.array([labels.get(option, len(labels)) for option in options], np.intp)
