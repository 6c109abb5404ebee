"""The features of many cases at once, as matrices."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
import numpy.typing as npt
from scipy import sparse

from folkmoot.policies.budget.constants import MOST_DENSE_ROWS
from folkmoot.policies.budget.scoring.features import Candidates, Effect

Array = npt.NDArray[np.float64]
Mask = npt.NDArray[np.bool_]
Places = npt.NDArray[np.intp]
# A SciPy sparse array, or for a few cases a NumPy one. Only operators that both have are used on it.
Matrix = Any


class Design:
    """One row for each candidate of each case. The scores are `by_term @ to_effects @ effects`.

    Attributes:
        effects: The effect that each column of `to_effects` stands for.
        choices: The choice in each row.
        first: The first row of each case.
        case_of: The case of each row.
    """

    def __init__(self, cases: Sequence[Candidates]) -> None:
        choices, lengths, terms, values = zip(*cases, strict=True)
        used = list(chain.from_iterable(terms))
        columns = {term: n for n, term in enumerate(dict.fromkeys(used))}
        self._dense = sum(map(len, choices)) <= MOST_DENSE_ROWS
        self.by_term = self._rows(
            np.fromiter(chain.from_iterable(values), float, len(used)),
            np.fromiter(map(columns.__getitem__, used), np.int32, len(used)),
            list(chain.from_iterable(lengths)),
        )
        effects: dict[Effect, int] = {}
        places = [effects.setdefault(effect, len(effects)) for term in columns for effect in term.effects]
        self.to_effects = self._rows(
            np.ones(len(places)), np.array(places), [len(t.effects) for t in columns]
        )
        self.effects = list(effects)
        self.choices = np.array(list(chain.from_iterable(choices)), object)
        self._counts = np.fromiter(map(len, choices), np.intp)
        self.first = self._counts.cumsum() - self._counts
        self.case_of = np.repeat(np.arange(len(cases)), self._counts)

    def chances(self, effects: Array) -> Array:
        """The softmax of the scores within each case."""
        scores = self.by_term @ (self.to_effects @ effects)
        odds = np.exp(np.maximum(scores - np.maximum.reduceat(scores, self.first)[self.case_of], -200))
        chances: Array = odds / np.add.reduceat(odds, self.first)[self.case_of]
        return chances

    def best(self, chances: Array) -> Places:
        """The row of each case's likeliest listed choice."""
        listed = chances * self.choices.astype(bool)
        rows: Places = np.lexsort((-listed, self.case_of))[self.first]
        return rows

    def by_case(self, weights: Array) -> Matrix:
        """For each case, the weighted sum of its rows of `by_term`."""
        return self._rows(weights, np.arange(len(weights)), self._counts) @ self.by_term

    def _rows(self, values: Array, columns: npt.NDArray[np.integer], lengths: list[int] | Places) -> Matrix:
        if not self._dense:
            return sparse.csr_array((values, columns, np.append(0, np.cumsum(lengths))))
        matrix = np.zeros((len(lengths), columns.max() + 1))
        np.add.at(matrix, (np.repeat(np.arange(len(lengths)), lengths), columns), values)
        return matrix
