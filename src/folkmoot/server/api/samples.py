"""Samples and their certificates, later outcomes, and the reviewers' agreement."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from fastapi.responses import HTMLResponse
from pydantic import Field

from folkmoot.models import Case, Name, Position, Value
from folkmoot.proof.agreement import Agreement
from folkmoot.proof.page import certificate_html
from folkmoot.proof.sample import Sample
from folkmoot.server.api.cases import Id
from folkmoot.server.api.ownership import visible_case
from folkmoot.server.request_model import Note, RequestModel
from folkmoot.server.service import Admin, Reviewer, Submitter

router = APIRouter(tags=["proof"])


class Drawing(RequestModel):
    size: int
    since: str | None = Field(None, description="A date or a time in ISO 8601.")
    until: str | None = Field(None, description="A date or a time in ISO 8601.")
    task: Name | None = None
    run: Name | None = None
    max_error: float | None = Field(None, description="By default the policy's error budget.")


class SampleList(Value):
    samples: list[Sample]


class LaterOutcome(RequestModel):
    """The source's name is that of the token."""

    truth: Position
    note: Note = ""


@router.post("/samples", status_code=201)
async def draw_sample(call: Admin, body: Drawing) -> Sample:
    """Draw cases at random from those decided alone, and queue them blind. Each request is a new sample."""
    return await call.council.draw_sample(**body.model_dump())


@router.get("/samples")
async def list_samples(
    call: Admin, task: Name | None = None, limit: Annotated[int, Query(ge=1, le=100)] = 20
) -> SampleList:
    """The latest samples, newest first. They name their cases, which reviewers must not know."""
    return SampleList(samples=await call.council.samples(task=task, limit=limit))


@router.get("/samples/{id}")
async def get_sample(call: Admin, id: str) -> Sample:
    """A sample's result so far, with the cases whose answers differ from their decisions."""
    return await call.council.sample(id)


@router.post("/samples/{id}/closure")
async def close_sample(call: Admin, id: str) -> Sample:
    """Take a sample's unanswered cases out of the queue. They count against it for good."""
    return await call.council.close_sample(id, actor=call.name)


@router.get("/samples/{id}/certificate", response_class=HTMLResponse)
async def get_certificate(call: Reviewer, id: str) -> Response:
    """The one-page certificate, which names no case. `folkmoot audit verify` checks it against an export."""
    page = certificate_html(await call.council.certificate(id))
    # It opens as a file of its own: the service's content security policy would block its inline styles.
    return HTMLResponse(
        page, headers={"Content-Disposition": f'attachment; filename="certificate-{id}.html"'}
    )


@router.post("/cases/{id}/outcome", response_model=Case)
async def report_outcome(call: Submitter, id: Id, body: LaterOutcome) -> Response:
    """Report the truth that came later. The decision stays and nothing is delivered. A repeat is safe."""
    await visible_case(call, id)
    case = await call.council.report_outcome(id, body.truth, source=call.name, note=body.note)
    return Response(case.for_backend().model_dump_json(), media_type="application/json")


@router.get("/agreement")
async def get_agreement(call: Reviewer, task: Name | None = None) -> Agreement:
    """How often a second reviewer agreed with the first, and the cases on which they did not."""
    return await call.council.agreement(task=task)
