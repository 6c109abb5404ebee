"""Fit the scorer to labelled cases.

The fit maximises the weighted log likelihood plus the log of the normal priors, by Newton's method. Its
uncertainty is the Laplace approximation: a normal posterior whose precision is the Hessian at the maximum
(Bishop, Pattern Recognition and Machine Learning, section 4.4).
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
from scipy import linalg
from scipy.linalg import lapack

from folkmoot.policies.budget.constants import (
    FIT_TOLERANCE,
    FIT_TOLERANCE_ANSWERS,
    MOST_EFFECTS,
    MOST_FIT_STEPS,
    OUTSIDE_LABELS_WEIGHT,
    PRIORS,
    SPREAD_PRIOR_WEIGHT,
)
from folkmoot.policies.budget.scoring.design import Array, Design, Matrix
from folkmoot.policies.budget.scoring.features import Effect, candidates
from folkmoot.policies.budget.scoring.model import Model
from folkmoot.policies.budget.votes import Example


class Fit:
    """A fitted `model`, and the posterior variance of anything that is linear in its effects.

    Args:
        examples: Each with the number of times that it occurs.
        start: The model that the search starts from.
        prior_width: A factor on the priors' standard deviations.
    """

    def __init__(self, examples: Mapping[Example, int], start: Model, prior_width: float = 1.0) -> None:
        self.model, self._prior_width = start, prior_width
        self._places: dict[Effect, int] = {}
        # The posterior covariance of the fitted effects is `_root @ _root.T`.
        self._root: Array = np.zeros((0, 0))
        if examples:
            self._fit(examples)

    def _spreads(self, effects: Sequence[Effect]) -> Array:
        learned = self.model.spreads
        return np.array([learned.get(kind) or self._prior_width * PRIORS[kind][1] for kind, *_ in effects])

    def _fit(self, examples: Mapping[Example, int]) -> None:
        cases = [candidates(example.votes, example.advice, example.outside) for example in examples]
        design = Design(cases)
        answered = design.first + [case.place(e.answer) for e, case in zip(examples, cases, strict=True)]
        weights = np.array([times * example.weight for example, times in examples.items()], float)
        outside = np.array([example.outside for example in examples])
        weights[outside] *= OUTSIDE_LABELS_WEIGHT / (OUTSIDE_LABELS_WEIGHT + weights[outside].sum())
        row_weights = weights[design.case_of]

        spreads = self._spreads(design.effects)
        means = np.array([PRIORS[effect[0]][0] for effect in design.effects])
        use = spreads**2 * (row_weights @ abs(design.by_term) @ design.to_effects)
        free = np.sort(np.argsort(-use, kind="stable")[:MOST_EFFECTS])
        effects, precision = [design.effects[n] for n in free], spreads[free] ** -2
        to_free = design.to_effects[:, free]
        to_free_t, by_term_t = to_free.T, design.by_term.T

        def loss_at(offsets: Array) -> tuple[float, Array]:
            """The negative log posterior, and the chances, at these offsets from the prior means."""
            values = means.copy()
            values[free] += offsets
            chances = design.chances(values)
            return float(precision @ offsets**2 / 2 - weights @ np.log(chances[answered])), chances

        offsets = np.array([self.model.effect(effect) for effect in effects]) - means[free]
        loss, chances = loss_at(offsets)
        for _ in range(MOST_FIT_STEPS):
            expected = row_weights * chances
            mean = design.by_case(np.sqrt(row_weights) * chances)
            curvature = by_term_t @ (design.by_term * expected[:, None]) - mean.T @ mean
            hessian = to_free_t @ curvature @ to_free + np.diag(precision)
            cholesky = linalg.cholesky(hessian, lower=True, check_finite=False)
            expected[answered] -= weights
            gradient = to_free_t @ (by_term_t @ expected) + precision * offsets
            step = linalg.cho_solve((cholesky, True), gradient, check_finite=False)
            while (tried := loss_at(offsets - step))[0] > loss + 1e-6:  # a full step can overshoot
                step /= 2
            offsets, gain, (loss, chances) = offsets - step, loss - tried[0], tried
            if gain < FIT_TOLERANCE + len(examples) / FIT_TOLERANCE_ANSWERS:
                break

        self._root = np.ascontiguousarray(lapack.dtrtri(cholesky, lower=1)[0].T)
        self._places = {effect: n for n, effect in enumerate(effects)}
        confusions: dict[tuple[str, str], float] = defaultdict(float)
        bests, listed = design.choices[design.best(chances)], design.choices[answered]
        for example, best, choice, weight in zip(examples, bests, listed, weights.tolist(), strict=True):
            if choice is None and example.votes.options:
                confusions[best, example.answer] += weight
        self.model = Model(
            list(zip(effects, (means[free] + offsets).tolist(), strict=True)),
            self._learn_spreads(effects, offsets, precision),
            [(*pair, weight) for pair, weight in confusions.items()],
        )

    def _learn_spreads(self, effects: Sequence[Effect], offsets: Array, precision: Array) -> dict[str, float]:
        """Shrink a kind of effect less in the next fit if its members turn out to differ widely.

        This is MacKay's (1992) update: variance = sum of squared offsets / number of well-measured effects,
        where an effect is measured to the degree 1 - posterior variance / prior variance.
        """
        measured = 1 - precision * (self._root**2).sum(axis=1)
        squares: dict[str, float] = {}
        counts: dict[str, float] = {}
        for (kind, *names), offset, degree in zip(effects, offsets.tolist(), measured.tolist(), strict=True):
            if names:
                prior = SPREAD_PRIOR_WEIGHT * (self._prior_width * PRIORS[kind][1]) ** 2
                squares[kind] = squares.get(kind, prior) + offset**2
                counts[kind] = counts.get(kind, SPREAD_PRIOR_WEIGHT) + degree
        return {kind: (squares[kind] / counts[kind]) ** 0.5 for kind in counts}

    def variances(self, effects: Sequence[Effect], slopes: Matrix) -> tuple[Array, Array]:
        """The variance of each row of `slopes @ effects`: from the fitted effects, and from the others."""
        places = np.array([self._places.get(effect, -1) for effect in effects])
        fitted = np.flatnonzero(places >= 0)
        whitened = slopes[:, fitted] @ self._root[places[fitted]]
        others = slopes**2 @ (self._spreads(effects) ** 2 * (places < 0))
        return np.einsum("ij,ij->i", whitened, whitened), others
