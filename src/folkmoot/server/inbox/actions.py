"""What a case's buttons do. Each replies with the page to go to, if any, and with what happened."""

from fastapi import APIRouter
from pydantic import Field

from folkmoot.models import Name, Position
from folkmoot.server.inbox.layout import Go
from folkmoot.server.inbox.render import link
from folkmoot.server.request_model import IdempotencyKey, Note, RequestModel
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


async def _next(call: ServiceCall, step: Step, if_empty: str = "") -> Go:
    """Open the next free case, or else the queue with the reason that there is none."""
    part = {"task": step.task, "category": step.category}
    if claim := await call.claims.claim_next(call.name, step.category, step.skipped, step.task):
        return Go(to=link("/case", id=claim.case_id, **part))
    answered = {claim.case_id for claim in await call.claims.stored.all() if claim.answered}
    waiting = await call.council.queue(task=step.task, category=step.category, limit=len(answered) + 1)
    if all(case.id in answered for case in waiting):
        return Go(to=link("/", **part), message=if_empty)
    skipped = "you skipped, or that " if step.skipped else ""
    return Go(
        to=link("/", **part),
        message=f"The only cases left are those that {skipped}others must answer or have open.",
    )


@router.post("/next")
async def start(call: Reviewer, step: Step) -> Go:
    return await _next(call, step, if_empty="No case is waiting for an answer.")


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
    to = link("/case", id=step.id, task=step.task, category=step.category)
    return Go(to=to, message=f"Your answer to {step.id} was taken back.")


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
    await call.claims.claim(step.id, call.name)
    return Go(message="The case is now yours.")


@router.post("/correct")
async def correct(call: Reviewer, step: Answering, idempotency_key: IdempotencyKey = None) -> Go:
    case = await call.council.correct(
        step.id, step.decision, reviewer=call.name, note=step.note, idempotency_key=idempotency_key or None
    )
    last = case.answers[-1]
    if last.reviewer != call.name:  # a repeat that arrived late
        return Go(message=f"Your correction was recorded. {last.reviewer} has corrected the case since.")
    return Go(message=f"Corrected {step.id} to {last.decision[:60]}.")


@router.post("/retry")
async def retry(call: Reviewer, step: OnCase) -> Go:
    case = (await call.claims.retry(step.id, call.name)).for_reviewer()
    if failed := [f"{each.agent} ({each.failure.cause})" for each in case.ballots if each.failure]:
        return Go(message=f"Failed again: {', '.join(failed)}.")
    if case.status == "decided":
        return Go(message="The agents voted, and the case is decided.")
    return Go(
        message="The agents were asked again."
        + (" The case still needs an answer." if case.status == "review" else "")
    )


@router.post("/reveal")
async def reveal(call: Admin, step: OnCase) -> Go:
    await call.council.reveal(step.id, actor=call.name)
    return Go(message="The votes are now shown to everyone.")


@router.post("/cancel")
async def cancel(call: Admin, step: OnCase) -> Go:
    if (await call.council.get(step.id)).recheck:
        await call.council.expire(step.id, actor=call.name)
        return Go(message="The case has left the queue. It already had a decision, which stands.")
    await call.council.cancel(step.id, actor=call.name)
    return Go(message="The case is cancelled.")


@router.post("/erase")
async def erase(call: Admin, step: OnCase) -> Go:
    await call.council.erase(step.id, actor=call.name)
    return Go(message="The case's text, data, reasoning and notes are erased.")
