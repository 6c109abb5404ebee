"""The stream of what happens to cases."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Annotated, get_args

import orjson
from fastapi import APIRouter, Header, Query

from folkmoot.errors import InputError
from folkmoot.events import Outcome
from folkmoot.server.api.ownership import may_see
from folkmoot.server.service import Anyone, ServiceCall
from folkmoot.server.streams import EventStream, event_stream

router = APIRouter(tags=["events"])

# The steps in between would tell how the voting went.
_SHOWN = frozenset((*get_args(Outcome), "submitted", "revealed", "retried", "erased"))


@router.get("/events", response_class=EventStream)
async def events(
    call: Anyone,
    after: Annotated[int | None, Query(ge=0, description="An event's id; 0 for the whole log.")] = None,
    last_event_id: Annotated[int | None, Header(ge=0, description="Takes the place of `after`.")] = None,
) -> EventStream:
    """Server-sent events, by default from now on. They carry ids and outcomes, and no votes or item text."""
    last = await call.council.last_seq()
    start = next(seq for seq in (last_event_id, after, last) if seq is not None)
    if start > last:
        raise InputError(f"This store's log ends at event {last}. Resume from there or earlier.")
    return event_stream(call, _messages(call, start))


async def _messages(call: ServiceCall, start: int) -> AsyncGenerator[bytes, None]:
    # A client that reconnects before its first event must still know where it was.
    yield b"id: %d\n\n" % start
    async with aclosing(call.council.watch(start)) as changes:
        async for change in changes:
            if change.event.kind == "revealed" and change.case.recheck:
                continue  # the case has its outcome already
            if change.event.kind in _SHOWN and not change.case.history and may_see(call, change.case):
                seq, event, case = change.seq, change.event, change.for_backend()
                data = {
                    "seq": seq,
                    "kind": event.kind,
                    "at": event.at,
                    "case_id": case.id,
                    "task": case.item.task,
                    "category": case.item.category,
                    "status": case.status,
                    "decision": case.decision,
                }
                line = orjson.dumps(data, option=orjson.OPT_UTC_Z)
                yield b"id: %d\nevent: %s\ndata: %s\n\n" % (seq, event.kind.encode(), line)
