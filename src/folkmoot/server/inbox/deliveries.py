"""The admin's page of destinations and failed deliveries."""

from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Query, Request
from starlette.responses import Response

from folkmoot.errors import NotFoundError
from folkmoot.models import Name
from folkmoot.server.api.operations import Discard, Replay
from folkmoot.server.inbox.layout import Go, page
from folkmoot.server.request_model import RequestModel
from folkmoot.server.service import Admin
from folkmoot.store.outbox import Overview

router = APIRouter(prefix="/admin")

ROWS = 20


class FailedOutcome(Discard):
    """`seq` is the number of the outcome's event, so that a repeat never discards the case's next outcome."""

    seq: int


class Retired(RequestModel):
    destination: Name


@router.get("/deliveries")
async def deliveries_page(
    call: Admin, request: Request, number: Annotated[int, Query(alias="page", ge=1)] = 1
) -> Response:
    destinations = await call.council.destinations()
    failures = sum(destination.failed for destination in destinations)
    pages = max(1, -(-failures // ROWS))
    number = min(number, pages)  # the list shrinks while it is being watched
    return await page(
        call,
        request,
        "deliveries",
        destinations=destinations,
        running={destination.destination for destination in destinations if destination.running},
        failed=await Overview(call.council.store).failures(None, ROWS, (number - 1) * ROWS),
        failures=failures,
        number=number,
        pages=pages,
    )


@router.post("/replay")
async def replay(call: Admin, wanted: Replay) -> Go:
    due = await call.council.redeliver(destination=wanted.destination, case_id=wanted.case_id)
    if not due:
        return Go(message="Nothing is left to replay.")
    return Go(message=f"Replaying {due:,} now. Each delivery leaves the list when it arrives.")


@router.post("/discard")
async def discard(call: Admin, wanted: FailedOutcome) -> Go:
    try:
        await Overview(call.council.store).discard(wanted.destination, wanted.case_id, wanted.seq)
    except NotFoundError:
        return Go(message="That outcome had already been delivered or discarded.")
    return Go(message=f"Discarded. {wanted.destination} will not get that outcome of {wanted.case_id}.")


@router.post("/remove-destination")
async def remove_destination(call: Admin, wanted: Retired) -> Go:
    with suppress(NotFoundError):
        await call.council.remove_destination(wanted.destination)
    return Go(message=f"Removed {wanted.destination}.")
