"""Keep the learners level with the log, whichever process wrote to it."""

from __future__ import annotations

import asyncio
import logging
import time
from collections import deque
from collections.abc import Sequence
from itertools import repeat

from folkmoot.council.background import Refits, finished
from folkmoot.errors import StoreError
from folkmoot.events import Change
from folkmoot.logs import log_failure
from folkmoot.policies.protocol import Learner
from folkmoot.store.protocol import Store
from folkmoot.threads import settle_in_groups

log = logging.getLogger(__name__)

# A snapshot is saved once this many events have come and this many seconds have passed since the last one.
# That bounds what opening a store has to replay after a crash.
SNAPSHOT_EVERY, _SNAPSHOT_SECONDS = 4000, 2.0
# Closing saves one if at least this many events have come.
_SNAPSHOT_AT_CLOSE = 50
_PAGE = 500
_WITHIN_PENDING = frozenset({"submitted", "voted", "resumed", "contested", "debated"})


class Learning:
    """Learners are loaded on first need, so a process that only reads or answers never pays for them.

    A refit takes effect at a fixed place in the log. If it has not finished by then, learning is `paused`:
    the changes queue up, and those who made them wait, while the event loop stays free for other work.
    """

    def __init__(self, store: Store, learners: Sequence[Learner], refits: Refits) -> None:
        self._store = store
        self._learners = learners
        self._refits = refits
        self._queued: deque[Change] = deque()
        self.paused: asyncio.Task[None] | None = None
        self._waiting: list[asyncio.Future[None]] = []
        self._lock = asyncio.Lock()
        self._saving: asyncio.Task[None] | None = None
        # Each learner, and the last event that its snapshot held.
        self._restored: list[tuple[Learner, int]] = []
        self._saved, self._next_save = 0, time.monotonic() + _SNAPSHOT_SECONDS
        self.loaded = False
        self.seq = 0

    def offer(self, change: Change) -> None:
        """Learn from a change if it is the next one. If not, `catch_up` will come to it."""
        if not self.loaded or change.seq != self.seq + len(self._queued) + 1:
            return
        if self.paused or self._refits.needed_by(change):
            self._queued.append(change)
            self.paused = self.paused or asyncio.create_task(self._learn_queued())
        else:
            self._learn(change)

    async def resumed(self) -> None:
        """Wait until the changes that have been offered are learned."""
        if self.paused:
            self._waiting.append(waiter := asyncio.get_running_loop().create_future())
            await waiter

    async def _learn_queued(self) -> None:
        try:
            while self._queued:
                if refit := self._refits.needed_by(self._queued[0]):
                    await finished(refit)
                else:
                    self._learn(self._queued.popleft())
        finally:
            self._queued.clear()
            waiting, self._waiting, self.paused = self._waiting, [], None
            settle_in_groups(zip(waiting, repeat(None)))

    def _learn(self, change: Change) -> None:
        self.seq = seq = change.seq
        if change.event.kind not in _WITHIN_PENDING:
            for learner, restored_at in self._restored:
                if seq > restored_at:
                    try:
                        learner.observe(change)
                    except Exception:
                        log_failure(log, "%s failed to learn from event %d", learner.key, seq)
        if seq - self._saved >= SNAPSHOT_EVERY and not self._saving and time.monotonic() > self._next_save:
            self._next_save = time.monotonic() + _SNAPSHOT_SECONDS
            self._saving = asyncio.create_task(self._save())

    async def catch_up(self, to: int | None = None) -> None:
        """Learn from the log as far as event `to`, or to its end."""
        await self.resumed()
        async with self._lock:
            if not self.loaded:
                self._restore([await self._store.load_snapshot(learner.key) for learner in self._learners])
            while to is None or self.seq < to:
                changes = await self._store.changes(self.seq, _PAGE)
                for change in changes:
                    self.offer(change)
                await self.resumed()
                if len(changes) < _PAGE:
                    break
            if to is not None and self.seq < to:
                raise StoreError(f"Event {self.seq + 1} is missing. Run `folkmoot audit verify`.")

    async def rebuild(self) -> None:
        """Forget all that was learned, and learn it again from the first event."""
        async with self._lock:
            self._restore([None] * len(self._learners))
        await self.catch_up()
        await self._save()

    def _restore(self, snapshots: Sequence[tuple[int, bytes] | None]) -> None:
        self._restored = []
        self._queued.clear()
        for learner, snapshot in zip(self._learners, snapshots, strict=True):
            seq, state = snapshot or (0, None)
            try:
                learner.restore(state)
            except Exception:
                log_failure(log, "The snapshot %s is unusable; learning again from the log", learner.key)
                learner.restore(None)
                seq = 0
            self._restored.append((learner, seq))
        self.seq = self._saved = min(seq for _, seq in self._restored)
        self.loaded = True

    async def _save(self) -> None:
        try:
            await self._refits.finish()  # a snapshot holds their results
            seq = self._saved = self.seq
            states = [(learner.key, learner.snapshot()) for learner, at in self._restored if at < seq]
            for key, state in states:
                await self._store.save_snapshot(key, seq, state)
        except Exception:
            log_failure(log, "Could not save a snapshot; the next start will learn from the log instead")
        finally:
            self._saving = None

    async def close(self) -> None:
        await self.resumed()
        if self._saving:
            await self._saving
        if self.seq - self._saved >= _SNAPSHOT_AT_CLOSE:
            await self._save()
