"""What a call must pass before it is made: its provider's limits, and any gate that was added."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass
from weakref import WeakValueDictionary

from aiolimiter import AsyncLimiter

from folkmoot.agents.prompt import Prompt
from folkmoot.agents.protocol import Agent, Request
from folkmoot.models import Usage

DEFAULT_CONCURRENCY = 128


@dataclass(slots=True)
class Call:
    """One attempt, be it the first, a retry or a repair. A function has no `prompt`.

    `usage` is set before the gates are left.
    """

    agent: Agent
    request: Request
    prompt: Prompt | None
    usage: Usage | None = None


Gate = Callable[[Call], AbstractAsyncContextManager[object]]
"""Wraps each call. It may wait before it lets the call through, or raise `AgentError` to stop it."""


class ProviderLimits:
    """The gate that all agents on one provider share. The strictest limit that any of them states holds."""

    def __init__(self, provider: str) -> None:
        self.provider = provider
        self._concurrency: int | None = None
        self.per_minute: float | None = None
        self._by_loop: dict[asyncio.AbstractEventLoop, tuple[asyncio.Semaphore, AsyncLimiter | None]] = {}

    def tighten(self, concurrency: int | None, per_minute: float | None) -> None:
        before = self._concurrency, self.per_minute
        self._concurrency = min(filter(None, (self._concurrency, concurrency)), default=None)
        self.per_minute = min(filter(None, (self.per_minute, per_minute)), default=None)
        if before != (self._concurrency, self.per_minute):
            self._by_loop = {}

    @asynccontextmanager
    async def __call__(self, call: Call) -> AsyncIterator[None]:
        loop = asyncio.get_running_loop()
        if loop not in self._by_loop:
            self._by_loop = {old: kept for old, kept in self._by_loop.items() if not old.is_closed()}
            self._by_loop[loop] = asyncio.Semaphore(self._concurrency or DEFAULT_CONCURRENCY), self._rate()
        slots, rate = self._by_loop[loop]
        async with slots:
            if rate:
                await rate.acquire()
            yield

    def _rate(self) -> AsyncLimiter | None:
        if not self.per_minute:
            return None
        # A burst of a whole minute's calls would let twice the limit through in the first minute.
        burst = max(1, self.per_minute / 60)
        return AsyncLimiter(burst, burst * 60 / self.per_minute)


_providers: WeakValueDictionary[str, ProviderLimits] = WeakValueDictionary()


def provider_limits(provider: str, concurrency: int | None, per_minute: float | None) -> ProviderLimits:
    limits = _providers.setdefault(provider, ProviderLimits(provider))
    limits.tighten(concurrency, per_minute)
    return limits
