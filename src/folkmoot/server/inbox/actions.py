"""What the pages' buttons do. Each answers with the page to go to, or with none to stay."""

from fastapi import APIRouter
from pydantic import Field

from folkmoot.models import Name, Position
from folkmoot.server.inbox.layout import Go
from folkmoot.server.inbox.render import link
from folkmoot.server.request_model import Note, RequestModel
from folkmoot.server.service import Admin, Reviewer, ServiceCall

router = APIRouter()


class Step(RequestModel):
    """`task` and `category` pick the part of the queue being worked; `skipped` was passed over in it."""

    task: Name | None = None
    category: Name | None = None
    skipped: list[Name] = Field(default=[], max_length=200)


class OnCase(Step):
    id: Name


class Answering(OnCase):
    decision: Position
    note: Note = ""


async def _next(call: ServiceCall, step: Step) -> Go:
    claim = await call.claims.claim_next(call.name, step.category, step.skipped, step.task)
    return Go(
        to=link("/case" if claim else "/", id=claim and claim.case_id, task=step.task, category=step.category)
    )


@router.post("/next")
async def start(call: Reviewer, step: Step) -> Go:
    return await _next(call, step)


@router.post("/skip")
async def skip(call: Reviewer, step: OnCase) -> Go:
    await call.release(step.id, anyone=False)
    return await _next(call, step.replace(skipped=[*step.skipped, step.id]))


@router.post("/answer")
async def answer(call: Reviewer, step: Answering) -> Go:
    await call.claims.delay(step.id, step.decision, call.name, step.note)
    return await _next(call, step)


@router.post("/undo")
async def undo(call: Reviewer, step: OnCase) -> Go:
    await call.claims.undo(step.id, call.name)
    return Go(to=link("/case", id=step.id, task=step.task, category=step.category))


@router.post("/claim")
async def claim(call: Reviewer, step: OnCase) -> Go:
    await call.claims.claim(step.id, call.name)
    return Go()


@router.post("/release")
async def release(call: Reviewer, step: OnCase) -> Go:
    await call.release(step.id, anyone=False)
    return Go()


@router.post("/free")
async def free(call: Admin, step: OnCase) -> Go:
    await call.release(step.id, anyone=True)
    return await claim(call, step)


@router.post("/correct")
async def correct(call: Reviewer, step: Answering) -> Go:
    await call.council.correct(step.id, step.decision, reviewer=call.name, note=step.note)
    return Go()


@router.post("/retry")
async def retry(call: Reviewer, step: OnCase) -> Go:
    await call.claims.retry(step.id, call.name)
    return Go()


@router.post("/reveal")
async def reveal(call: Admin, step: OnCase) -> Go:
    await call.council.reveal(step.id, actor=call.name)
    return Go()


@router.post("/cancel")
async def cancel(call: Admin, step: OnCase) -> Go:
    await call.council.cancel(step.id, actor=call.name)
    return Go()


@router.post("/erase")
async def erase(call: Admin, step: OnCase) -> Go:
    await call.council.erase(step.id, actor=call.name)
    return Go()
