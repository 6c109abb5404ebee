"""What every kind of agent has: a name, a version, a seat, and a way from reply to vote."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from folkmoot.agents.protocol import DebateTurn, Seat
from folkmoot.errors import AgentError, ConfigError
from folkmoot.models import Item, Vote, as_word, normalise
from folkmoot.reader import read_vote
from folkmoot.reader.vocabulary import Vocabulary, Words, as_vocabulary

_LABELLED = re.compile(r"\{|\b(?:position|vote|verdict|decision|answer|score|rating)\W{0,4}:", re.IGNORECASE)


class SeatedAgent:
    """An agent's identity and its place on the panel."""

    def __init__(
        self,
        name: str,
        *,
        version: str | None = None,
        weight: float = 1,
        tasks: Iterable[str] = (),
        categories: Iterable[str] = (),
        veto: Iterable[str] = (),
        expertise: Iterable[str] = (),
        vocabulary: Words = None,
    ) -> None:
        if not isinstance(name, str) or not name.strip() or not name.isprintable() or len(name) > 256:
            raise ConfigError("An agent's name must be 1 to 256 printable characters, such as 'risk'.")
        self.name = name
        self.version = "1" if version is None else str(version)
        self.vocabulary = as_vocabulary(vocabulary)
        self.seat = Seat(
            weight=weight,
            tasks=_listed(tasks),
            categories=_listed(categories),
            veto=_listed(veto),
            expertise=_listed(expertise),
        )

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name!r}, version={self.version!r})"


def _listed(names: Iterable[str]) -> frozenset[str]:
    return frozenset([names] if isinstance(names, str) else names)


def kept_vote(turn: DebateTurn, fix: str) -> Vote:
    """An agent that cannot hear a debate keeps its vote. An arbiter has none to keep."""
    if turn.own is None:
        raise AgentError("This arbiter cannot hear the arguments.", fix=fix)
    return turn.own


def is_explicit(text: str, options: Sequence[str] | None) -> bool:
    """Whether text is JSON, has a label such as "Vote:", or is an option.

    From a service, prose may be only a receipt: "Accepted" would be read as approval.
    """
    return bool(_LABELLED.search(text)) or normalise(text) in map(normalise, (*(options or ()), "abstain"))


def as_vote(reply: object, item: Item, vocabulary: Vocabulary | None = None) -> Vote:
    """The vote in a reply, which is a `Vote`, text, or a number that is one of the options."""
    if isinstance(reply, Vote):
        return reply
    if not isinstance(reply, str):
        if isinstance(word := as_word(reply), str) and word in (item.options or ()):
            return Vote(word)
        raise AgentError(
            f"It returned {type(reply).__name__}, not a vote.",
            cause="unreadable",
            fix="Return a Vote or text; Vote(None) abstains.",
        )
    if vote := read_vote(reply, item.options, vocabulary=vocabulary, item_text=item.text):
        return vote
    if not item.options:
        raise AgentError(
            "The item has no options, and its reply does not mark an answer.",
            cause="unreadable",
            fix='Have it reply with {"position": ANSWER} or "Answer: ANSWER", or give the item options.',
        )
    raise AgentError(
        "Its reply does not state one of the options.",
        cause="unreadable",
        fix='Have it reply with {"position": OPTION} or "Vote: OPTION".',
    )
