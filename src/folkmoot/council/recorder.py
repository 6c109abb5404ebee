"""The one place where a case changes: store the event, learn from it, tell the listeners."""

from __future__ import annotations

import asyncio
import inspect
import logging
from collections.abc import Callable, Coroutine
from datetime import UTC, datetime
from typing import Any

from folkmoot import telemetry
from folkmoot.council.known_reviews import KnownReviews
from folkmoot.council.learning import Learning
from folkmoot.errors import ConflictError, InputError, NotFoundError, StoreError
from folkmoot.events import Change, Event, Kind, apply
from folkmoot.logs import log_failure
from folkmoot.models import Case, unchecked
from folkmoot.store.follower import LogFollower
from folkmoot.store.protocol import Store
from folkmoot.threads import in_thread, settle

log = logging.getLogger(__name__)

Waiters = list[asyncio.Future[Case]]
Listener = Callable[[Case], object]

# For the events that every case has. One that holds a caller's input, such as an actor's name, needs `event`.
unchecked_event = unchecked(Event)


def now() -> datetime:
    return datetime.now(UTC)


def event(kind: Kind, case_id: str, **fields: Any) -> Event:
    return Event(kind=kind, case_id=case_id, at=now(), **fields)


class Recorder:
    def __init__(self, store: Store, learning: Learning, listeners: dict[str, list[Listener]]) -> None:
        self.store = store
        self.learning = learning
        self.follower = LogFollower(store)
        self.reviews = KnownReviews()
        self.loop = asyncio.get_running_loop()
        self.tasks: set[asyncio.Task[Any]] = set()
        self._listeners = listeners

    def spawn(self, work: Coroutine[Any, Any, Case], waiters: Waiters) -> None:
        """Start work that goes on even if its callers stop waiting, and that closing waits for."""
        self.tasks.add(self.loop.create_task(self._see_through(work, waiters)))

    def shielded(self, work: Coroutine[Any, Any, Case]) -> asyncio.Future[Case]:
        waiter: asyncio.Future[Case] = self.loop.create_future()
        self.spawn(work, [waiter])
        return waiter

    async def _see_through(self, work: Coroutine[Any, Any, Case], waiters: Waiters) -> None:
        case = None
        error: Exception | None = None
        try:
            case = await work
        except asyncio.CancelledError:
            error = StoreError("The council closed before this call finished. Open it and call again.")
            raise
        except Exception as raised:
            error = raised
            if not waiters and not isinstance(raised, ConflictError):  # erased while it ran
                log_failure(log, "A case stays pending and will be resumed")
        finally:
            self.tasks.discard(asyncio.current_task(self.loop))
            for waiter in waiters:
                settle(waiter, case, error)

    async def get(self, case_id: str) -> Case:
        if not isinstance(case_id, str):
            raise InputError(f"A case's id is text, not {type(case_id).__name__}.")
        case = await self.store.get(case_id)
        if case is None:
            raise NotFoundError(f"There is no case {case_id!r} in this store; check the id.")
        return case

    async def record(
        self, before: Case | None, event: Event, case: Case | None = None, sync: bool = True
    ) -> Change | None:
        """Store one event. None means that somebody else changed the case first, and nothing was stored."""
        if case is None:
            assert before is not None
            case = apply(before, event)
        seq = await self.store.append(event, case, sync=sync)
        if seq is None:
            return None
        change = Change(seq, event, before, case)
        self.learning.offer(change)
        self.follower.offer(change)
        if telemetry.active:
            telemetry.active.stored(change)
        if self.learning.paused:
            await self.learning.resumed()
        return change

    async def announce(self, change: Change) -> None:
        for listener in self._listeners.get(change.outcome or "", ()):
            try:
                if inspect.iscoroutinefunction(listener):
                    await listener(change.case)
                elif inspect.isawaitable(result := await in_thread(listener, change.case)):
                    await result
            except (Exception, asyncio.CancelledError):
                if (task := asyncio.current_task()) and task.cancelling():
                    raise
                log_failure(log, "A listener for %r failed on case %r", change.outcome, change.case.id)
