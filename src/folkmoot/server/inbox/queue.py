"""The list of cases."""

from typing import Literal

from fastapi import APIRouter, Request
from starlette.responses import Response

from folkmoot.models import Name, Status
from folkmoot.server.inbox.layout import page
from folkmoot.server.service import Reviewer

router = APIRouter()

_ROWS = 50


@router.get("/")
async def queue_page(
    call: Reviewer,
    request: Request,
    status: Status | Literal["all"] = "review",
    task: Name | None = None,
    category: Name | None = None,
    after: Name | None = None,
) -> Response:
    found = await call.council.cases(
        None if status == "all" else status,
        task=task,
        category=category,
        order="queue" if status == "review" else "newest",
        after=after,
        limit=_ROWS + 1,
    )
    return await page(
        call,
        request,
        "queue",
        cases=[case.for_reviewer() for case in found[:_ROWS]],
        more=len(found) > _ROWS,
        waiting=await call.council.count("review"),
        status=status,
        tasks=list(call.council.tasks),
        task=task,
        category=category,
        after=after,
    )
