"""A council's runs: making one, and the form of it that needs no `await`."""

from __future__ import annotations

import asyncio
import functools
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, wait
from inspect import iscoroutinefunction
from typing import TYPE_CHECKING, Any

from folkmoot.errors import NotFoundError
from folkmoot.operations.base import CouncilBase
from folkmoot.store.run_records import run_names
from folkmoot.store.sql import built_in

if TYPE_CHECKING:
    from folkmoot.batch import Run, Summary
    from folkmoot.batch.listing import RunState

_LOOK_UP_SECONDS = 0.05

Start = Callable[[Callable[[], Coroutine[Any, Any, Any]]], Future[Any]]


class Running(CouncilBase):
    def run(self, name: str, **settings: Any) -> Run:
        """A run, which decides many items as one job. The settings are those of `folkmoot.batch.Run`."""
        from folkmoot.batch import Run

        return Run(self, name, **settings)

    async def runs(self) -> list[RunState]:
        """Every run in the store, by name, and where it stands."""
        from folkmoot.batch.listing import list_runs

        await self._open()
        return await list_runs(built_in(self.store, "runs"))

    async def next_round(self, name: str, *, final: bool = False) -> Summary:
        """Take a stored run to its next round. This needs neither its input nor an agent."""
        await self._open()
        if name not in await run_names(built_in(self.store, "runs").database):
            raise NotFoundError(f"There is no run named {name!r}. `runs()` lists them.")
        return await self.run(name).next_round(final=final)


class BlockingRun:
    """Has every method of a `Run`, without `await`. Ctrl-C stops a call, and all votes so far are kept."""

    def __init__(self, run: Run, start: Start) -> None:
        self._run = run
        self._start = start

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        member = getattr(self._run, name)
        if not iscoroutinefunction(member):
            return member
        return functools.wraps(member)(functools.partial(self._call, member))

    def __dir__(self) -> list[str]:
        return [name for name in dir(self._run) if not name.startswith("_")]

    def _call(self, method: Callable[..., Coroutine[Any, Any, Any]], /, *args: Any, **kwargs: Any) -> Any:
        tasks: list[asyncio.Task[Any]] = []

        async def work() -> Any:
            tasks.append(asyncio.ensure_future(method(*args, **kwargs)))
            return await tasks[0]

        async def stop() -> None:
            for task in tasks:
                task.cancel()
                await asyncio.wait([task])

        future = self._start(work)
        try:
            # A wait without end would miss a Ctrl-C that the system hands to another thread.
            while not wait([future], _LOOK_UP_SECONDS).done:
                pass
            return future.result()
        except KeyboardInterrupt:
            # Otherwise the run would go on spending on the council's thread, with nobody watching.
            self._start(stop).result()
            raise
