"""An admin's weekly work: samples, the backlog, disagreements, shadow mode and runs."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request
from starlette.responses import Response

from folkmoot.errors import ConflictError
from folkmoot.models import Name
from folkmoot.server.api.samples import get_certificate
from folkmoot.server.inbox import figures
from folkmoot.server.inbox.dashboard import PERIODS, Days, start_of
from folkmoot.server.inbox.first_steps import first_steps
from folkmoot.server.inbox.layout import Go, page
from folkmoot.server.inbox.queue import task_names
from folkmoot.server.request_model import RequestModel
from folkmoot.server.service import Admin

router = APIRouter(prefix="/admin")

_SAMPLES = 5
_DISAGREEMENTS = 20


class Drawing(RequestModel):
    """A form sends "" for a choice of all tasks, or of all time."""

    size: int
    task: Name | Literal[""] = ""
    days: Days | Literal[""] = ""


class Named(RequestModel):
    name: Name


class Switch(RequestModel):
    on: bool


@router.get("")
async def admin_page(
    call: Admin,
    request: Request,
    task: Name | None = None,
    days: Days | None = None,
    size: Annotated[int, Query(ge=1)] = 100,
) -> Response:
    """The parameters fill in the form that draws a sample."""
    council = call.council
    agreement = await council.agreement()
    return await page(
        call,
        request,
        "admin",
        first_steps=await first_steps(call),
        tasks=await task_names(call),
        periods=PERIODS,
        wanted={"task": task, "days": days, "size": size},
        samples=await council.samples(limit=_SAMPLES),
        waiting=await council.count("review"),
        agreement=agreement,
        disagreements=agreement.disagreements[:_DISAGREEMENTS],
        shadow=await council.shadow(),
        runs=[run for run in await council.runs() if run.state != "finished"],
        show=figures,
    )


@router.post("/sample")
async def draw_sample(call: Admin, wanted: Drawing) -> Go:
    """While a sample is open, asking for the same one again draws nothing."""
    task, since = wanted.task or None, start_of(wanted.days or None)
    async with call.service.drawing:
        for sample in await call.council.samples(task=task, limit=_SAMPLES):
            same = (sample.task, sample.run, sample.since, sample.until) == (task, None, since, None)
            if same and sample.waiting and sample.size == min(wanted.size, sample.population):
                return Go(message=f"Sample {sample.id} is already drawn, and still waits for answers.")
        sample = await call.council.draw_sample(wanted.size, since=since, task=task)
    return Go(message=f"Drew {sample.size:,} of {sample.population:,} cases. They are in the queue, blind.")


@router.post("/close-sample")
async def close_sample(call: Admin, sample: Named) -> Go:
    closed = await call.council.close_sample(sample.name, actor=call.name)
    return Go(message=f"Closed sample {closed.id} with {closed.answered:,} of {closed.size:,} answered.")


@router.get("/certificate")
async def certificate(call: Admin, id: Name) -> Response:
    return await get_certificate(call, id)


@router.post("/rejudge")
async def rejudge(call: Admin) -> Go:
    result = await call.council.rejudge()
    if not (result.decided or result.checks):
        return Go(message="The policy covers none of the waiting reviews, so they stay.")
    checks = f", and kept {result.checks:,} as spot checks" if result.checks else ""
    return Go(message=f"Decided {result.decided:,} of {result.waiting:,} waiting reviews{checks}.")


@router.post("/shadow")
async def switch_shadow(call: Admin, switch: Switch) -> Go:
    if await call.council.shadow(switch.on) != switch.on:
        raise ConflictError("The configuration keeps shadow mode on. Remove `shadow` from it, and restart.")
    return Go(message=f"Shadow mode is {'on' if switch.on else 'off'}.")


@router.post("/next-round")
async def next_round(call: Admin, run: Named) -> Go:
    await call.council.next_round(run.name)
    state = next(state for state in await call.council.runs() if state.name == run.name)
    if state.state == "finished":
        return Go(
            message=f"Run {run.name} is finished: {state.decided:,} of {state.rows:,} rows decided alone."
        )
    return Go(
        message=f"Run {run.name} has {state.queued:,} rows to review, and {state.decided:,} decided alone."
    )
