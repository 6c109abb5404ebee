"""On PostgreSQL, an agent's `requests_per_minute` counts the calls of every process."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager

from folkmoot.agents.limits import Call, ProviderLimits
from folkmoot.store.database import Database
from folkmoot.store.rates import book_call
from folkmoot.threads import in_thread


class SharedRate:
    """A gate. Each process books one turn at a time, so calls that time out leave no backlog of turns."""

    def __init__(self, database: Database, limits: ProviderLimits) -> None:
        self._database = database
        self._limits = limits
        self._booking = asyncio.Lock()

    @asynccontextmanager
    async def __call__(self, call: Call) -> AsyncIterator[None]:
        if per_minute := self._limits.per_minute:
            async with self._booking:
                await asyncio.sleep(
                    await in_thread(book_call, self._database, self._limits.provider, per_minute)
                )
        yield


def share_rates(agents: Iterable[object], database: Database | None) -> None:
    """Make these agents' limits hold across `database`, or with None, in this process alone again."""
    shared: dict[ProviderLimits, SharedRate] = {}
    for agent in agents:
        gates = getattr(agent, "gates", [])
        gates[:] = [gate for gate in gates if not isinstance(gate, SharedRate)]
        for limits in [gate for gate in gates if isinstance(gate, ProviderLimits)]:
            if database:
                gates.append(shared.setdefault(limits, SharedRate(database, limits)))
