"""An open council: its working parts, and the upkeep that runs beside them."""

from __future__ import annotations

import asyncio
import logging
from contextlib import suppress
from datetime import timedelta
from typing import Any, Protocol
from weakref import WeakSet

from folkmoot import telemetry
from folkmoot.council import reviews
from folkmoot.council.panel import Panel
from folkmoot.council.recorder import Recorder, now
from folkmoot.council.runner import Runner
from folkmoot.delivery.outbox import Outbox
from folkmoot.errors import ConflictError, FolkmootError
from folkmoot.logs import log_failure
from folkmoot.models import Case, Item
from folkmoot.operations.alerts import Alerts
from folkmoot.operations.backlog import keep_rejudging
from folkmoot.store.protocol import Query
from folkmoot.store.sql import on_server
from folkmoot.workers.dispatch import Dispatcher

log = logging.getLogger(__name__)

_UPKEEP_SECONDS = 1.0
_EXPIRY_PAGE = 1000


class LastReader(Protocol):
    """Something that keeps a copy of stored cases, and is still used once the council is closed."""

    def read_last(self) -> None:
        """Called just before the store closes."""


class Runtime:
    """The parts that exist only while a council is open, and the tasks that do its upkeep."""

    def __init__(
        self,
        recorder: Recorder,
        runner: Runner,
        panel: Panel,
        outbox: Outbox,
        alerts: Alerts,
        *,
        recover: bool,
        rejudge: bool,
        expire_after: float | None,
    ) -> None:
        self.recorder = recorder
        self.runner = runner
        self.panel = panel
        self.last_readers: WeakSet[LastReader] = WeakSet()
        self._outbox = outbox
        self._alerts = alerts
        server = on_server(recorder.store)
        self.dispatcher = Dispatcher(server, recorder, runner) if server else None
        self._recover = recover
        self._expire_after = expire_after
        self._swept_to: str | None = None
        self._learned_to = 0
        self._closing = asyncio.Event()
        telemetry.refresh()
        self._upkeep = [asyncio.create_task(self._keep_up())]
        if rejudge:
            self._upkeep.append(asyncio.create_task(keep_rejudging(recorder, runner.judge, self._closing)))

    async def dispatch(self, item: Item, **opening: Any) -> Case:
        """Have an item run wherever it belongs. `opening` holds further fields of its "submitted" event."""
        return await (self.dispatcher.dispatch if self.dispatcher else self.runner.decide)(item, **opening)

    async def read_switch(self) -> None:
        self.runner.judge.shadow_switch = await self.recorder.store.shadow()

    async def _keep_up(self) -> None:
        while True:
            try:
                await self.read_switch()
                while self._recover and await self.runner.recover() and not self._closing.is_set():
                    await self.read_switch()
                if self._expire_after is not None:
                    await self._expire(timedelta(seconds=self._expire_after))
                await self._notice_erasures()
                await self._alerts.raise_new()
                telemetry.refresh()
                if telemetry.active:
                    await telemetry.active.measure_queue(self.recorder.store)
            except FolkmootError as error:
                log.warning("Upkeep failed and will be tried again: %s", error)
            except Exception:  # a custom store raises its own errors
                log_failure(log, "Upkeep failed and will be tried again")
            with suppress(TimeoutError):
                await asyncio.wait_for(self._closing.wait(), _UPKEEP_SECONDS)
                return

    async def _notice_erasures(self) -> None:
        """The text model holds text in memory. So even an idle process follows the log, to forget in time."""
        learning = self.recorder.learning
        if self.runner.text.wanted and learning.loaded and learning.seq == self._learned_to:
            await learning.catch_up()
        self._learned_to = learning.seq

    async def _expire(self, age: timedelta) -> None:
        """One page of old reviews. A run's rows stay: they wait for rounds, which may be days apart.

        So do a sample's cases, which were old when they were drawn.
        """

        async def expire(case_id: str) -> None:
            with suppress(ConflictError):  # answered in the meantime
                await reviews.take(self.recorder, case_id, reviews.close("expired", None))

        old = Query(status="review", created_before=now() - age, order="oldest", limit=_EXPIRY_PAGE)
        page = await self.recorder.store.find(old.replace(after=self._swept_to))
        await asyncio.gather(*[expire(case.id) for case in page if not case.run and case.recheck != "sample"])
        self._swept_to = page[-1].id if len(page) == old.limit else None

    async def drain(self) -> None:
        await self._finish_cases()
        await self._alerts.raise_new()
        await self._outbox.drain()
        await self._finish_cases()  # those that handlers began

    async def _finish_cases(self) -> None:
        while self.recorder.tasks:
            await asyncio.wait(self.recorder.tasks)

    async def close(self, *, finish: bool) -> None:
        """With `finish`, wait for the cases in flight. Without, they stay pending with the votes so far."""
        tasks = self.recorder.tasks
        self._closing.set()
        try:
            await asyncio.sleep(0)  # a task that is cancelled before it starts would never answer its callers
            if finish:
                await asyncio.wait(self._upkeep)
                await self.drain()
        finally:
            await self._outbox.close()
            for task in (*self._upkeep, *tasks):
                task.cancel()
            await asyncio.wait([*self._upkeep, *tasks])
            self.recorder.follower.close()
            self.runner.text.close()
            if self.dispatcher:
                self.dispatcher.close()
            await self.recorder.learning.close()
            for reader in list(self.last_readers):
                with suppress(FolkmootError):  # a store that is down must still close
                    reader.read_last()
            await self.recorder.store.close()
