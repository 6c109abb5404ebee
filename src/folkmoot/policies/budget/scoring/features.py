"""What counts for each option of a case, and what is believed of it before any answer.

An option's score is a sum of *terms*, such as "this agent voted for it in this category". A term's weight
is the sum of a few *effects*, from general to particular, each shrunk toward its prior. So a new agent,
category or option starts from what is known of the others.
"""

from __future__ import annotations

import math
from functools import lru_cache
from typing import NamedTuple

from folkmoot.policies.budget.votes import Said, View

Key = tuple[str, ...]

# Each kind of effect has a normal prior: (mean, standard deviation), in log odds.
PRIORS: dict[str, tuple[float, float]] = {
    "vote": (0.6, 0.3),
    "vote/category": (0.0, 0.15),
    "agent": (0.0, 1.2),
    "agent/category": (0.0, 0.5),
    "agent/option": (0.0, 0.3),
    "confidence": (0.25, 0.12),
    "confidence/category": (0.0, 0.1),
    "confidence/agent": (0.0, 0.35),
    "option": (0.0, 0.35),
    "option/category": (0.0, 0.35),
    "pairs": (0.0, 0.6),
    "unanimous": (-0.1, 0.3),
    "unanimous/category": (0.0, 0.15),
    "rest": (0.0, 1.0),
    "rest/category": (0.0, 0.5),
    "size": (1.0, 0.1),
    # No sum of votes fits every pattern. These let a pattern stray, and keep it uncertain until it is seen.
    "side": (0.0, 0.2),
    "count": (0.0, 0.2),
    "count/category": (0.0, 0.1),
    "sureness": (0.0, 0.1),
    "side/sureness": (0.0, 0.1),
    # These take the credit for what an old answer owes to its circumstances, so that the votes do not.
    "shown": (0.0, 2.0),
    "earlier": (0.0, 1.0),
}

# Past this many options, those that nobody chose are scored as one.
_MOST_LISTED = 12
# The priors are for this many votes. Fewer count for more each, and more for less, by this power.
_USUAL_VOTES, _POWER = 5, 0.7


class Term:
    """Made by `term`, and so compared by identity, which is many times faster than by its names."""

    __slots__ = ("effects",)

    def __init__(self, effects: list[Key]) -> None:
        self.effects = effects


@lru_cache(50_000)
def term(*names: str) -> Term:
    match names:
        case ("agent", category, agent):
            return Term([("agent", agent), ("agent/category", agent, category)])
        case ("confidence", category, agent):
            return Term([("confidence",), ("confidence/category", category), ("confidence/agent", agent)])
        case ("option", category, option):
            return Term([("option", option), ("option/category", option, category)])
        case ("count", category, count):
            return Term([("count", count), ("count/category", count, category)])
        case ("vote" | "rest" | "unanimous" as kind, category):
            return Term([(kind,), (f"{kind}/category", category)])
    return Term([names])


class Candidates(NamedTuple):
    """Each choice has the next `lengths[n]` terms. The choice None stands for all that are not listed."""

    choices: tuple[str | None, ...]
    lengths: tuple[int, ...]
    terms: tuple[Term, ...]
    sizes: tuple[float, ...]

    def place(self, choice: str) -> int:
        return self.choices.index(choice if choice in self.choices else None)


@lru_cache(8_000)
def candidates(view: View, shown: str | None, earlier: bool) -> Candidates:
    """`shown` is a recommendation that the reviewer saw; `earlier`, that the panel has changed since."""
    category, options, said = view
    sides: dict[str, list[Said]] = (
        {o: [] for o in options} if options and len(options) <= _MOST_LISTED else {}
    )
    voters = [one for one in said if one.choice is not None]
    voted = len(voters)
    for one in voters:
        sides.setdefault(one.choice or "", []).append(one)
    found: dict[str | None, list[tuple[Term, float]]] = {}
    for choice, side in sides.items():
        option = choice if options else ""
        own = found[choice] = _backing(category, option, side, voters) if side else []
        if option:
            own.append((term("option", category, option), 1.0))
        if choice == shown:
            own.append((term("shown"), 1.0))
        if earlier and side:
            own.append((term("earlier"), len(side) / voted))
    if options is None:
        found[None] = [(term("rest", category), 1.0)]
    elif len(options) > len(found):
        found[None] = [(term("rest", category), 1.0), (term("size"), math.log(len(options) - len(found)))]
    terms, sizes = zip(*[pair for own in found.values() for pair in own], strict=True)
    return Candidates(tuple(found), tuple(map(len, found.values())), terms, sizes)


def own_terms(view: View, one: Said) -> list[tuple[Term, float]]:
    """What this agent's vote adds to its side that another agent's would not."""
    return [(term("agent", view.category, one.agent), 1.0), *_manner(view.category, bool(view.options), one)]


@lru_cache(20_000)
def _manner(category: str, listed: bool, one: Said) -> tuple[tuple[Term, float], ...]:
    """The option that an agent chose, and how sure it said it was."""
    own = [(term("agent/option", one.agent, one.choice), 1.0)] if listed else []
    if one.confidence is not None:
        boldness = _boldness(one.confidence)
        own.append((term("confidence", category, one.agent), boldness))
        own.append((term("sureness", one.agent, str(round(2 * boldness))), 1.0))
    return tuple(own)


def _backing(category: str, option: str, side: list[Said], voters: list[Said]) -> list[tuple[Term, float]]:
    voted = len(voters)
    count = f"{len(side)}/{voted}"
    own = [
        (term("vote", category), len(side) * (_USUAL_VOTES / voted) ** _POWER),
        (term("count", category, count), 1.0),
    ]
    if len(side) < voted:
        # An agent's weight is measured from the others', so it says nothing of how far to trust them all.
        choice, share = side[0].choice, len(side) / voted
        own += [(term("agent", category, one.agent), (one.choice == choice) - share) for one in voters]
    if len(side) > 1:
        # Agents share their mistakes, so each further backer may add less than the one before.
        own.append((term("pairs"), len(side) * (len(side) - 1) / (2 * (voted - 1))))
        own.append((term("side", *[one.agent for one in side]), 1.0))
        if len(side) == voted:
            own.append((term("unanimous", category), 1.0))
    for one in side:
        own += _manner(category, bool(option), one)
    if stated := [_boldness(one.confidence) for one in side if one.confidence is not None]:
        own.append((term("side/sureness", count, str(round(sum(stated) / 1.5))), 1.0))
    return own


@lru_cache(1_000)
def _boldness(confidence: float) -> float:
    """A stated confidence in log odds, measured from a typical one."""
    held = min(0.995, max(0.2, confidence))
    return math.log(held / (1 - held)) / 1.5 - 1.3
