"""Run a learner's heavy arithmetic on a thread, so that cases go on while it is refitted."""

from __future__ import annotations

import asyncio
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, partial
from typing import Any, TypeVar

from folkmoot.events import Change
from folkmoot.policies.protocol import Refitting

T = TypeVar("T")

_ONE_AT_A_TIME = threading.Lock()
_LONG_WORK = threading.Lock()


class Refits:
    """Runs the policies' refits on threads, and lets the event loop wait for them without blocking."""

    def __init__(self, policies: Iterable[object]) -> None:
        self._policies = [policy for policy in policies if isinstance(policy, Refitting)]
        # By the function that its policy was given, each refit that has not finished.
        self._running: dict[object, Future[Any]] = {}
        for policy in self._policies:
            policy.compute_in(self._start)

    def _start(self, work: Callable[[], T]) -> Callable[[], T]:
        future = _on_a_thread("folkmoot-refit", partial(_on_one_core, work))
        self._running[future.result] = future
        future.add_done_callback(lambda done: self._running.pop(done.result))
        return future.result

    def needed_by(self, change: Change) -> Future[Any] | None:
        """An unfinished refit that a policy would wait for if it observed this change now."""
        if self._running:
            for policy in self._policies:
                if (refit := self._running.get(policy.refit_needed_by(change))) and not refit.done():
                    return refit
        return None

    async def finish(self) -> None:
        """Wait for the refits that are running now."""
        for refit in list(self._running.values()):
            await finished(refit)


async def finished(work: Future[Any]) -> None:
    """Wait until work on a thread has ended. Its result, or its error, is left for whoever started it."""
    with suppress(Exception):
        await asyncio.shield(asyncio.wrap_future(work))


def _on_a_thread(name: str, work: Callable[[], T]) -> Future[T]:
    thread = ThreadPoolExecutor(1, name)
    future = thread.submit(work)
    thread.shutdown(wait=False)
    return future


async def beside_refits(work: Callable[[], T]) -> T:
    """Do long work without holding up a policy's refit. Work cancelled before its turn is never begun."""
    wanted = True

    def in_turn() -> T:
        with _LONG_WORK, _ONE_CORE.held():
            if not wanted:
                raise asyncio.CancelledError
            return work()

    try:
        return await asyncio.wrap_future(_on_a_thread("folkmoot-text", in_turn))
    finally:
        wanted = False


def _on_one_core(work: Callable[[], T]) -> T:
    with _ONE_AT_A_TIME, _ONE_CORE.held():
        return work()


class _OneCore:
    """The matrices are small, so waking BLAS's threads for them costs more than the arithmetic.

    The limit is the whole process's, so the last thread to finish lifts it.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holders = 0
        self._limit = ExitStack()

    @contextmanager
    def held(self) -> Iterator[None]:
        with self._lock:
            if not self._holders:
                self._limit.enter_context(_libraries().limit(limits=1, user_api="blas"))
            self._holders += 1
        try:
            yield
        finally:
            with self._lock:
                self._holders -= 1
                if not self._holders:
                    self._limit.close()


_ONE_CORE = _OneCore()


@cache
def _libraries() -> Any:
    import scipy.linalg  # noqa: F401 (the controller finds only the libraries that are loaded)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
