"""Blocking work, off the event loop.

The loop's own executor will not do: it queues work behind a handful of threads, waits for them at exit,
and refuses work once the main thread has ended.
"""

from __future__ import annotations

import asyncio
import contextvars
import os
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import islice
from queue import Empty, SimpleQueue
from typing import Any, TypeVar, TypeVarTuple

T = TypeVar("T")
Args = TypeVarTuple("Args")

_IDLE_SECONDS = 30
_WOKEN_TOGETHER = 16


class _Threads:
    """Daemon threads, as many as there are jobs at once. Each ends when it has long been idle."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._jobs: SimpleQueue[Callable[[], Callable[[], object]]] = SimpleQueue()
        self._idle = threading.Semaphore(0)

    def run(self, function: Callable[[*Args], T], *args: *Args) -> asyncio.Future[T]:
        loop = asyncio.get_running_loop()
        future: asyncio.Future[T] = loop.create_future()
        context = contextvars.copy_context()

        def job() -> Callable[[], object]:
            result, error = None, None
            try:
                result = context.run(function, *args)
            except BaseException as raised:
                # A future cannot carry StopIteration, and SystemExit would stop the caller's loop.
                plain = isinstance(raised, Exception) and not isinstance(raised, StopIteration)
                error = raised if plain else RuntimeError(f"It raised {type(raised).__name__}.")
            return lambda: loop.call_soon_threadsafe(settle, future, result, error)

        if not self._idle.acquire(blocking=False):
            threading.Thread(target=self._serve, name="folkmoot-pool", daemon=True).start()
        self._jobs.put(job)
        return future

    def _serve(self) -> None:
        while True:
            try:
                deliver = self._jobs.get(timeout=_IDLE_SECONDS)()
            except Empty:
                if self._idle.acquire(blocking=False):
                    return
                continue
            self._idle.release()  # before the caller wakes, so that its next job finds this thread
            with suppress(RuntimeError):  # the loop has closed, and nobody is waiting
                deliver()
            del deliver


def settle(future: asyncio.Future[Any], result: object, error: BaseException | None) -> None:
    """Complete a future, unless its caller has stopped waiting."""
    if future.done():
        return
    if error is None:
        future.set_result(result)
    else:
        future.set_exception(error)


def settle_in_groups(
    outcomes: Iterable[tuple[asyncio.Future[Any], object]],
    error: BaseException | None = None,
    then: Callable[[], object] | None = None,
) -> None:
    """`settle` each future with its result, in order and a few in each turn of the loop. Then call `then`.

    Tasks that wake together stay in step, so they all allocate before any of them frees. A hundred at once
    would set off the garbage collector every time.
    """
    rest = iter(outcomes)
    group = list(islice(rest, _WOKEN_TOGETHER))
    for future, result in group:
        settle(future, result, error)
    if len(group) == _WOKEN_TOGETHER:
        asyncio.get_running_loop().call_soon(settle_in_groups, rest, error, then)
    elif then:
        asyncio.get_running_loop().call_soon(then)


_threads = _Threads()
in_thread = _threads.run
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_threads.reset)
