"""Specialists, and which of them a problem should go to."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from pydantic import Field

from folkmoot.deliberation.words import jaccard, words
from folkmoot.errors import ConflictError, InputError, NotFoundError
from folkmoot.models import Name, Text, Value
from folkmoot.ranges import POSITIVE_INT


class Specialist(Value):
    """An author, and the expertise by which problems are routed to them."""

    id: Name
    name: Text = ""
    expertise: tuple[Text, ...] = ()
    weight: float = Field(default=1.0, ge=0, allow_inf_nan=False)


class Match(NamedTuple):
    """A specialist, and how well their expertise fits a problem."""

    specialist: Specialist
    score: float


class Registry:
    """Specialists by id."""

    def __init__(self, specialists: Iterable[Specialist] = (), *, language: str = "english") -> None:
        self._language = language
        self._entries: dict[str, tuple[Specialist, frozenset[str]]] = {}
        for specialist in specialists:
            self.add(specialist)

    def add(self, specialist: Specialist) -> None:
        if not isinstance(specialist, Specialist):
            raise InputError(f"Expected a Specialist, not a {type(specialist).__name__}.")
        if specialist.id in self._entries:
            raise ConflictError(f"A specialist already has the id {specialist.id!r}. Give each its own.")
        self._entries[specialist.id] = specialist, words(" ".join(specialist.expertise), self._language)

    def get(self, id: str) -> Specialist:
        if id not in self._entries:
            raise NotFoundError(f"No specialist has the id {id!r}. Add it first.")
        return self._entries[id][0]

    def __iter__(self) -> Iterator[Specialist]:
        return (specialist for specialist, _ in self._entries.values())

    def __len__(self) -> int:
        return len(self._entries)

    @property
    def weights(self) -> dict[str, float]:
        return {specialist.id: specialist.weight for specialist in self}

    def rank(self, text: str, domain: str = "") -> list[Match]:
        """Everyone, by the overlap of their expertise with the problem; then by weight, then by id."""
        problem = words(text, self._language) | words(domain, self._language)
        matches = [Match(one, jaccard(expertise, problem)) for one, expertise in self._entries.values()]
        return sorted(matches, key=lambda m: (-m.score, -m.specialist.weight, m.specialist.id))

    def route(self, text: str, domain: str = "", *, top: int | None = None) -> list[Specialist]:
        """Those whose expertise the problem touches, best first."""
        POSITIVE_INT.check_optional("top", top)
        return [match.specialist for match in self.rank(text, domain) if match.score > 0][:top]
