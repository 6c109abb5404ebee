"""Deliver to one destination for as long as this process holds its lease."""

from __future__ import annotations

import asyncio
import logging
import math
import random
import time
from collections import deque
from contextlib import aclosing, suppress
from dataclasses import dataclass
from traceback import extract_tb

from folkmoot import telemetry
from folkmoot.delivery.destination import Delivery, DeliveryError, Destination
from folkmoot.events import Change
from folkmoot.logs import log_failure
from folkmoot.store.follower import LogFollower
from folkmoot.store.outbox import LONGEST_WAIT, DestinationState, Pending, PendingChange
from folkmoot.store.sql import built_in

log = logging.getLogger(__name__)

# The most cases held in memory, for new outcomes and again for retries. The rest wait in the store.
_WINDOW = 1024
_SAVE_SECONDS = 0.05
IDLE_SECONDS = 1.0
FIRST_WAIT = 1.0


@dataclass(slots=True)
class _Lane:
    """One case's undelivered outcomes, which go one at a time. `erasures` dates the oldest copy."""

    case_id: str
    changes: list[Change]
    erasures: int
    saved: Pending | None = None
    attempts: int = 0
    retry: bool = False
    failure: Pending | None = None

    @property
    def pending(self) -> Pending | None:
        if self.failure or not self.changes:
            return self.failure
        seq = self.changes[0].seq
        return self.saved if self.saved and self.saved.seq == seq else Pending(seq)


