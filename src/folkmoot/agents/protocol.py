"""What the council needs from an agent."""

from __future__ import annotations

import random
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from pydantic import Field

from folkmoot.models import Item, Usage, Value, Vote
from folkmoot.tasks import Task

_NUMBER = re.compile(r"\s*[-+\u2212]?(\d+([.,/]\d+)*|\.\d+) ?%?\s*")


class Seat(Value):
    """An agent's place on the panel. With no `tasks` or `categories` it sits on every case.

    `expertise` is the words by which a council with `top_k` ranks it.
    """

    weight: float = Field(default=1.0, ge=0, allow_inf_nan=False)
    tasks: frozenset[str] = frozenset()
    categories: frozenset[str] = frozenset()
    veto: frozenset[str] = frozenset()
    expertise: frozenset[str] = frozenset()


@dataclass(frozen=True, slots=True)
class DebateTurn:
    """What an agent hears in a debate: the others' arguments, without names, in its own seeded order.

    `own` is its last vote, or None if it is the arbiter. `round` counts from 1.
    """

    round: int
    own: Vote | None
    others: tuple[Vote, ...]


@dataclass(slots=True)
class Request:
    """One agent's turn on one case.

    `deadline` is a time on the event loop's clock, at which the council cancels the call. `seed` is the
    same for every agent in the case, and `rank` is this agent's place among those seated. `debate` is
    None for the first, independent vote. `task` is the item's task, with its guidelines and meanings.
    """

    item: Item
    deadline: float
    seed: str = ""
    rank: int = 0
    usage: Usage | None = None
    debate: DebateTurn | None = None
    task: Task | None = None

    def charge(self, usage: Usage) -> None:
        """Count a call as soon as it returns, so that a later failure or timeout keeps its cost."""
        self.usage = self.usage + usage if self.usage else usage

    def scale(self) -> tuple[str, ...] | None:
        """The options in their order if they are a scale: an `ordered` task's, or all numbers. Else None."""
        options = self.item.options
        if not options:
            return None
        if self.task and self.task.ordered:
            in_order = self.task.options or ()
            return in_order if set(in_order) == set(options) else options
        return options if all(map(_NUMBER.fullmatch, options)) else None

    def shuffled_options(self) -> tuple[str, ...] | None:
        """The options in this agent's own order. A scale keeps its order, which is part of its meaning.

        Answers to compare are in this agent's order already.
        """
        if self.item.compare or not self.item.options:
            return self.item.options
        return self.scale() or own_order(self.item.options, self.seed, self.rank)


def own_order(options: Iterable[str], seed: str, rank: int) -> tuple[str, ...]:
    """The case's random order, rotated by the agent's rank.

    It is not drawn afresh for each agent, so that agents who always pick the first can never be unanimous.
    """
    order = sorted(options)
    random.Random(seed).shuffle(order)
    first = rank % len(order)
    return (*order[first:], *order[:first])


@runtime_checkable
class Agent(Protocol):
    """Anything that votes. It may also have a `seat` (a `Seat`) and an `async aclose()`.

    One whose votes depend on `request.task` sets `reads_task = True`, so that their version changes
    when the task's words do.
    """

    @property
    def name(self) -> str: ...

    @property
    def version(self) -> str:
        """Changes when the agent's behaviour does; trust is earned for each version."""

    async def vote(self, request: Request) -> Vote:
        """Return a vote, or raise; `AgentError` carries a cause and a fix to the ballot."""
