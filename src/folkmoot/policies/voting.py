"""Policies that decide by a fixed rule on the tally."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

from folkmoot.errors import ConfigError
from folkmoot.models import Alignment, Ballot, Verdict
from folkmoot.policies.protocol import Hearing
from folkmoot.ranges import POSITIVE_INT, SHARE
from folkmoot.tally import Tally, fill_confidences, tally

# Where there are spot checks, this share of the other reviews is blind too, so that a reviewer cannot
# take blindness to mean that the panel agreed.
BLIND_SHARE = 0.25


class TallyPolicy(ABC):
    """Weighs the votes, tallies them once, and decides alone only when the tally is aligned."""

    name: ClassVar[str]

    def __init__(self, *, spot_check: float = 0.0) -> None:
        self.spot_check = SHARE.check("spot_check", spot_check)

    def weigh(self, hearing: Hearing, voters: Sequence[Ballot]) -> list[float]:
        """Each voter's weight in the tally; by default a head count."""
        return [1.0] * len(voters)

    @abstractmethod
    def assess(self, result: Tally, leader: str) -> tuple[Alignment, str]:
        """The alignment of a tally that has a leader, and why in plain words."""

    def judge(self, hearing: Hearing) -> Verdict:
        key = hearing.item.key
        voters = [ballot for ballot in hearing.ballots if ballot.state == "voted"]
        positions = [ballot.position or "" for ballot in voters]
        result = tally(zip(positions, self.weigh(hearing, voters), strict=True), key)
        lead = None
        if result.leader is None:
            alignment: Alignment = "conflict"
            reason, rationale = "tie", "No position leads."
        else:
            alignment, rationale = self.assess(result, result.leader)
            reason, side, backers = alignment, key(result.leader), voters
            if len(result.sides) > 1:
                backers = [voter for voter, said in zip(voters, positions, strict=True) if key(said) == side]
            lead = max(backers, key=hearing.trust).agent
        return Verdict(
            recommendation=result.leader,
            automatic=alignment == "aligned",
            reason=reason,
            rationale=rationale,
            policy=self.name,
            alignment=alignment,
            share=result.share,
            lead=lead,
            check_chance=self.spot_check,
            blind_chance=BLIND_SHARE if self.spot_check else 0.0,
        )


class Unanimous(TallyPolicy):
    """Decide alone when every agent that voted took the same position."""

    name = "unanimous"

    def assess(self, result: Tally, leader: str) -> tuple[Alignment, str]:
        if len(result.sides) == 1:
            return "aligned", f"Every agent that voted chose {leader!r}."
        return "conflict", f"{leader!r} leads with a share of {result.share:.0%}, but not every agent agrees."


class Quorum(TallyPolicy):
    """Decide alone when at least `n` agents agree, by head count, and no other position has as many."""

    name = "quorum"

    def __init__(self, n: int, *, spot_check: float = 0.0) -> None:
        super().__init__(spot_check=spot_check)
        self.n = POSITIVE_INT.check("The n of Quorum(n)", n)

    def assess(self, result: Tally, leader: str) -> tuple[Alignment, str]:
        heads = round(result.sides[leader])
        return "aligned" if heads >= self.n else "conflict", f"{heads} chose {leader!r}; it takes {self.n}."


class WeightedVote(TallyPolicy):
    """Decide alone when the leader's share of weight x trust x confidence reaches `aligned`."""

    name = "weighted"

    def __init__(self, aligned: float = 0.85, conflict: float | None = None, *, spot_check: float = 0.0):
        super().__init__(spot_check=spot_check)
        self.aligned = SHARE.check("aligned", aligned)
        self.conflict = min(0.6, aligned) if conflict is None else SHARE.check("conflict", conflict)
        if self.conflict > self.aligned:
            raise ConfigError(f"conflict ({conflict}) must not be above aligned ({aligned}).")

    def weigh(self, hearing: Hearing, voters: Sequence[Ballot]) -> list[float]:
        confidences = fill_confidences([voter.vote.confidence for voter in voters if voter.vote])
        return [
            voter.weight * hearing.trust(voter) * confidence
            for voter, confidence in zip(voters, confidences, strict=True)
        ]

    def assess(self, result: Tally, leader: str) -> tuple[Alignment, str]:
        why = f"{leader!r} has a weighted share of {result.share:.1%}; it takes {self.aligned:.1%}."
        if result.reaches(self.aligned):
            return "aligned", why
        return "partial" if result.reaches(self.conflict) else "conflict", why
