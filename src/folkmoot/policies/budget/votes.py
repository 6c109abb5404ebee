"""A case as the scorer sees it, and back."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from folkmoot.models import Ballot, Item
from folkmoot.tally import spelling


class Said(NamedTuple):
    """One seated agent in one case. `choice` is None if it took no position."""

    agent: str
    choice: str | None
    confidence: float | None
    asked: bool = True


class View(NamedTuple):
    """A case without its text. With `options=None` the choices are only numbers for the sides."""

    category: str
    options: tuple[str, ...] | None
    said: tuple[Said, ...]


class Example(NamedTuple):
    """An answered case. `shown` is the recommendation, if the reviewer could see one.

    It is `earlier` if it speaks for a panel, or a file, other than the present one. `order` has its
    agents as they were asked, if that was in turn.
    """

    view: View
    answer: str
    shown: str | None
    earlier: bool = False
    order: tuple[str, ...] = ()


@lru_cache(20_000)
def _said(agent: str, version: str, choice: str | None, confidence: float | None, asked: bool) -> Said:
    """Shared, so that the views of a large file take little room."""
    return Said(f"{agent}\0{version}", choice, confidence, asked)


@lru_cache(1_000)
def _in_order(options: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(sorted(options))


def name_of(agent: str) -> str:
    """An agent's name, from the key that also holds its version."""
    return agent.partition("\0")[0]


class Viewed:
    """Open answers are free text, so in the view each is replaced by the number of its side."""

    __slots__ = ("_ballots", "_item", "_sides", "view")

    def __init__(self, item: Item, ballots: Sequence[Ballot]) -> None:
        self._item, self._ballots = item, ballots
        self._sides: dict[str, str] = {}
        said = []
        for ballot in ballots:
            vote = ballot.vote
            choice, confidence = (vote.position, vote.confidence) if vote else (None, None)
            if choice is not None and not item.options:
                choice = self._sides.setdefault(item.key(choice), str(len(self._sides)))
            said.append(
                _said(
                    ballot.agent,
                    ballot.version,
                    choice,
                    confidence and round(confidence, 3),
                    ballot.state != "skipped",
                )
            )
        self.view = View(item.category or "", item.options and _in_order(item.options), tuple(said))

    @property
    def has_votes(self) -> bool:
        return any(one.choice is not None for one in self.view.said)

    def choice(self, position: str) -> str:
        return position if self._item.options else self._sides.get(self._item.key(position), "other")

    def position(self, choice: str) -> str:
        if self._item.options:
            return choice
        pairs = zip(self._ballots, self.view.said, strict=True)
        return spelling([ballot.position or "" for ballot, said in pairs if said.choice == choice])
