"""Step 7, for a change that is declared: a new agent, or a new version of one.

An edited agent is taken to be the same agent, on probation. Until that ends, its vote can send a case to
review but cannot get one decided, so the other agents keep what they have earned. If the new version has
voted on stored answered cases, those votes take the place of the old version's.
"""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field

from folkmoot.policies.budget.constants import (
    LEAST_QUALIFYING_ANSWERS,
    MOST_CHANGED_VOTES,
    MOST_GAIN,
    MOST_NAMES,
)
from folkmoot.policies.budget.labels import Labelled, Labels
from folkmoot.policies.budget.votes import AgentVote, Example, Votes

# Added to the name of an agent that has changed, so that the scorer takes its old votes for another's.
_FORMER = "\0former"


@dataclass
class Versions:
    """Which votes the scorer's weights speak for.

    Attributes:
        known: For each agent, the versions that count as one.
        unproven: The agents whose latest version has yet to be confirmed by blind answers.
        edited_at: For each agent, the number of cases that the task had seen at its last edit.
        qualifying: The agents whose live version has voted on stored cases since the last live case.
    """

    known: dict[str, list[str]] = field(default_factory=dict)
    unproven: list[str] = field(default_factory=list)
    edited_at: dict[str, int] = field(default_factory=dict)
    qualifying: list[str] = field(default_factory=list)

    def new_in(self, votes: Votes) -> list[AgentVote]:
        known = self.known
        return [vote for vote in votes.agents if vote.version not in known.get(vote.agent, ())]

    def admit(self, vote: AgentVote) -> None:
        self.known[vote.agent] = [*self.known.get(vote.agent, ())[-MOST_NAMES:], vote.version]
        if len(self.known) > MOST_NAMES:
            del self.known[oldest := next(iter(self.known))]
            self.edited_at.pop(oldest, None)

    def are_on_trial(self, votes: Votes) -> bool:
        """Whether an answer to these votes tests the panel as it is now. One from a backlog may not."""
        latest = all(self.known.get(vote.agent, [])[-1:] == [vote.version] for vote in votes.agents)
        return latest and (not self.unproven or any(vote.agent in self.unproven for vote in votes.agents))

    def forget_earlier(self, agent: str) -> None:
        """This agent's latest version has turned out to differ from those before it."""
        self.known[agent] = self.known[agent][-1:]


def is_qualified(labels: Labels, new: AgentVote) -> bool:
    return len(_old_and_new(labels, new)) >= LEAST_QUALIFYING_ANSWERS


def votes_differently(labels: Labels, new: AgentVote) -> bool:
    cases = _old_and_new(labels, new)
    return sum([old != later for old, later, _ in cases]) > MOST_CHANGED_VOTES * len(cases)


def may_be_fitted(labels: Labels, new: AgentVote) -> bool:
    """Whether it does better on the stored cases than the old version, as a prompt fitted to them would."""
    cases = _old_and_new(labels, new)
    return sum([(later == answer) - (old == answer) for old, later, answer in cases]) > MOST_GAIN * len(cases)


def _old_and_new(labels: Labels, new: AgentVote) -> list[tuple[str | None, str | None, str]]:
    """The old and the new version's choice, and the blind answer, on the task's cases that both saw."""
    return [
        (old.choice, later.choice, example.answer)
        for _, (example, later_votes, own) in labels.items()
        for later in later_votes
        if own and not example.advice and (later.agent, later.version) == (new.agent, new.version)
        for old in example.votes.agents
        if old.agent.removesuffix(_FORMER) == new.agent
    ]


def with_later_votes(labelled: Labelled, new: Collection[AgentVote], differing: Collection[str]) -> Example:
    """An example with the new versions' votes. Without one from an agent that differs, it proves nothing.

    One that was set aside only because of those agents counts again.
    """
    example, versions = labelled.example, {(vote.agent, vote.version) for vote in new}
    later = {vote.agent: vote for vote in labelled.later_votes if (vote.agent, vote.version) in versions}
    agents = [later.get(v.agent.removesuffix(_FORMER), v) if v.asked else v for v in example.votes.agents]
    restored = labelled.own and _has_former(example.votes.agents) and not _has_former(agents)
    example = example._replace(
        votes=example.votes._replace(agents=tuple(agents)), outside=example.outside and not restored
    )
    outdated = [v.agent for v in agents if v.agent in differing and (v.agent, v.version) not in versions]
    return set_aside(example, outdated) if outdated else example


def set_aside(example: Example, changed: Collection[str]) -> Example:
    """An example from before a change. A changed agent's vote still shows what the other agents add."""
    agents = [v._replace(agent=v.agent + _FORMER) if v.agent in changed else v for v in example.votes.agents]
    return example._replace(votes=example.votes._replace(agents=tuple(agents)), outside=True)


def _has_former(agents: Collection[AgentVote]) -> bool:
    return any(vote.asked and vote.agent.endswith(_FORMER) for vote in agents)
