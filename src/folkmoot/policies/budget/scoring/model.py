"""Score each option of a case with one conditional logit."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice
from operator import mul
from typing import NamedTuple

from folkmoot.policies.budget.scoring.features import PRIORS, Key, Term, candidates, own_terms
from folkmoot.policies.budget.votes import View


class Ranking(NamedTuple):
    """The best option, the chance that it is wrong, and the agents that did most for it."""

    best: str
    risk: float
    tied: bool
    heaviest: tuple[str, ...]


@dataclass
class Model:
    """Fitted effects, and how widely each kind spreads. What was never fitted is at its prior."""

    fitted: list[tuple[Key, float]] = field(default_factory=list)
    spreads: dict[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        effects = self._effects = dict(self.fitted)

        def weight(term: Term) -> float:
            return sum([effects.get(key, PRIORS[key[0]][0]) for key in term.effects])

        self._weight = lru_cache(20_000)(weight)

    def effect(self, key: Key) -> float:
        return self._effects.get(key, PRIORS[key[0]][0])

    def pull(self, agent: str) -> float:
        """About how far this agent's vote moves a score."""
        confidence = self.effect(("confidence",)) + self.effect(("confidence/agent", agent))
        return abs(self.effect(("vote",)) + self.effect(("agent", agent))) + abs(confidence) / 2

    def rank(self, view: View) -> Ranking:
        choices, lengths, terms, sizes = candidates(view, None, False)
        weight = self._weight
        parts = map(mul, map(weight, terms), sizes)
        scores = [math.fsum(islice(parts, length)) for length in lengths]
        listed = scores[:-1] if choices[-1] is None else scores
        top = max(listed)
        at = listed.index(top)
        tied = sum([top - score < 1e-9 for score in listed]) > 1
        against = sum([math.exp(min(score - top, 50)) for n, score in enumerate(scores) if n != at])
        backers = [one for one in view.said if one.choice == choices[at]]
        pulls = {one.agent: sum([weight(t) * size for t, size in own_terms(view, one)]) for one in backers}
        heaviest = tuple(sorted(pulls, key=pulls.__getitem__, reverse=True)[:2])
        return Ranking(choices[at] or "", against / (1 + against), tied, heaviest)
