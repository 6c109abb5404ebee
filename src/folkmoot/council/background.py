"""Run a learner's heavy arithmetic on a thread, so that cases go on while it is refitted."""

from __future__ import annotations

import asyncio
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")

_ONE_AT_A_TIME = threading.Lock()
_LONG_WORK = threading.Lock()


def on_a_thread(work: Callable[[], T]) -> Callable[[], T]:
    """Start `work`, and return a function that waits for its result. This is a `Background`."""
    thread = ThreadPoolExecutor(1, "folkmoot-refit")
    future = thread.submit(_on_one_core, work)
    thread.shutdown(wait=False)
    return future.result


async def beside_refits(work: Callable[[], T]) -> T:
    """Do long work without holding up a policy's refit. Work cancelled before its turn is never begun."""
    wanted = True

    def in_turn() -> T:
        with _LONG_WORK, _ONE_CORE.held():
            if not wanted:
                raise asyncio.CancelledError
            return work()

    thread = ThreadPoolExecutor(1, "folkmoot-text")
    future = thread.submit(in_turn)
    thread.shutdown(wait=False)
    try:
        return await asyncio.wrap_future(future)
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
