"""Hand items to the agents, in this process or through workers."""

from __future__ import annotations

import asyncio
from collections.abc import Callable

from folkmoot.errors import ConfigError
from folkmoot.extras import require
from folkmoot.models import Case, Item
from folkmoot.operations.base import CouncilBase
from folkmoot.ranges import POSITIVE_INT
from folkmoot.store.sql import on_server


class Deciding(CouncilBase):
    """The council's methods that open a case, and those for workers."""

    async def decide(self, item: Item, *, submitter: str | None = None) -> Case:
        """Ask the agents and return the case, decided or in review. A known item is not run again."""
        return await (await self._open()).runner.decide(self.tasks.complete(item), actor=submitter)

    async def submit(self, item: Item, *, submitter: str | None = None) -> Case:
        """Return as soon as the item is stored, and run it in the background: on PostgreSQL, at a worker."""
        runtime = await self._open()
        return await (runtime.dispatcher or runtime.runner).submit(self.tasks.complete(item), actor=submitter)

    async def dispatch(self, item: Item, *, submitter: str | None = None) -> Case:
        """Like `decide`, but on PostgreSQL a worker asks the agents. Without one, raises `NoWorkerError`."""
        return await (await self._open()).dispatch(self.tasks.complete(item), actor=submitter)

    async def workers(self) -> int | None:
        """How many workers are alive, or None if the store is not one that has workers."""
        dispatcher = (await self._open()).dispatcher
        return len(await dispatcher.store.workers()) if dispatcher else None

    async def work(
        self,
        *,
        concurrency: int = 32,
        stop: asyncio.Event | None = None,
        ready: Callable[[], object] | None = None,
    ) -> None:
        """Be a worker: call `ready`, run submitted cases until `stop` is set, and finish those in flight."""
        POSITIVE_INT.check("concurrency", concurrency)
        if not (server := on_server(self.store)):
            raise ConfigError(
                "Workers need a postgresql:// URL as their store. On others, each process runs its own."
            )
        require("dbos", "worker")
        from folkmoot.workers.worker import Worker

        runtime = await self._open()
        await Worker(server, runtime.recorder, runtime.runner, concurrency).run(
            stop or asyncio.Event(), ready
        )
