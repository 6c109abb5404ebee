"""The stream that tells open pages to read themselves again."""

import asyncio
from collections.abc import AsyncGenerator

from fastapi import APIRouter
from starlette.responses import Response

from folkmoot.facade.claims import ReviewClaims
from folkmoot.server.service import Reviewer
from folkmoot.server.streams import event_stream

router = APIRouter()

_LIVE_SECONDS = 0.1


@router.get("/live")
async def live(call: Reviewer) -> Response:
    return event_stream(call, _nudges(call.claims))


async def _nudges(claims: ReviewClaims) -> AsyncGenerator[bytes, None]:
    """Says only that something has changed. The page then reads itself again."""
    yield b"retry: 1000\n\n"
    seen = None
    while True:
        if claims.version != seen:
            seen = claims.version
            yield b"data: changed\n\n"
        await asyncio.sleep(_LIVE_SECONDS)
