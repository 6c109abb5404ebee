"""Fit the scorer to the answers, and say how uncertain its forecasts of errors are.

The posterior is the Laplace approximation: the most probable effects, and the curvature there.
"""

from __future__ import annotations

import threading
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import NamedTuple

import numpy as np
import numpy.typing as npt
from scipy import linalg, sparse, special
from threadpoolctl import ThreadpoolController

from folkmoot.policies.budget.scoring.features import PRIORS, Candidates, Key, candidates
from folkmoot.policies.budget.scoring.model import Model
from folkmoot.policies.budget.votes import Example, View

Array = npt.NDArray[np.float64]

# The fit's cost is cubic in the number of effects. Those least used stay at their priors.
_MOST_EFFECTS = 500
# The stated spread of a kind of effect counts for as much as this many well-measured effects.
_SPREAD_WEIGHT = 1.5
# An answer counts for this much if the reviewer could see a recommendation.
_SHOWN_WEIGHT = 0.5
# All the answers from before the panel changed count for no more than this many.
_EARLIER_ANSWERS = 300

_LIBRARIES = ThreadpoolController()
_ONE_AT_A_TIME = threading.Lock()


@contextmanager
def on_one_core() -> Iterator[None]:
    """These matrices are small: waking BLAS's threads for them costs more than the arithmetic."""
    with _ONE_AT_A_TIME, _LIBRARIES.limit(limits=1, user_api="blas"):
        yield


class Design:
    """The candidates of many cases as a sparse matrix by term, and a matrix from terms to effects."""

    def __init__(self, cases: Sequence[Candidates]) -> None:
        choices, lengths, terms, sizes = zip(*cases, strict=True)
        used = list(chain.from_iterable(terms))
        columns = {term: n for n, term in enumerate(dict.fromkeys(used))}
        self.by_term = _rows(
            np.fromiter(chain.from_iterable(sizes), float, len(used)),
            np.fromiter(map(columns.__getitem__, used), np.int32, len(used)),
            list(chain.from_iterable(lengths)),
        )
        keys: dict[Key, int] = {}
        places = [keys.setdefault(key, len(keys)) for term in columns for key in term.effects]
        self.to_effects = _rows(np.ones(len(places)), np.array(places), [len(t.effects) for t in columns])
        self.keys = list(keys)
        self._counts = np.fromiter(map(len, choices), np.intp)
        self.first = self._counts.cumsum() - self._counts
        self.case_of = np.repeat(np.arange(len(cases)), self._counts)

    def chances(self, effects: Array) -> Array:
        scores = self.by_term @ (self.to_effects @ effects)
        odds = np.exp(np.maximum(scores - np.maximum.reduceat(scores, self.first)[self.case_of], -200))
        chances: Array = odds / np.add.reduceat(odds, self.first)[self.case_of]
        return chances

    def by_case(self, weights: Array) -> sparse.csr_array:
        """For each case, the weighted sum of its candidates' terms."""
        sums: sparse.csr_array = _rows(weights, np.arange(len(weights)), self._counts) @ self.by_term
        return sums


def _rows(values: Array, columns: npt.NDArray[np.integer], lengths: npt.ArrayLike) -> sparse.csr_array:
    return sparse.csr_array((values, columns, np.append(0, np.cumsum(lengths))))


