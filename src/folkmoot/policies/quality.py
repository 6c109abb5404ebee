"""The policy that weighs each vote by how well it is argued."""

from __future__ import annotations

from collections.abc import Sequence

from folkmoot.deliberation.analyses import Analysis
from folkmoot.deliberation.three_valued import MARGIN, method_of, quality_weights
from folkmoot.errors import ConfigError
from folkmoot.models import Alignment, Ballot, Verdict
from folkmoot.policies.protocol import Hearing
from folkmoot.policies.voting import TallyPolicy
from folkmoot.ranges import SHARE
from folkmoot.tally import Tally


class QualityVote(TallyPolicy):
    """Decide alone when all agree, or when the leader is `margin` ahead by quality x confidence.

    Anything closer is a deadlock, in which the vote of the agent named as `lead` is the recommendation.
    """

    name = "quality"

    def __init__(self, margin: float = MARGIN, *, lead: str | None = None, spot_check: float = 0.0) -> None:
        super().__init__(spot_check=spot_check)
        if lead is not None and not isinstance(lead, str):
            raise ConfigError(f"lead is the name of an agent; got {lead!r}.")
        self.margin = SHARE.check("margin", margin)
        self.lead = lead

    def weigh(self, hearing: Hearing, voters: Sequence[Ballot]) -> list[float]:
        if len({voter.position for voter in voters}) == 1:  # reading the arguments could change nothing
            return super().weigh(hearing, voters)
        analyses = [Analysis(**vars(voter.vote), author=voter.agent) for voter in voters]
        return quality_weights(analyses, hearing.item)

    def assess(self, result: Tally, leader: str) -> tuple[Alignment, str]:
        if len(result.sides) == 1:
            return "aligned", f"Every agent that voted chose {leader!r}."
        why = f"{leader!r} leads by {result.margin:.1%} on quality x confidence; it takes {self.margin:.1%}."
        deadlock = method_of(result, len(result.sides), self.margin) == "lead_fallback"
        return ("conflict", f"Deadlock: {why}") if deadlock else ("aligned", why)

    def judge(self, hearing: Hearing) -> Verdict:
        verdict = super().judge(hearing)
        advice = next((ballot.position for ballot in hearing.ballots if ballot.agent == self.lead), None)
        if verdict.automatic or advice is None:
            return verdict
        rationale = f"{verdict.rationale} The lead, {self.lead}, advises {advice!r}."
        return verdict.replace(recommendation=advice, lead=self.lead, share=None, rationale=rationale)
