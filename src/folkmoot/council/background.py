"""Run a learner's heavy arithmetic on a thread, so that cases go on while it is refitted."""

from __future__ import annotations

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")

_ONE_AT_A_TIME = threading.Lock()


def on_a_thread(work: Callable[[], T]) -> Callable[[], T]:
    """Start `work`, and return a function that waits for its result. This is a `Background`."""
    thread = ThreadPoolExecutor(1, "folkmoot-refit")
    future = thread.submit(_on_one_core, work)
    thread.shutdown(wait=False)
    return future.result


def _on_one_core(work: Callable[[], T]) -> T:
    """The matrices are small, so waking BLAS's threads for them costs more than the arithmetic."""
    with _ONE_AT_A_TIME, _libraries().limit(limits=1, user_api="blas"):
        return work()


@cache
def _libraries() -> Any:
    import scipy.linalg  # noqa: F401 (the controller finds only the libraries that are loaded)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