class Posterior:
    def __init__(self, examples: Mapping[Example, int], start: Model, doubt: float = 1.0) -> None:
        """`examples` are counted. `doubt` widens the priors."""
        self.model, self._doubt = start, doubt
        self._places: dict[Key, int] = {}
        self._factor: Array = np.zeros((0, 0))
        if examples:
            self._fit(examples)

    def _spreads(self, keys: Sequence[Key]) -> Array:
        return np.array([self.model.spreads.get(key[0]) or self._doubt * PRIORS[key[0]][1] for key in keys])

    def _fit(self, examples: Mapping[Example, int]) -> None:
        cases = [candidates(e.view, e.shown, e.earlier) for e in examples]
        design = Design(cases)
        answered = design.first + np.array(
            [one.place(e.answer) for e, one in zip(examples, cases, strict=True)]
        )
        weights = np.array([n if e.shown is None else n * _SHOWN_WEIGHT for e, n in examples.items()], float)
        earlier = np.array([e.earlier for e in examples])
        weights[earlier] *= _EARLIER_ANSWERS / (_EARLIER_ANSWERS + weights[earlier].sum())
        row_weights = weights[design.case_of]

        spreads, means = self._spreads(design.keys), np.array([PRIORS[key[0]][0] for key in design.keys])
        use = spreads**2 * (row_weights @ abs(design.by_term) @ design.to_effects)
        free = np.sort(np.argsort(-use, kind="stable")[:_MOST_EFFECTS])
        keys, to_free, precision = (
            [design.keys[n] for n in free],
            design.to_effects[:, free],
            spreads[free] ** -2,
        )
        to_free_t, by_term_t = to_free.T.tocsr(), design.by_term.T

        def at(offsets: Array) -> tuple[float, Array]:
            effects = means.copy()
            effects[free] += offsets
            chances = design.chances(effects)
            return float(precision @ offsets**2 / 2 - weights @ np.log(chances[answered])), chances

        offsets = np.array([self.model.effect(key) for key in keys]) - means[free]
        loss, chances = at(offsets)
        for _ in range(25):
            expected = row_weights * chances
            mean = design.by_case(np.sqrt(row_weights) * chances)
            curvature = by_term_t @ design.by_term.multiply(expected[:, None]) - mean.T @ mean
            hessian = (to_free_t @ curvature @ to_free).toarray() + np.diag(precision)
            self._factor = linalg.cholesky(hessian, lower=True, check_finite=False)
            expected[answered] -= weights
            slope = to_free_t @ (by_term_t @ expected) + precision * offsets
            step = linalg.cho_solve((self._factor, True), slope, check_finite=False)
            while (tried := at(offsets - step))[0] > loss + 1e-6:  # a full Newton step can overshoot
                step /= 2
            offsets, gain, (loss, chances) = offsets - step, loss - tried[0], tried
            if gain < 0.5 + len(examples) / 500:
                break
        self._places = {key: n for n, key in enumerate(keys)}
        inverse = linalg.solve_triangular(self._factor, np.eye(len(keys)), lower=True, check_finite=False)
        measured = 1 - precision * (inverse**2).sum(axis=0)
        self.model = Model(
            list(zip(keys, (means[free] + offsets).tolist(), strict=True)),
            self._learn_spreads(keys, offsets, measured),
        )

    def _learn_spreads(self, keys: Sequence[Key], offsets: Array, measured: Array) -> dict[str, float]:
        """Shrink a kind of effect less if its members turn out to differ widely (MacKay's rule)."""
        squares: Counter[str] = Counter()
        counts: Counter[str] = Counter()
        for key, offset, share in zip(keys, offsets.tolist(), measured.tolist(), strict=True):
            if len(key) > 1:
                squares[key[0]] += offset**2
                counts[key[0]] += share
        return {
            kind: (
                (_SPREAD_WEIGHT * (self._doubt * PRIORS[kind][1]) ** 2 + squares[kind])
                / (_SPREAD_WEIGHT + counts[kind])
            )
            ** 0.5
            for kind in counts
        }

    def outlook(self, cases: Sequence[tuple[View, str | None]]) -> Outlook:
        """For each view with the option that was chosen, or None for the best."""
        listed = [candidates(view, None, False) for view, _ in cases]
        design = Design(listed)
        chances = design.chances(np.array([self.model.effect(key) for key in design.keys]))
        eligible = chances * [choice is not None for one in listed for choice in one.choices]
        chosen = np.lexsort((-eligible, design.case_of))[design.first]
        for n, (_, choice) in enumerate(cases):
            if choice is not None:
                chosen[n] = design.first[n] + listed[n].place(choice)
        right = chances[chosen]
        slopes = chances * right[design.case_of]
        slopes[chosen] -= right
        choices = [
            one.choices[place] for one, place in zip(listed, (chosen - design.first).tolist(), strict=True)
        ]
        return Outlook(choices, 1 - right, design.by_case(slopes), design, self)

    def variances(self, keys: Sequence[Key], slopes: sparse.csr_array) -> tuple[Array, Array]:
        """For each row of slopes by effect: its variance from the fitted effects, and from the others."""
        places = np.array([self._places.get(key, -1) for key in keys])
        fitted = np.zeros((len(self._factor), slopes.shape[0]))
        fitted[places[places >= 0]] = slopes.tocsc()[:, np.flatnonzero(places >= 0)].toarray().T
        whitened = linalg.solve_triangular(self._factor, fitted, lower=True, check_finite=False)
        return (whitened**2).sum(axis=0), slopes.power(2) @ (self._spreads(keys) ** 2 * (places < 0))


class Outlook(NamedTuple):
    """Each case's choice, its chance of being wrong, and how that moves with the weight of each term."""

    choices: list[str | None]
    risk: Array
    slopes: sparse.csr_array
    design: Design
    posterior: Posterior

    def variance(self, counts: Array) -> Array:
        """How uncertain the expected errors are, for each row of counts by case."""
        slopes = sparse.csr_array(counts @ self.slopes @ self.design.to_effects)
        fitted, others = self.posterior.variances(self.design.keys, slopes)
        return fitted + others

    def left_out(self, wrong: Array) -> Array:
        """For answered cases: the risks that a fit without each one's own answer would have stated.

        One Newton step on the log odds takes the answer back, so there is no need to fit again.
        """
        risk = np.clip(self.risk, 1e-6, 1 - 1e-6)
        noise = risk * (1 - risk)
        variance = (
            self.posterior.variances(self.design.keys, self.slopes @ self.design.to_effects)[0] / noise**2
        )
        pull = (wrong - risk) * variance / np.maximum(1 - noise * variance, 0.1)
        stated: Array = special.expit(special.logit(risk) - pull)
        return stated
