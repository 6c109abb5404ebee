"""Hand cases to the workers, and wait for their verdicts."""

from __future__ import annotations

import asyncio
import logging
import math
from typing import Any

from folkmoot.council.recorder import Recorder
from folkmoot.council.runner import Runner
from folkmoot.errors import FolkmootError, NoWorkerError, StoreError
from folkmoot.models import Case, Item
from folkmoot.store.sql import SqlStore
from folkmoot.threads import settle

log = logging.getLogger(__name__)

# How long a caller waits while no worker is alive: enough for one to be restarted.
PATIENCE_SECONDS = 10.0

_POLL_SECONDS = 0.05
_ROLL_CALL_SECONDS = 1.0
_WARNING_SECONDS = 60.0


class Dispatcher:
    """One query, repeated while anybody waits, looks after all the waiting callers."""

    def __init__(self, store: SqlStore, recorder: Recorder, runner: Runner) -> None:
        self.store = store
        self._recorder = recorder
        self._runner = runner
        self._waiters: dict[asyncio.Future[None], tuple[str, float]] = {}
        self._poller: asyncio.Task[None] | None = None
        self._next_warning = self._called = self._attended = -math.inf

    async def submit(self, item: Item, **opening: Any) -> Case:
        case = await self._hand_over(item, **opening)
        now = self._recorder.loop.time()
        if case.status == "pending" and now > self._next_warning:
            self._next_warning = now + _WARNING_SECONDS
            if not await self.store.workers():
                log.warning("No worker is running, so submitted cases wait. Start one: folkmoot worker")
        return case

    async def dispatch(self, item: Item, **opening: Any) -> Case:
        case = await self._hand_over(item, **opening)
        while case.status == "pending":
            waiter = self._recorder.loop.create_future()
            self._waiters[waiter] = (item.id, self._recorder.loop.time())
            self._poller = self._poller or asyncio.create_task(self._poll())
            try:
                await waiter
            finally:
                del self._waiters[waiter]
            case = await self._recorder.get(item.id)
        return case

    def _hand_over(self, item: Item, **opening: Any) -> asyncio.Future[Case]:
        return self._recorder.shielded(self._runner.hand_over(item, self.store.enqueue, **opening))

    async def _poll(self) -> None:
        try:
            while self._waiters:
                await asyncio.sleep(_POLL_SECONDS)
                waiters = dict(self._waiters)
                try:
                    await self._wake(waiters)
                except FolkmootError as error:
                    for waiter in waiters:
                        settle(waiter, None, error)
        finally:
            self._poller = None

    async def _wake(self, waiters: dict[asyncio.Future[None], tuple[str, float]]) -> None:
        judged = await self.store.judged({case_id for case_id, _ in waiters.values()})
        now = self._recorder.loop.time()
        if now > self._called + _ROLL_CALL_SECONDS:
            self._called = now
            if await self.store.workers():
                self._attended = now
        for waiter, (case_id, since) in waiters.items():
            if case_id in judged:
                settle(waiter, None, None)
            elif self._called > max(since, self._attended) + PATIENCE_SECONDS:
                message = (
                    f"No worker is running on {self.store.database.name}. Start one with `folkmoot worker`. "
                    f"Case {case_id!r} is stored, and will be run then."
                )
                settle(waiter, None, NoWorkerError(message))

    def close(self) -> None:
        if self._poller:
            self._poller.cancel()
        for waiter in self._waiters:
            settle(
                waiter, None, StoreError("The council closed. The case is stored, and a worker will run it.")
            )
