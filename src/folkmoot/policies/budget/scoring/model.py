"""The fitted scorer, applied to one case.

It is a conditional logit (McFadden 1974): P(option is right) = exp(score) / sum of exp(score) over the
options, where a score is the weighted sum of that option's features.
"""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice
from operator import mul
from typing import NamedTuple

from folkmoot.policies.budget.constants import CONFUSION_PRIOR, PRIORS
from folkmoot.policies.budget.limits import Limit
from folkmoot.policies.budget.scoring.features import Effect, Term, candidates, of_agent
from folkmoot.policies.budget.votes import AgentVote, Votes

# Probabilities that differ by less than this factor are equal but for rounding.
TIE = 1 - 1e-9


class Ranking(NamedTuple):
    """The best choice of a case, the uncalibrated chance that it is wrong, and each candidate's chance."""

    best: str
    risk: float
    tied: bool
    chances: dict[str | None, float]


@dataclass
class Model:
    """The scorer's parameters.

    Attributes:
        fitted: The value of each fitted effect. All others are at their prior means.
        spreads: The standard deviation learned for each kind of effect.
        confusions: How often the best choice was this, and the answer was that unlisted option.
    """

    fitted: list[tuple[Effect, float]] = field(default_factory=list)
    spreads: dict[str, float] = field(default_factory=dict)
    confusions: list[tuple[str, str, float]] = field(default_factory=list)

    def __post_init__(self) -> None:
        effects = self._effects = dict(self.fitted)

        def weight(term: Term) -> float:
            return sum([effects.get(effect, PRIORS[effect[0]][0]) for effect in term.effects])

        self._weight = cached = lru_cache(20_000)(weight)

        def added_by(category: str, has_options: bool, vote: AgentVote) -> float:
            return sum([cached(term) * value for term, value in of_agent(category, has_options, vote)])

        self._added_by = lru_cache(2_000)(added_by)
        self._confused = {(best, answer): count for best, answer, count in self.confusions}
        self._mistakes_on: Counter[str] = Counter()
        for best, _, count in self.confusions:
            self._mistakes_on[best] += count  # type: ignore[assignment]

    def effect(self, effect: Effect) -> float:
        return self._effects.get(effect, PRIORS[effect[0]][0])

    def rank(self, votes: Votes) -> Ranking:
        choices, lengths, terms, values = candidates(votes, None, False)
        parts = map(mul, map(self._weight, terms), values)
        scores = [math.fsum(islice(parts, length)) for length in lengths]
        listed = scores[:-1] if choices[-1] is None else scores
        top = max(listed)
        at = listed.index(top)
        odds = [math.exp(min(score - top, 50)) for score in scores]
        against = sum(odds[:at]) + sum(odds[at + 1 :])
        tied = sum([one > TIE for one in odds[: len(listed)]]) > 1
        chances = {choice: one / (1 + against) for choice, one in zip(choices, odds, strict=True)}
        return Ranking(choices[at] or "", against / (1 + against), tied, chances)

    def loss(self, votes: Votes, ranking: Ranking, limit: Limit) -> float | None:
        """The chance that deciding this case counts against the limit, or None if it cannot."""
        if limit.kind == "error":
            return ranking.risk
        if not votes.options or (ranking.best == limit.option) != (limit.kind == "precision"):
            return None
        if limit.kind == "precision":
            return ranking.risk
        if limit.option in ranking.chances:
            return ranking.chances[limit.option]
        if limit.option not in votes.options:
            return None
        return ranking.chances[None] * self.share_of_rest(ranking.best, limit.option, len(votes.options))

    def share_of_rest(self, best: str, option: str, options: int) -> float:
        """The chance that the answer is `option`, given that it is one of those that are not listed."""
        count = self._confused.get((best, option), 0.0)
        return (count + CONFUSION_PRIOR / options) / (self._mistakes_on[best] + CONFUSION_PRIOR)

    def influence(self, agent: str) -> float:
        """About how far this agent's vote moves a score."""
        confidence = self.effect(("confidence",)) + self.effect(("confidence/agent", agent))
        return abs(self.effect(("vote",)) + self.effect(("agent", agent))) + abs(confidence) / 2

    def strongest_backers(self, votes: Votes, choice: str) -> tuple[str, ...]:
        """The two agents that add most to this choice's score."""
        category, has_options = votes.category, bool(votes.options)
        backers = [vote for vote in votes.agents if vote.choice == choice]
        added = {vote.agent: self._added_by(category, has_options, vote) for vote in backers}
        return tuple(sorted(added, key=added.__getitem__, reverse=True)[:2])
