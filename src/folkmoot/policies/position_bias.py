"""How much each agent favours the answer that it is shown first.

The order is drawn at random, so an agent with no such taste picks the first of k answers once in k votes,
however good the answers are. No answers from people are needed to measure it.
"""

from __future__ import annotations

from collections.abc import Iterable

from folkmoot.estimators.exact import binomial_bounds
from folkmoot.models import Ballot, Value

# Each end of a two-sided 95% interval.
_ONE_SIDED = 0.975
# One fair judge in twenty falls outside its 95% interval, so bias is stated as a fact only at 99.9%.
_ONE_SIDED_SURE = 0.9995


class PositionBias(Value):
    """Of an agent's `votes` for a compared answer, the share that went to the `first` that it was shown.

    `low` and `high` are that share's exact 95% interval, and `fair` is the share without any bias.
    """

    agent: str
    votes: int
    first: float
    low: float
    high: float
    fair: float

    @classmethod
    def of(cls, agent: str, votes: int, firsts: int, fair_firsts: float) -> PositionBias:
        """From the sums of what `first_place` gave for the agent's ballots."""
        low, high = binomial_bounds(firsts, votes, _ONE_SIDED)
        return cls(
            agent=agent, votes=votes, first=firsts / votes, low=low, high=high, fair=fair_firsts / votes
        )

    @property
    def biased(self) -> bool:
        return not self.low <= self.fair <= self.high

    def __str__(self) -> str:
        # Rounding must not put the fair share inside an interval that leaves it out.
        touches = self.biased and f"{self.fair:.0%}" in (f"{self.low:.0%}", f"{self.high:.0%}")
        ends = " to ".join(f"{end:.{2 if touches else 0}%}" for end in (self.low, self.high))
        return (
            f"{self.agent} chose the answer shown first in {self.first:.0%} of {self.votes:,} votes "
            f"({ends}), which {self._finding()}: {self.fair:.0%} is fair."
        )

    def _finding(self) -> str:
        if not self.biased:
            return "shows no bias"
        low, high = binomial_bounds(round(self.first * self.votes), self.votes, _ONE_SIDED_SURE)
        finding = "may be chance, or may be bias" if low <= self.fair <= high else "is bias"
        return finding if self.first > self.fair else f"{finding} against first place"


def first_place(ballot: Ballot) -> tuple[bool, float] | None:
    """Whether a ballot is for the answer shown first, and the fair chance of that. None if it chose none."""
    if not ballot.order or ballot.position not in ballot.order:
        return None
    return ballot.position == ballot.order[0], 1 / len(ballot.order)


def position_bias(ballots: Iterable[Ballot]) -> tuple[PositionBias, ...]:
    """The bias of each agent that chose between compared answers in these ballots, by name."""
    sums: dict[str, tuple[int, int, float]] = {}
    for ballot in ballots:
        if place := first_place(ballot):
            votes, firsts, fair = sums.get(ballot.agent, (0, 0, 0.0))
            sums[ballot.agent] = votes + 1, firsts + place[0], fair + place[1]
    return tuple(PositionBias.of(agent, *sums[agent]) for agent in sorted(sums))
