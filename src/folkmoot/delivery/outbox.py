"""Get every outcome to every handler and webhook, whichever process stored it."""

from __future__ import annotations

import asyncio
import contextvars
import logging
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress

from folkmoot.delivery.destination import Destination
from folkmoot.delivery.sender import IDLE_SECONDS, Sender
from folkmoot.errors import ConfigError
from folkmoot.logs import log_failure
from folkmoot.store.follower import LogFollower
from folkmoot.store.leases import Lease
from folkmoot.store.outbox import DestinationState, with_outbox
from folkmoot.threads import in_thread

log = logging.getLogger(__name__)

# Longer than a lease, so that a short script takes over from a process that has just died.
PATIENCE_SECONDS = 10.0


def check_destinations(given: Iterable[Destination]) -> tuple[Destination, ...]:
    found: dict[str, Destination] = {}
    for destination in given:
        if not isinstance(destination, Destination):
            raise ConfigError("Give each handler as Handler(name, function), and each webhook as a Webhook.")
        if destination.name in found:
            raise ConfigError(f"Two handlers or webhooks are named {destination.name!r}. Rename one.")
        found[destination.name] = destination
    return tuple(found.values())


class Outbox:
    """For each destination, a task that waits for its lease and then runs a sender."""

    def __init__(self, follower: LogFollower, destinations: Sequence[Destination]) -> None:
        self._log = follower
        self._destinations = destinations
        self._states: dict[Destination, DestinationState] = {}
        self._senders: dict[Destination, Sender] = {}
        self._tasks: list[asyncio.Task[None]] = []
        self._closing = asyncio.Event()

    async def open(self, deliver: bool) -> None:
        """A council that does not deliver still makes the names known, so that they miss nothing."""
        if not self._destinations:
            return
        store = with_outbox(self._log.store)
        self._lease = Lease(store.database, store.lease_seconds)
        for destination in self._destinations:
            if deliver:
                await in_thread(destination.prepare)
            state = self._states[destination] = DestinationState(store, self._lease, destination.name)
            await state.open(destination.from_start)
        if deliver:
            # In a context of their own: deliveries are no part of the request that opened the council.
            self._tasks = [
                asyncio.create_task(self._serve(*pair), context=contextvars.Context())
                for pair in self._states.items()
            ]

    async def _serve(self, destination: Destination, state: DestinationState) -> None:
        while not self._closing.is_set():
            try:
                cursor = await state.take()
                if cursor is not None and not self._closing.is_set():
                    sender = Sender(destination, self._log, state, cursor)
                    self._senders[destination] = sender
                    await sender.run()
            except Exception:
                log_failure(log, "Delivery to %r stopped, and will start again", destination.name)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._closing.wait(), IDLE_SECONDS)

    async def drain(self) -> None:
        """Wait until some process has tried all that is due now, for as long as that makes headway."""
        if not self._tasks:
            return
        seq, started = await self._log.store.last_seq(), time.time()
        for sender in self._senders.values():
            sender.hurry()
        before, patience = None, 0.0
        while True:
            backlogs = [await state.backlog(seq, started) for state in self._states.values()]
            if not any(unread or due for unread, due, _ in backlogs):
                return
            headway = [(unread, pending) for unread, _, pending in backlogs]
            if headway != before:
                before, patience = headway, time.monotonic() + PATIENCE_SECONDS
            elif time.monotonic() > patience:
                log.warning("Some outcomes are still undelivered. They are kept; see `folkmoot outbox`.")
                return
            await asyncio.sleep(0.02)

    async def close(self) -> None:
        self._closing.set()
        for sender in self._senders.values():
            sender.stop()
        if self._tasks:
            await asyncio.wait(self._tasks)
            await asyncio.gather(*[destination.aclose() for destination in self._states])
            await in_thread(self._lease.end)
