"""Follow the log as it grows, whichever process writes to it."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import AsyncGenerator
from contextlib import suppress

from folkmoot.errors import InputError, StoreError
from folkmoot.events import Change
from folkmoot.logs import log_failure
from folkmoot.store.protocol import Store

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.1
_PAGE = 256
_KEPT = 4 * _PAGE


class LogFollower:
    """One follower reads the log for all watchers, and runs only while there are some.

    It keeps the last few pages. A watcher that falls behind them reads from the store, so nothing piles up.
    `erasures` goes up whenever a change that was passed on may hold text that has since been erased.
    """

    def __init__(self, store: Store) -> None:
        self.store = store
        self._watchers = 0
        self._follower: asyncio.Task[None] | None = None
        self._recent: list[Change] = []
        self._early: dict[int, Change] = {}
        self._seq = 0
        self.erasures = 0
        self._grown = asyncio.Event()
        self._behind = asyncio.Event()
        self._closed = False

    def offer(self, change: Change) -> None:
        """Pass on a change that this process has stored, without reading it back."""
        if self._follower:
            if change.event.kind == "erased":  # its case still has the text, unlike the stored one
                self._forget()
                self._behind.set()
            elif change.seq == self._seq + 1:
                self._add(change)
            elif change.seq > self._seq:
                if len(self._early) < _KEPT:
                    self._early[change.seq] = change
                self._behind.set()

    async def watch(self, after: int | None) -> AsyncGenerator[Change, None]:
        if after is not None and (type(after) is not int or after < 0):
            raise InputError(f"after must be the seq of an event, or 0 for the whole log; got {after!r}.")
        last = await self.store.last_seq()
        if after is not None and after > last:
            raise InputError(f"This store's log ends at event {last}. Watch from there or earlier.")
        seq = last if after is None else after
        self._watchers += 1
        if not self._follower and not self._closed:
            self._seq = last
            self._follower = asyncio.create_task(self._follow())
        try:
            while not self._closed:
                missing, erasures = self._seq - seq, self.erasures
                if missing <= 0:
                    await self._grown.wait()
                    continue
                held = missing <= len(self._recent)
                page = self._recent[-missing:] if held else await self.store.changes(seq, _PAGE)
                if not page:
                    raise StoreError(f"Event {seq + 1} is missing. Run `folkmoot audit verify`.")
                for change in page:
                    if self._closed or erasures != self.erasures:
                        break
                    seq = change.seq
                    yield change
        finally:
            self._watchers -= 1
            if not self._watchers:
                self._stop()

    def _add(self, change: Change) -> None:
        if change.event.kind == "erased":
            self._forget()
        elif len(self._recent) >= _KEPT:
            del self._recent[:_PAGE]
        self._recent.append(change)
        self._seq = change.seq
        self._early.pop(change.seq, None)
        self._wake()

    def _forget(self) -> None:
        """Have every watcher read afresh what it has not passed on yet."""
        self._recent.clear()
        self._early.clear()
        self.erasures += 1

    def _wake(self) -> None:
        self._grown.set()
        self._grown.clear()

    async def _follow(self) -> None:
        while True:
            before = self._seq
            with suppress(TimeoutError):
                async with asyncio.timeout(_POLL_SECONDS):
                    await self._behind.wait()
            if self._seq != before and not self._behind.is_set():
                continue  # this process is writing, and its next change would show any gap
            try:
                while await self._read():
                    await asyncio.sleep(0)
            except Exception:  # a custom store raises its own errors
                log_failure(log, "Could not follow the log, and will try again", level=logging.WARNING)
                await asyncio.sleep(1)

    async def _read(self) -> bool:
        """Read what this process has not offered, a page at most. Says whether there may be more."""
        self._behind.clear()
        first, erasures = self._seq, self.erasures
        missing = min(self._early, default=await self.store.last_seq() + 1) - first - 1
        changes = await self.store.changes(first, min(missing, _PAGE)) if missing > 0 else []
        if erasures != self.erasures:
            return True
        for change in changes:
            if change.seq > self._seq:
                self._add(change)
        while early := self._early.get(self._seq + 1):
            self._add(early)
        return self._seq > first and (missing > _PAGE or bool(self._early))

    def _stop(self) -> None:
        if self._follower:
            self._follower.cancel()
        self._follower = None
        self._recent.clear()
        self._early.clear()

    def close(self) -> None:
        """End every watcher's iteration."""
        self._closed = True
        self._stop()
        self._wake()
