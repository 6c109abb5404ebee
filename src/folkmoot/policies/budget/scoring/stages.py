"""The models of a panel that may be asked only in part."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from folkmoot.policies.budget.constants import STAGES
from folkmoot.policies.budget.scoring.model import Model
from folkmoot.policies.budget.votes import AgentVote, Example, Votes

# The stage of a case on which every agent was asked. Any other stage is the number that were asked.
WHOLE_PANEL = -1


@dataclass
class Scorer:
    """Weights fitted on a whole panel mislead on a part of it, so each stage has a model of its own.

    `worth` is each agent's influence for its cost. Unless calls are being saved, there is only one stage.
    """

    models: dict[int, Model] = field(default_factory=lambda: {WHOLE_PANEL: Model()})
    worth: dict[str, float] = field(default_factory=dict)

    def stage(self, votes: Votes) -> int:
        if len(self.models) == 1:
            return WHOLE_PANEL
        asked = sum([vote.asked for vote in votes.agents])
        return asked if asked < len(votes.agents) and asked in self.models else WHOLE_PANEL

    def model(self, votes: Votes) -> Model:
        return self.models[self.stage(votes)]

    def in_order(self, agents: Sequence[AgentVote]) -> list[AgentVote]:
        """Those that have been asked, then the others, each by their worth."""
        return sorted(agents, key=lambda vote: (not vote.asked, -self.worth.get(vote.agent, 0.0)))

    def by_stage(self, example: Example) -> Iterator[tuple[int, Example]]:
        """The example as it stood at each stage that it reached.

        Later agents were asked because of what the first said, so it keeps its own order if it has one.
        """
        votes = example.votes
        order = example.order or [vote.agent for vote in self.in_order(votes.agents)]
        asked = sum([vote.asked for vote in votes.agents])
        for stage in STAGES:
            if stage <= asked and stage < len(order):
                so_far = votes._replace(agents=tuple([v for v in votes.agents if v.agent in order[:stage]]))
                if so_far.can_be_scored:
                    yield stage, example._replace(votes=so_far, order=())
