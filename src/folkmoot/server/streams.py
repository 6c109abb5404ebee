"""Server-sent events that end with their token, their reader or the service."""

from __future__ import annotations

import asyncio
import time
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing

from starlette.responses import StreamingResponse

from folkmoot.server.service import ServiceCall

_CHECK_SECONDS = 0.5
_KEEP_ALIVE_SECONDS = 15


class EventStream(StreamingResponse):
    media_type = "text/event-stream"


def event_stream(call: ServiceCall, messages: AsyncGenerator[bytes, None]) -> EventStream:
    return EventStream(_relay(call, messages), headers={"X-Accel-Buffering": "no"})


async def _relay(call: ServiceCall, messages: AsyncGenerator[bytes, None]) -> AsyncIterator[bytes]:
    """Messages that come together go out together, and a slow reader holds up only its own source."""
    ready: asyncio.Queue[bytes] = asyncio.Queue(256)

    async def fill() -> None:
        async with aclosing(messages):
            async for message in messages:
                await ready.put(message)

    filling = asyncio.create_task(fill())
    sent = time.monotonic()
    try:
        while not (filling.done() and ready.empty()):
            try:
                async with asyncio.timeout(_CHECK_SECONDS):
                    batch = await ready.get()
            except TimeoutError:
                batch = b":\n\n" if time.monotonic() - sent > _KEEP_ALIVE_SECONDS else b""
            batch += b"".join([ready.get_nowait() for _ in range(ready.qsize())])
            if not await call.may_go_on():
                return
            if batch:
                yield batch
                sent = time.monotonic()
        filling.result()
    finally:
        filling.cancel()
