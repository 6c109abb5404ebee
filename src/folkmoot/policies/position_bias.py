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
        finding = "which is bias" if self.biased else "which shows no bias"
        return (
            f"{self.agent} chose the answer shown first in {self.first:.0%} of {self.votes:,} votes "
            f"({self.low:.0%} to {self.high:.0%}), {finding}: {self.fair:.0%} is fair."
        )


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
