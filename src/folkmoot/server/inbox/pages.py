"""The queue, a case and the dashboard. Reading a page changes nothing."""

import asyncio
from collections.abc import AsyncGenerator
from typing import Any, Literal, NamedTuple

from fastapi import APIRouter, Request
from starlette.responses import Response

from folkmoot.deliberation import review_case
from folkmoot.facade.claims import ReviewClaims, answered_by
from folkmoot.models import Case, Name, Status
from folkmoot.reporting.charts import charts
from folkmoot.reporting.words import sections
from folkmoot.server.inbox.render import render
from folkmoot.server.service import Reviewer, ServiceCall
from folkmoot.server.streams import event_stream
from folkmoot.shortcuts import answer_keys
from folkmoot.store.claims import Claim
from folkmoot.threads import in_thread

router = APIRouter()

_ROWS = 50
_LIVE_SECONDS = 0.1


class Receipt(NamedTuple):
    """An answer that the viewer has just given, and what became of it."""

    claim: Claim
    case: Case
    lost: bool


async def _page(call: ServiceCall, request: Request, template: str, **values: Any) -> Response:
    claims = await call.claims.stored.all()
    receipts = []
    for claim in claims:
        if claim.reviewer == call.name and claim.stage != "open":
            case = (await call.council.get(claim.case_id)).for_reviewer()
            receipts.append(Receipt(claim, case, not claim.answered and not answered_by(case, call.name)))
    # The answer that `u` undoes is the latest, so it comes last.
    usual = sorted([each for each in receipts if not each.lost], key=lambda each: each.claim.answered)
    receipts = [each for each in receipts if each.lost] + usual[-2:]
    binding = {claim.case_id: claim for claim in claims if claim.binding}
    return render(request.scope, template, claims=binding, receipts=receipts, **values)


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
    return await _page(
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


@router.get("/case")
async def case_page(
    call: Reviewer, request: Request, id: str, task: Name | None = None, category: Name | None = None
) -> Response:
    case = (await call.council.get(id)).for_reviewer()
    keys = {answer: key for key, answer in answer_keys(case).items()}
    review = await in_thread(review_case, case)
    own = call.council.tasks.of(case.item)
    return await _page(
        call,
        request,
        "case",
        case=case,
        review=review,
        keys=keys,
        guidelines=own.guidelines if own else "",
        meanings=call.council.tasks.meanings(case.item),
        task=task,
        category=category,
    )


@router.get("/dashboard")
async def dashboard_page(call: Reviewer, request: Request, task: Name | None = None) -> Response:
    report, admin = await call.council.report(task=task), call.caller.role == "admin"
    return await _page(
        call,
        request,
        "dashboard",
        tasks=list(call.council.tasks),
        task=task,
        report=report,
        sections=sections(report),
        charts=charts(report),
        destinations=await call.council.destinations() if admin else [],
        failed=await call.council.failed_deliveries(limit=_ROWS) if admin else [],
    )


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
