"""The report, the record, deliveries and health."""

from collections.abc import AsyncIterator
from itertools import islice
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response
from starlette.responses import StreamingResponse

from folkmoot.models import Name, Value
from folkmoot.reporting.report import Report
from folkmoot.server.errors import Problem
from folkmoot.server.request_model import RequestModel
from folkmoot.server.service import Admin, Anyone, Reviewer, ServiceCall
from folkmoot.store import audit
from folkmoot.store.outbox import Backlog, FailedDelivery
from folkmoot.threads import in_thread

router = APIRouter(tags=["operations"])


class Health(Value):
    """`workers` is null on SQLite, where the service asks the agents itself."""

    status: Literal["ok", "no_workers", "cannot_write"]
    events: int
    workers: int | None


class Deliveries(Value):
    destinations: list[Backlog]
    failed: list[FailedDelivery]


class Replay(RequestModel):
    """Leave a field out to mean all."""

    destination: Name | None = None
    case_id: Name | None = None


class ReportQuery(RequestModel):
    """`since` and `until` are ISO dates or times, in UTC unless they name a zone."""

    task: Name | None = None
    since: Name | None = None
    until: Name | None = None


class Replayed(Value):
    deliveries: int


class Discard(RequestModel):
    destination: Name
    case_id: Name


class JsonLines(StreamingResponse):
    media_type = "application/x-ndjson"


@router.get("/health", responses={503: {"model": Health | Problem, "description": "The store is not usable"}})
async def health(call: Anyone, response: Response) -> Health:
    """Whether the store can be read and written, and whether anything is there to run cases."""
    events, workers = await call.council.last_seq(), await call.council.workers()
    if not await call.service.write_check.can_write():
        response.status_code = 503
        return Health(status="cannot_write", events=events, workers=workers)
    return Health(status="no_workers" if workers == 0 else "ok", events=events, workers=workers)


@router.get("/report")
async def report(call: Reviewer, query: Annotated[ReportQuery, Query()]) -> Report:
    """Whether the error budget was kept, the share decided alone, and each agent's accuracy and cost."""
    return await call.council.report(task=query.task, since=query.since, until=query.until)


@router.get("/audit/export", response_class=JsonLines)
async def export(call: Admin, content: bool = False) -> JsonLines:
    """The log as JSON Lines, with `content` its text too. It holds the votes of open blind reviews."""
    saved = {"Content-Disposition": 'attachment; filename="folkmoot-audit.jsonl"'}
    return JsonLines(_export(call, content), headers=saved)


async def _export(call: ServiceCall, content: bool) -> AsyncIterator[bytes]:
    lines = audit.export(call.service.database, content=content)
    while await call.may_go_on() and (chunk := await in_thread(lambda: b"".join(islice(lines, 200)))):
        yield chunk


@router.get("/deliveries")
async def deliveries(
    call: Admin, destination: Name | None = None, limit: Annotated[int, Query(ge=1, le=1000)] = 100
) -> Deliveries:
    """How each webhook and handler is doing, and the outcomes that have failed to arrive."""
    failed = await call.council.failed_deliveries(destination=destination, limit=limit)
    return Deliveries(destinations=await call.council.destinations(), failed=failed)


@router.post("/deliveries/replay")
async def replay(call: Admin, body: Replay | None = None) -> Replayed:
    """Try failed deliveries again now."""
    wanted = body or Replay()
    count = await call.council.redeliver(destination=wanted.destination, case_id=wanted.case_id)
    return Replayed(deliveries=count)


@router.post("/deliveries/discard", status_code=204)
async def discard(call: Admin, body: Discard) -> None:
    """Give up on a case's failed delivery."""
    await call.council.discard_delivery(body.destination, body.case_id)
