"""A run's spend cap. Before each call its greatest possible cost is reserved in the store."""

from __future__ import annotations

import asyncio
import json
import math
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, Protocol

from folkmoot.errors import AgentError
from folkmoot.models import Case
from folkmoot.store.runs import Grant

if TYPE_CHECKING:
    from folkmoot.agents.limits import Call
    from folkmoot.agents.prompt import Prompt
    from folkmoot.agents.remote import RemoteAgent

CAP_REACHED = "spend_cap"
PER_DOLLAR = 10**9

# What a provider may add to a prompt: its chat template, and its own words around the schema.
_ADDED_TOKENS = 1_000
_WAIT_SECONDS = 0.02

_paying: ContextVar[tuple[SpendCap, Case] | None] = ContextVar("paying", default=None)


def dollars(cap: int | None) -> float | None:
    return None if cap is None else cap / PER_DOLLAR


def units(dollars: float) -> int:
    return math.ceil(round(dollars * PER_DOLLAR, 3))


def prompt_bytes(agent: RemoteAgent, prompt: Prompt) -> int:
    return len(agent.show(prompt).encode(errors="replace")) + len(json.dumps(prompt.schema))


def worst_cost(agent: Any, prompt: Prompt | None) -> float | None:
    """The most that one call can cost, in dollars, or None if that is unknown. A token is at least a byte."""
    from folkmoot.agents.prices import Prices, Tokens

    if prompt is None:
        price: float | None = getattr(agent, "call_price", None)
        return price if price == 0 or hasattr(agent, "gates") else None  # or nothing could stop its call
    prices: Prices = agent.prices
    longest = getattr(agent, "max_tokens", None)
    if longest is None:
        return prices.cost(None)
    sent = prompt_bytes(agent, prompt) + _ADDED_TOKENS
    costs = [prices.cost(Tokens(sent, longest, cache_write=cached)) for cached in (0, sent)]
    return max((cost for cost in costs if cost is not None), default=None)


class Purse(Protocol):
    """Where the spending of runs is kept, in units of which `PER_DOLLAR` make a dollar."""

    def reserve(self, run: str, amount: int | None) -> asyncio.Future[Grant]: ...

    def settle(self, run: str, reserved: int, cost: int) -> asyncio.Future[None]: ...


class SpendCap:
    """Charges the calls that a council makes for a run's cases to that run."""

    def __init__(self, runs: Purse, agents: Iterable[object]) -> None:
        self._runs = runs
        self._turn = asyncio.Lock()
        for agent in agents:
            if (gates := getattr(agent, "gates", None)) is not None and _gate not in gates:
                gates.append(_gate)

    def pay_for(self, case: Case) -> None:
        """Holds for this task and the tasks that it starts."""
        _paying.set((self, case))

    @asynccontextmanager
    async def cover(self, run: str, call: Call) -> AsyncIterator[None]:
        worst = worst_cost(call.agent, call.prompt)
        if worst == 0:
            yield
            return
        amount = None if worst is None else units(worst)
        async with self._turn:  # one caller waits for room, so that the rest need not poll
            while (grant := await self._reserve(run, amount)) == "wait":
                await asyncio.sleep(_WAIT_SECONDS)
        if grant == "refused":
            why = "Its price is unknown" if worst is None else f"Its next call could cost ${worst:.4f}"
            raise AgentError(f"{why}, which the run's spend cap does not allow.", cause=CAP_REACHED)
        try:
            yield
        finally:
            cost = call.usage.cost if call.usage else 0.0
            charged = (amount or 0) if cost is None else units(cost)
            await asyncio.shield(self._runs.settle(run, amount or 0, charged))

    async def _reserve(self, run: str, amount: int | None) -> Grant:
        def give_back(reserved: asyncio.Future[Grant]) -> None:
            if not reserved.exception() and reserved.result() == "granted":
                self._runs.settle(run, amount or 0, 0)

        reserving = self._runs.reserve(run, amount)
        try:
            return await asyncio.shield(reserving)
        except asyncio.CancelledError:
            reserving.add_done_callback(give_back)
            raise


@asynccontextmanager
async def _gate(call: Call) -> AsyncIterator[None]:
    """An agent may sit on several councils, so its gate looks up whose case this call is for."""
    paying = _paying.get()
    if paying and paying[1].run and paying[1].id == call.request.item.id:
        async with paying[0].cover(paying[1].run, call):
            yield
    else:
        yield
