"""The council for code that is not async: scripts, Django views and notebooks."""

from __future__ import annotations

import asyncio
import concurrent.futures.thread  # its exit hook must be older than ours
import functools
import os
import threading
from collections.abc import Callable, Coroutine, Iterator
from contextlib import suppress
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from folkmoot.council.recorder import Listener
from folkmoot.errors import ConfigError
from folkmoot.events import Change, Outcome
from folkmoot.facade.council import Council
from folkmoot.facade.runs import BlockingRun

P = ParamSpec("P")
T = TypeVar("T")


def _blocking(
    method: Callable[Concatenate[Council, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate[BlockingCouncil, P], T]:
    @functools.wraps(method)
    def call(self: BlockingCouncil, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return self._run(lambda: method(self.council, *args, **kwargs))

    return call


class BlockingCouncil:
    """Takes a `Council`'s arguments and has its methods, which any number of threads may call at once.

    The council runs on an event loop of its own. That starts with the first call, so a server may create
    this object before it forks, and cases that are still running at exit are finished.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self._wrap(Council(*args, **kwargs))

    @classmethod
    def from_config(cls, path: str | os.PathLike[str] | None = None, **overrides: Any) -> Self:
        blocking = cls.__new__(cls)
        blocking._wrap(Council.from_config(path, **overrides))
        return blocking

    def _wrap(self, council: Council) -> None:
        self.council = council
        self._lock = threading.Lock()
        self._running: tuple[asyncio.AbstractEventLoop, threading.Thread, int] | None = None

    decide = _blocking(Council.decide)
    submit = _blocking(Council.submit)
    dispatch = _blocking(Council.dispatch)
    workers = _blocking(Council.workers)
    work = _blocking(Council.work)
    get = _blocking(Council.get)
    cases = _blocking(Council.cases)
    queue = _blocking(Council.queue)
    count = _blocking(Council.count)
    history = _blocking(Council.history)
    last_seq = _blocking(Council.last_seq)
    resolve = _blocking(Council.resolve)
    correct = _blocking(Council.correct)
    reveal = _blocking(Council.reveal)
    cancel = _blocking(Council.cancel)
    expire = _blocking(Council.expire)
    retry = _blocking(Council.retry)
    erase = _blocking(Council.erase)
    copies = _blocking(Council.copies)
    learn = _blocking(Council.learn)
    qualify = _blocking(Council.qualify)
    rejudge = _blocking(Council.rejudge)
    trust = _blocking(Council.trust)
    report = _blocking(Council.report)
    draw_sample = _blocking(Council.draw_sample)
    sample = _blocking(Council.sample)
    samples = _blocking(Council.samples)
    close_sample = _blocking(Council.close_sample)
    certificate = _blocking(Council.certificate)
    report_outcome = _blocking(Council.report_outcome)
    agreement = _blocking(Council.agreement)
    shadow = _blocking(Council.shadow)
    rebuild = _blocking(Council.rebuild)
    destinations = _blocking(Council.destinations)
    failed_deliveries = _blocking(Council.failed_deliveries)
    redeliver = _blocking(Council.redeliver)
    discard_delivery = _blocking(Council.discard_delivery)
    remove_destination = _blocking(Council.remove_destination)
    drain = _blocking(Council.drain)
    runs = _blocking(Council.runs)
    next_round = _blocking(Council.next_round)

    def run(self, name: str, **settings: Any) -> BlockingRun:
        """A run whose methods need no `await`. The settings are those of `folkmoot.batch.Run`."""
        return BlockingRun(self.council.run(name, **settings), self._start)

    def on(self, outcome: Outcome, listener: Listener) -> None:
        self.council.on(outcome, listener)

    def watch(self, after: int | None = None) -> Iterator[Change]:
        changes = self.council.watch(after)

        async def following() -> Change | None:
            return await anext(changes, None)

        # The loop closes `changes` once it is dropped.
        while change := self._run(following):
            yield change
            if not self._running:
                return

    def close(self, *, finish: bool = True) -> None:
        if self._running and self._running[2] == os.getpid():
            loop, thread, _ = self._running
            try:
                self._run(lambda: self.council.close(finish=finish))
            finally:
                self._running = None
                _open.discard(self)
                loop.call_soon_threadsafe(loop.stop)
                thread.join()
                loop.close()

    def __enter__(self) -> Self:
        self._run(self.council.__aenter__)
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        self.close(finish=error is None or isinstance(error, Exception))

    def _run(self, call: Callable[[], Coroutine[Any, Any, T]]) -> T:
        return self._start(call).result()

    def _start(self, call: Callable[[], Coroutine[Any, Any, T]]) -> concurrent.futures.Future[T]:
        with self._lock:
            if self._running is None:
                loop = asyncio.new_event_loop()
                thread = threading.Thread(target=loop.run_forever, name="folkmoot", daemon=True)
                thread.start()
                _open.add(self)
                self._running = (loop, thread, os.getpid())
            loop, thread, process = self._running
        if process != os.getpid():
            raise ConfigError("This council was used before the process forked. First use it after the fork.")
        if thread is threading.current_thread():
            raise ConfigError("An async agent or listener must await `.council` instead of blocking on it.")
        return asyncio.run_coroutine_threadsafe(call(), loop)


_open: set[BlockingCouncil] = set()


def _finish_at_exit() -> None:
    for council in list(_open):
        with suppress(ConfigError):  # it belongs to the process that forked this one
            council.drain()


# By the time that `atexit` hooks run, asyncio can no longer look up a host name for an agent.
with suppress(RuntimeError):
    threading._register_atexit(_finish_at_exit)  # type: ignore[attr-defined]
