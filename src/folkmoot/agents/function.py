"""A Python function as an agent."""

from __future__ import annotations

import inspect
from collections.abc import Awaitable, Callable, Iterable, Mapping
from contextlib import AsyncExitStack
from functools import partial
from typing import TYPE_CHECKING, Any

from folkmoot.agents.base import SeatedAgent, as_vote, kept_vote
from folkmoot.agents.protocol import Request
from folkmoot.errors import ConfigError
from folkmoot.models import Item, Usage, Vote
from folkmoot.ranges import NON_NEGATIVE
from folkmoot.reader.vocabulary import Words
from folkmoot.threads import in_thread

if TYPE_CHECKING:
    from folkmoot.agents.limits import Gate


class FunctionAgent(SeatedAgent):
    """Calls `function(item)`, sync or async, for a `Vote` or a reply as text.

    Set `shuffle_options` when the function shows the options to a model: the item then lists them in this
    agent's own order. Change `version` when the function's behaviour changes. `call_price` is what one
    call costs, in US dollars; a spend cap needs it, be it 0.

    A function that has a parameter named `debate` is given each `DebateTurn` there, and None for its first
    vote. Any other cannot hear the arguments, so in a debate it keeps its vote and is not called.
    One that has a parameter named `task` is given the item's `Task` there, with its words.
    """

    def __init__(
        self,
        name: str,
        function: Callable[..., Vote | str | Awaitable[Vote | str]],
        *,
        version: str | None = None,
        weight: float = 1,
        tasks: Iterable[str] = (),
        categories: Iterable[str] = (),
        veto: Iterable[str] = (),
        expertise: Iterable[str] = (),
        vocabulary: Words = None,
        shuffle_options: bool = False,
        call_price: float | None = None,
    ) -> None:
        super().__init__(
            name,
            version=version,
            weight=weight,
            tasks=tasks,
            categories=categories,
            veto=veto,
            expertise=expertise,
            vocabulary=vocabulary,
        )
        if not callable(function):
            raise ConfigError(f"Agent {name!r} needs a function that takes an Item; pass it uncalled.")
        self.function = function
        self.call_price = NON_NEGATIVE.check_optional("call_price", call_price)
        self.gates: list[Gate] = []
        self._shuffle = shuffle_options
        is_async = any(map(inspect.iscoroutinefunction, (function, type(function).__call__)))
        self._call: Callable[..., Any] = function if is_async else self._call_in_thread
        parameters = _parameters(function)
        self.debates = "debate" in parameters
        self.reads_task = "task" in list(parameters)[1:]  # the first takes the item, whatever its name
        self._needs_task = self.reads_task and parameters["task"].default is inspect.Parameter.empty

    async def vote(self, request: Request) -> Vote:
        item = request.item
        if self._shuffle:
            item = item.replace(options=request.shuffled_options())
        call = self._call if self.call_price is None else partial(self._call_and_charge, request)
        if self._needs_task or (self.reads_task and request.task):
            call = partial(call, task=request.task)
        if self.debates:
            reply = await call(item, debate=request.debate)
        elif request.debate is None:
            reply = await call(item)
        else:
            reply = kept_vote(request.debate, "Give it a parameter named debate.")
        return reply if type(reply) is Vote else as_vote(reply, item, self.vocabulary)

    async def _call_and_charge(self, request: Request, item: Item, **more: object) -> Any:
        from folkmoot.agents.limits import Call

        call = Call(self, request, None)
        async with AsyncExitStack() as gates:
            for gate in self.gates:
                await gates.enter_async_context(gate(call))
            call.usage = Usage(calls=1, cost=self.call_price)
            request.charge(call.usage)
            return await self._call(item, **more)

    async def _call_in_thread(self, item: Item, **more: object) -> object:
        reply = await in_thread(partial(self.function, **more), item)
        return await reply if inspect.isawaitable(reply) else reply


def _parameters(function: Callable[..., object]) -> Mapping[str, inspect.Parameter]:
    try:
        return inspect.signature(function).parameters
    except ValueError:  # some built-ins have no signature
        return {}
