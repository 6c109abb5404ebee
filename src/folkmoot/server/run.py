"""Serve a council from this process."""

from __future__ import annotations

import asyncio
import gc
import socket
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractContextManager, asynccontextmanager, nullcontext
from signal import SIGINT, SIGTERM, signal

import uvicorn
from uvicorn.loops.auto import auto_loop_factory
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from folkmoot.errors import ConfigError
from folkmoot.facade.council import Council
from folkmoot.server.app import create_app
from folkmoot.server.origins import Site
from folkmoot.server.service import Service

MAX_HEAD = 64 * 2**10

_GRACE_SECONDS = 20


class _Protocol(HttpToolsProtocol):
    """httptools would gather a request's headers without limit, before any token is checked."""

    _in_head = True
    _head_size = 0

    def data_received(self, data: bytes) -> None:
        if self._in_head:
            self._head_size += len(data)
        super().data_received(data)
        if self._head_size > MAX_HEAD:
            self.send_400_response(f"The request's headers are over {MAX_HEAD:,} bytes.")

    def on_headers_complete(self) -> None:
        self._in_head, self._head_size = False, 0
        super().on_headers_complete()

    def on_message_complete(self) -> None:
        self._in_head = True
        super().on_message_complete()


class _Server(uvicorn.Server):
    def capture_signals(self) -> AbstractContextManager[None]:  # type: ignore[override]
        """uvicorn would raise the signal again, before the council has closed."""
        return nullcontext()


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise ConfigError(f"Cannot listen on {host}:{port}: {error.strerror}. Try another --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


@asynccontextmanager
async def serving(
    council: Council, *, host: str = "127.0.0.1", port: int = 8000, url: str | None = None
) -> AsyncIterator[Service]:
    """Serve an open council until the block ends. Port 0 takes a free one; see `service.site.origin`."""
    with _listen(host, port) as listener:
        service = Service(council, Site(host, listener.getsockname()[1], url))
        await service.access.set_address(service.site.origin)
        config = uvicorn.Config(
            create_app(service),
            http=_Protocol,
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=False,
            server_header=False,
            proxy_headers=url is not None,
            timeout_keep_alive=75,  # longer than proxies keep an idle connection, so that they close first
            timeout_graceful_shutdown=_GRACE_SECONDS,
        )
        server = _Server(config)
        async with service.claims.running():
            running = asyncio.create_task(server.serve([listener]))
            try:
                yield service
            finally:
                service.closing.set()
                server.should_exit = True
                await running
                await service.indexer.stop()


def run(
    council: Council, ready: Callable[[Service], Awaitable[None]], *, host: str, port: int, url: str | None
) -> None:
    """Take over this process until it is interrupted. `ready` runs beside the service, once it listens."""

    async def main() -> None:
        loop, task = asyncio.get_running_loop(), asyncio.current_task()
        assert task
        try:
            await council.__aenter__()
            await council.report()  # so that no request waits for the learners or for NumPy to load
            async with serving(council, host=host, port=port, url=url) as service:
                for number in (SIGINT, SIGTERM):
                    signal(number, lambda *_: loop.call_soon_threadsafe(task.cancel))
                # What is loaded by now stays, and the cases in flight are too short-lived to be worth a look.
                gc.freeze()
                gc.set_threshold(50_000, 10, 10)
                await ready(service)
                await service.closing.wait()
        except asyncio.CancelledError:
            task.uncancel()
        finally:
            await council.close(finish=False)  # a pending case is stored, and the next start resumes it

    with asyncio.Runner(loop_factory=auto_loop_factory()) as runner:
        runner.run(main())
