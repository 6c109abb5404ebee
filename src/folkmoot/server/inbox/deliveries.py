"""What an admin can do about failed deliveries."""

from fastapi import APIRouter

from folkmoot.server.api.operations import Discard, Replay
from folkmoot.server.inbox.layout import Go
from folkmoot.server.service import Admin

router = APIRouter()


@router.post("/replay")
async def replay(call: Admin, wanted: Replay) -> Go:
    await call.council.redeliver(destination=wanted.destination, case_id=wanted.case_id)
    return Go()


@router.post("/discard")
async def discard(call: Admin, wanted: Discard) -> Go:
    await call.council.discard_delivery(wanted.destination, wanted.case_id)
    return Go()
