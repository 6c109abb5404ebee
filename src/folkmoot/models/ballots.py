"""What agents and the policy make of an item: votes, ballots, a verdict and a debate."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from folkmoot.models.base import (
    Alignment,
    BallotState,
    DebateEnd,
    Name,
    Position,
    Share,
    Text,
    Value,
    as_word,
)


class Vote(Value):
    """One agent's opinion. `position=None` abstains."""

    position: Position | None = None
    confidence: Share | None = None
    reasoning: Text = ""

    def __init__(
        self,
        position: str | float | None = None,
        confidence: float | None = None,
        reasoning: str | None = None,
        **more: Any,
    ) -> None:
        more["position"] = position if type(position) is str else as_word(position)
        more["confidence"] = confidence
        more["reasoning"] = reasoning or ""
        self._validate(more)


class Failure(Value):
    """Why an agent gave no vote."""

    cause: Name
    message: str = ""
    fix: str = ""


class Usage(Value):
    """What an agent's calls used. `cost` is in US dollars, and None when a price is unknown."""

    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None

    def __add__(self, other: Usage) -> Usage:
        return Usage(
            calls=self.calls + other.calls,
            input_tokens=self.input_tokens + other.input_tokens,
            output_tokens=self.output_tokens + other.output_tokens,
            cost=None if self.cost is None or other.cost is None else self.cost + other.cost,
        )


class Ballot(Value):
    """What became of one seated agent in one case: its vote, its failure, or neither if skipped.

    `order` is that in which it was shown the answers that the item compares.
    """

    agent: str
    version: str = "1"
    state: BallotState
    weight: float = 1.0
    vote: Vote | None = None
    failure: Failure | None = None
    usage: Usage | None = None
    order: tuple[str, ...] | None = None

    @property
    def position(self) -> str | None:
        return self.vote.position if self.vote else None


class Verdict(Value):
    """What a policy made of the ballots, after the council's guards and spot check.

    `reason` is one short word for programs and `rationale` a sentence for people. `figures` holds
    numbers that the policy wants back when it learns; they outlive an erasure.
    """

    recommendation: str | None = None
    automatic: bool = False
    reason: str
    rationale: str = ""
    policy: str | None = None
    alignment: Alignment | None = None
    share: Share | None = None
    probability: Share | None = None
    lead: str | None = None
    check_chance: Share = 0.0
    blind_chance: Share = 0.0
    figures: dict[str, float] | None = None


class Transcript(Value):
    """A council's debate: the ballots of each round, then the arbiter's, and what came of it.

    `ended` is None while it runs. Once it has ended, a `recommendation` of None means a split panel.
    """

    rounds: tuple[tuple[Ballot, ...], ...] = ()
    arbiter: Ballot | None = None
    ended: DebateEnd | None = None
    recommendation: str | None = None

    @property
    def ballots(self) -> list[Ballot]:
        spoken = [ballot for ballots in self.rounds for ballot in ballots]
        return [*spoken, self.arbiter] if self.arbiter else spoken


def total_usage(ballots: Iterable[Ballot]) -> Usage:
    return sum([ballot.usage for ballot in ballots if ballot.usage], Usage(cost=0.0))


def turnout(ballots: Sequence[Ballot]) -> str:
    return f"{sum([ballot.state == 'voted' for ballot in ballots])} of {len(ballots)} voted"
