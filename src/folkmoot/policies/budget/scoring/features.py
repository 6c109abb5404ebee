"""The features of each option of a case.

An option's score is a weighted sum of *terms*, such as "this agent voted for it in this category". A term's
weight is the sum of a few *effects*, from general to particular, each with a prior in `constants.PRIORS`.
So a new agent, category or option starts from what is known of the others (partial pooling).
"""

from __future__ import annotations

import math
from functools import lru_cache
from typing import NamedTuple

from folkmoot.policies.budget.constants import (
    CONFIDENCE_CENTRE,
    CONFIDENCE_RANGE,
    CONFIDENCE_SCALE,
    MOST_LISTED_OPTIONS,
    PANEL_SIZE_POWER,
    TEXT_OPTIONS_LISTED,
    USUAL_VOTES,
)
from folkmoot.policies.budget.votes import AgentVote, Votes

# The kind of an effect, followed by the names that tell it from others of its kind.
Effect = tuple[str, ...]


class Term:
    """The effects that add up to one feature's weight. Terms are compared by identity, which is fast."""

    __slots__ = ("effects",)

    def __init__(self, effects: list[Effect]) -> None:
        self.effects = effects


Features = list[tuple[Term, float]]


@lru_cache(50_000)
def term(*names: str) -> Term:
    match names:
        case ("agent", category, agent):
            return Term([("agent", agent), ("agent/category", agent, category)])
        case ("confidence", agent):
            return Term([("confidence",), ("confidence/agent", agent)])
        case ("option", category, option):
            return Term([("option", option), ("option/category", option, category)])
        case ("vote" | "rest" | "unanimous" as kind, category):
            return Term([(kind,), (f"{kind}/category", category)])
    return Term([names])


class Candidates(NamedTuple):
    """The possible answers to one case. Choice n has the next `lengths[n]` terms and their values.

    The choice None stands for all the answers that are not listed.
    """

    choices: tuple[str | None, ...]
    lengths: tuple[int, ...]
    terms: tuple[Term, ...]
    values: tuple[float, ...]

    def place(self, choice: str) -> int:
        return self.choices.index(choice if choice in self.choices else None)


@lru_cache(8_000)
def candidates(votes: Votes, advice: tuple[str, str] | None, outside: bool) -> Candidates:
    """`advice` and `outside` are an `Example`'s. A case that is being judged has neither."""
    category, options = votes.category, votes.options
    listed = options if options and len(options) <= MOST_LISTED_OPTIONS else ()
    text = dict(votes.text.listed) if votes.text else {}
    listed = listed or tuple(text)[:TEXT_OPTIONS_LISTED]
    sides: dict[str, list[AgentVote]] = {option: [] for option in listed}
    voters = [vote for vote in votes.agents if vote.choice is not None]
    for vote in voters:
        sides.setdefault(vote.choice or "", []).append(vote)
    found: dict[str | None, Features] = {}
    for choice, side in sides.items():
        features = found[choice] = _of_side(category, bool(options), side, voters) if side else []
        if options:
            features.append((term("option", category, choice), 1.0))
        if advice and choice == advice[1]:
            features.append((term("advice", advice[0]), 1.0))
        if outside and side:
            features.append((term("outside"), len(side) / len(voters)))
    if options is None:
        found[None] = [(term("rest", category), 1.0)]
    elif len(options) > len(found):
        found[None] = [(term("rest", category), 1.0), (term("size"), math.log(len(options) - len(found)))]
    if votes.text:
        for answer, features in found.items():
            features.append((term("text"), text.get(answer or "", votes.text.each_other)))
    terms, values = zip(*[pair for features in found.values() for pair in features], strict=True)
    return Candidates(tuple(found), tuple(map(len, found.values())), terms, values)


def of_agent(category: str, has_options: bool, vote: AgentVote) -> Features:
    """What this agent's vote adds to its side that another agent's would not."""
    own = term("agent", category, vote.agent)
    return [(own, 1.0), *_of_vote(has_options, vote)]


@lru_cache(20_000)
def _of_vote(has_options: bool, vote: AgentVote) -> tuple[tuple[Term, float], ...]:
    """The option that an agent chose, and how sure it said it was."""
    features = [(term("agent/option", vote.agent, vote.choice), 1.0)] if has_options else []
    if vote.confidence is not None:
        features.append((term("confidence", vote.agent), _sureness(vote.confidence)))
    return tuple(features)


def _of_side(category: str, has_options: bool, side: list[AgentVote], voters: list[AgentVote]) -> Features:
    """The features of an option that the agents in `side` voted for."""
    backers, voted = len(side), len(voters)
    features = [(term("vote", category), backers * (USUAL_VOTES / voted) ** PANEL_SIZE_POWER)]
    if backers < voted:
        # These are centred, so that they compare the agents and leave the trust in all of them to "vote".
        choice, share = side[0].choice, backers / voted
        features += [(term("agent", category, v.agent), (v.choice == choice) - share) for v in voters]
    if backers > 1:
        features.append((term("pairs"), backers * (backers - 1) / (2 * (voted - 1))))
        features.append((term("side", *[vote.agent for vote in side]), 1.0))
        if backers == voted:
            features.append((term("unanimous", category), 1.0))
    for vote in side:
        features += _of_vote(has_options, vote)
    return features


def _sureness(confidence: float) -> float:
    """A stated confidence in scaled log odds, with a typical one at 0."""
    clipped = min(CONFIDENCE_RANGE[1], max(CONFIDENCE_RANGE[0], confidence))
    return math.log(clipped / (1 - clipped)) / CONFIDENCE_SCALE - CONFIDENCE_CENTRE
