"""A case as the scorer sees it: the votes without any text, and an answer to them."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from folkmoot.models import Ballot, Item, category_key
from folkmoot.policies.budget.constants import (
    LEAST_TEXT_PROBABILITY,
    MOST_LISTED_OPTIONS,
    TEXT_OPTIONS_LISTED,
)
from folkmoot.tally import spelling


class AgentVote(NamedTuple):
    """One seated agent in one case. `choice` is None if it took no position."""

    agent: str
    choice: str | None
    confidence: float | None
    asked: bool = True
    version: str = ""


class TextScores(NamedTuple):
    """The text model's log probabilities: of the options that matter, best first, and of each other one."""

    listed: tuple[tuple[str, float], ...]
    each_other: float


class Votes(NamedTuple):
    """All that the scorer knows of a case. With `options=None`, each choice is the number of a side."""

    category: str
    options: tuple[str, ...] | None
    agents: tuple[AgentVote, ...]
    text: TextScores | None = None

    @property
    def choices(self) -> list[str]:
        return [vote.choice for vote in self.agents if vote.choice is not None]

    @property
    def can_be_scored(self) -> bool:
        return self.text is not None or bool(self.choices)

    def without(self, agents: Collection[str]) -> Votes:
        """The case as if these agents had taken no position."""
        kept = [v._replace(choice=None, confidence=None) if v.agent in agents else v for v in self.agents]
        return self._replace(agents=tuple(kept))


class Example(NamedTuple):
    """A labelled case, to fit the scorer on.

    Attributes:
        answer: The right choice.
        weight: How much it teaches, by the rule of evidence.
        advice: What may have skewed the label, with the recommendation at that time: its source if it was
            not blind, or how its row was picked.
        outside: It comes from another scope, or from before a restart. It teaches, but proves nothing.
        order: The agents in the order in which they were asked, if they were asked in turn.
    """

    votes: Votes
    answer: str
    weight: float = 1.0
    advice: tuple[str, str] | None = None
    outside: bool = False
    order: tuple[str, ...] = ()

    @property
    def is_proof(self) -> bool:
        """Whether it may calibrate the scorer and count in the tests that earn automation."""
        return self.advice is None and not self.outside


@lru_cache(20_000)
def _agent_vote(
    agent: str, choice: str | None, confidence: float | None, state: str, version: str
) -> AgentVote:
    """Equal values are shared, here and in `_votes`, so that many cases take little memory."""
    return AgentVote(agent, choice, confidence and round(confidence, 3), state != "skipped", version)


@lru_cache(2_000)
def _votes(
    category: str | None,
    options: tuple[str, ...] | None,
    agents: tuple[AgentVote, ...],
    text: TextScores | None,
) -> Votes:
    return Votes(category_key(category), options and _sorted(options), agents, text)


@lru_cache(1_000)
def _sorted(options: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(sorted(options))


def _text_scores(
    scores: Mapping[str, float], options: Sequence[str], agents: Sequence[AgentVote]
) -> TextScores:
    """Of many options, only the likeliest few and those with a vote are kept."""
    ranked = sorted(scores, key=lambda option: (-scores[option], option))
    if len(options) > MOST_LISTED_OPTIONS:
        voted = {vote.choice for vote in agents}
        ranked = [*ranked[:TEXT_OPTIONS_LISTED], *[o for o in ranked[TEXT_OPTIONS_LISTED:] if o in voted]]
    each_other = (1 - sum([scores[option] for option in ranked])) / max(1, len(options) - len(ranked))
    return TextScores(tuple([(option, _log(scores[option])) for option in ranked]), _log(each_other))


def _log(probability: float) -> float:
    """Rounded, so that many cases are equal and share their work."""
    return round(math.log(max(probability, LEAST_TEXT_PROBABILITY)), 1)


class CaseVotes:
    """Makes the `Votes` of a case, and translates between its positions and their choices.

    An open answer is free text, which must not be kept, so its choice is the number of its side.
    """

    __slots__ = ("_ballots", "_item", "_sides", "votes")

    def __init__(
        self, item: Item, ballots: Sequence[Ballot], text_scores: Mapping[str, float] | None
    ) -> None:
        self._item, self._ballots = item, ballots
        self._sides: dict[str, str] = {}
        agents = tuple([self.agent_vote(ballot) for ballot in ballots])
        text = _text_scores(text_scores, item.options, agents) if text_scores and item.options else None
        self.votes = _votes(item.category, item.options, agents, text)

    def agent_vote(self, ballot: Ballot) -> AgentVote:
        vote = ballot.vote
        choice, confidence = (vote.position, vote.confidence) if vote else (None, None)
        if choice is not None and not self._item.options:
            choice = self._sides.setdefault(self._item.key(choice), str(len(self._sides)))
        return _agent_vote(ballot.agent, choice, confidence, ballot.state, ballot.version)

    def choice(self, position: str) -> str:
        return position if self._item.options else self._sides.get(self._item.key(position), "other")

    def position(self, choice: str) -> str:
        if self._item.options:
            return choice
        pairs = zip(self._ballots, self.votes.agents, strict=True)
        return spelling([ballot.position or "" for ballot, vote in pairs if vote.choice == choice])