class Sender:
    """Outcomes go from the follower straight to the destination, and progress is saved behind them.

    Only `run` moves the cursor or touches the store's rows, one step at a time, so a case's pending
    delivery cannot change under it. Senders only work through lanes.
    """

    def __init__(
        self, destination: Destination, follower: LogFollower, state: DestinationState, cursor: int
    ) -> None:
        self._destination = destination
        self._log = follower
        self._state = state
        self._lease_seconds = state.lease_seconds
        self._saved = self._cursor = self._seen = cursor
        self._fresh: list[tuple[Change, int]] = []
        self._lanes: dict[str, _Lane] = {}
        self._ready: deque[_Lane] = deque()
        self._senders: set[asyncio.Task[None]] = set()
        self._wake, self._room = asyncio.Event(), asyncio.Event()
        self._sure_until = self._next_retries = -math.inf
        self._retrying = 0
        self._succeeded = False
        self._more_due = False
        self._logged = ("", -math.inf)
        self._stopping = False

    def hurry(self) -> None:
        """Look for due deliveries now."""
        self._next_retries = -math.inf
        self._wake.set()

    def stop(self) -> None:
        """Break off the attempts under way, and have `run` save and return."""
        self._stopping = True
        self._sure_until = -math.inf
        for sender in self._senders:
            sender.cancel()
        self._wake.set()

    async def run(self) -> None:
        """Returns when stopped, or when another process has taken over."""
        intake = asyncio.create_task(self._take_in())
        intake.add_done_callback(lambda _: self._wake.set())
        next_save = -math.inf
        try:
            while not self._stopping and not intake.done():
                self._wake.clear()
                await self._admit()
                now = time.monotonic()
                if now >= next_save:
                    if self._unsaved and not await self._save():
                        return
                    next_save = time.monotonic() + _SAVE_SECONDS
                    if now >= self._next_retries or (self._more_due and self._succeeded):
                        await self._admit_due()
                self._staff()
                soon = self._unsaved or self._next_retries < now or (self._more_due and self._succeeded)
                with suppress(TimeoutError):
                    async with asyncio.timeout(
                        (next_save if soon else self._next_retries) - time.monotonic()
                    ):
                        await self._wake.wait()
            if intake.done():
                intake.result()
            if self._unsaved:
                await self._save()
        finally:
            self._sure_until = -math.inf
            intake.cancel()
            await asyncio.wait([intake])
            while self._senders and not self._stopping:  # no later attempt may overlap with these
                self._wake.clear()
                await self._wake.wait()

    @property
    def _unsaved(self) -> bool:
        return bool(self._lanes) or self._cursor != self._saved

    async def _take_in(self) -> None:
        follower, wanted = self._log, self._destination.on
        async with aclosing(follower.watch(self._cursor)) as changes:
            async for change in changes:
                if change.outcome in wanted:
                    self._fresh.append((change, follower.erasures))
                self._seen = change.seq
                self._wake.set()
                while len(self._fresh) + len(self._lanes) - self._retrying >= _WINDOW:
                    self._room.clear()
                    await self._room.wait()

    async def _admit(self) -> None:
        """Give each new outcome a lane, unless it has to wait in the store behind an earlier one."""
        fresh, seen = self._fresh[:], self._seen
        # A case's second event can have no outcome before it.
        later = {c.case.id for c, _ in fresh if c.case.revision > 2} - self._lanes.keys()
        behind = await self._state.with_pending(later) if later else ()
        for change, erasures in fresh:
            case_id = change.case.id
            if case_id not in behind:
                lane = self._lanes.setdefault(case_id, _Lane(case_id, [], erasures))
                if not lane.changes:
                    self._ready.append(lane)
                lane.changes.append(change)
        del self._fresh[: len(fresh)]
        self._cursor = seen
        self._room.set()

    async def _admit_due(self) -> None:
        # While nothing gets through, a few retries a second are enough to find out when that changes.
        most = _WINDOW if self._succeeded else max(1, self._destination.concurrency // 2)
        self._succeeded = False
        self._next_retries = time.monotonic() + IDLE_SECONDS
        room = max(0, most - self._retrying)
        found = await self._state.due(room + len(self._lanes))
        due = [case_id for case_id in found if case_id not in self._lanes][:room]
        self._more_due = len(due) == room
        for case_id in due:
            pending, erasures = found[case_id], self._log.erasures
            changes = [
                change
                for change in await self._log.store.history(case_id)
                if pending.seq <= change.seq <= self._cursor and change.outcome in self._destination.on
            ]
            lane = self._lanes[case_id] = _Lane(
                case_id, changes, erasures, pending, pending.attempts, retry=True
            )
            self._retrying += 1
            if changes:
                self._ready.append(lane)

    async def _save(self) -> bool:
        started, changed, ended = time.monotonic(), [], []
        for lane in self._lanes.values():
            if (pending := lane.pending) != lane.saved:
                changed.append(PendingChange(lane.case_id, lane.saved, pending))
                lane.saved = pending
            if lane.failure or not pending:
                ended.append(lane)
        if changed or self._cursor != self._saved or started > self._sure_until - self._lease_seconds / 4:
            if not await self._state.save(self._cursor, changed):
                return False
            self._saved, self._sure_until = self._cursor, started + self._lease_seconds / 2
        for lane in ended:
            del self._lanes[lane.case_id]
            self._retrying -= lane.retry
        self._room.set()
        return True

    @property
    def _may_send(self) -> bool:
        """A process that was frozen must first find out whether the lease is still its own."""
        return bool(self._ready) and not self._stopping and time.monotonic() < self._sure_until

    def _staff(self) -> None:
        if self._may_send:
            for _ in range(min(len(self._ready), self._destination.concurrency - len(self._senders))):
                self._senders.add(asyncio.create_task(self._send_all()))

    async def _send_all(self) -> None:
        try:
            while self._may_send:
                lane = self._ready.popleft()
                arrived = await self._send(lane)
                if telemetry.active:
                    telemetry.active.delivered(self._destination.name, arrived)
                if arrived:
                    self._succeeded = True
                    lane.attempts = 0
                    del lane.changes[0]
                    if lane.changes:
                        self._ready.append(lane)
                    elif not lane.saved and not lane.retry:
                        del self._lanes[lane.case_id]
        finally:
            self._senders.discard(asyncio.current_task())
            self._wake.set()

    async def _send(self, lane: _Lane) -> bool:
        change = lane.changes[0]
        try:
            if lane.erasures != self._log.erasures:
                change = (await self._log.store.history(lane.case_id))[change.case.revision - 1]
            if change.case.run and change.outcome == "corrected":
                await self._require_turn(change)
            await self._destination.send(Delivery.of(change, self._destination.name, lane.attempts + 1))
        except (Exception, asyncio.CancelledError) as error:
            if not self._stopping:
                self._fail(lane, change.seq, error)
            if (task := asyncio.current_task()) and task.cancelling():  # not the handler's own CancelledError
                raise
            return False
        return True

    async def _require_turn(self, correction: Change) -> None:
        """A run's row may have several cases, and a correction must not overtake what it corrects."""
        runs = built_in(self._log.store, "runs").runs
        for case_id in await runs.editions(correction.case):
            if lane := self._lanes.get(case_id):
                first = lane.pending and lane.pending.seq
            else:
                first = await runs.first_undelivered(self._destination.name, case_id)
            if first and first < correction.seq:
                raise DeliveryError(f"It waits for an earlier outcome of the same row, in case {case_id!r}.")

    def _fail(self, lane: _Lane, seq: int, error: BaseException) -> None:
        wait = FIRST_WAIT * 2 ** min(lane.attempts, 20)
        if isinstance(error, DeliveryError):
            cause, wait = str(error), max(wait, error.wait)
        else:  # its message may quote the case
            frame = extract_tb(error.__traceback__)[-1]
            cause = f"{type(error).__name__} at {frame.filename}:{frame.lineno}"
        due = time.time() + min(wait, LONGEST_WAIT) * random.uniform(1, 1.2)
        lane.failure = Pending(seq, lane.attempts + 1, due, cause)
        # A receiver that is down fails thousands of deliveries in the same way.
        if cause != self._logged[0] or time.monotonic() > self._logged[1] + 10:
            self._logged = (cause, time.monotonic())
            message = "Delivery of case %r to %r failed, and will be tried again: %s"
            if isinstance(error, DeliveryError):
                log.warning(message, lane.case_id, self._destination.name, cause)
            else:
                log_failure(log, message, lane.case_id, self._destination.name, cause)
