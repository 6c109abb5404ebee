"""An agent that replies from a script, for tests that must not reach a model."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping, Sequence
from typing import Any

from folkmoot.agents.base import SeatedAgent, as_vote
from folkmoot.agents.protocol import DebateTurn, Request
from folkmoot.errors import AgentError, ConfigError
from folkmoot.models import Item, Vote

Reply = Vote | str | Exception | None


class ScriptedAgent(SeatedAgent):
    """Replies from `script`: one reply, a list used in turn (the last repeats), or a mapping by item id.

    A reply is a `Vote`, text to read, None to abstain, or an exception to raise. It comes after `delay`
    seconds. `calls` lists the items that the agent was asked about. Each round of a debate takes a
    reply like any other call, and `heard` lists what the agent was shown in them. `options` are those
    that every agent takes, such as `weight` and `veto`.
    """

    call_price = 0.0

    def __init__(
        self,
        name: str,
        script: Reply | Sequence[Reply] | Mapping[str, Reply],
        *,
        delay: float = 0,
        **options: Any,
    ) -> None:
        super().__init__(name, **options)
        if isinstance(script, list | tuple) and not script:
            raise ConfigError(f"The script of agent {name!r} is empty; give it at least one reply.")
        self.script = script
        self.delay = delay
        self.calls: list[Item] = []
        self.heard: list[DebateTurn] = []

    async def vote(self, request: Request) -> Vote:
        self.calls.append(request.item)
        if request.debate:
            self.heard.append(request.debate)
        reply = self._reply(request.item)
        if self.delay:
            await asyncio.sleep(self.delay)
        if isinstance(reply, Exception):
            raise reply
        return Vote(None) if reply is None else as_vote(reply, request.item, self.vocabulary)

    def _reply(self, item: Item) -> Reply:
        if isinstance(self.script, Mapping):
            if item.id not in self.script:
                raise AgentError(f"The script has no reply for {item.id!r}.", fix="Add that id to it.")
            return self.script[item.id]
        if isinstance(self.script, Sequence) and not isinstance(self.script, str):
            return self.script[min(len(self.calls), len(self.script)) - 1]
        return self.script
