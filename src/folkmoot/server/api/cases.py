"""Submit, read and act on cases."""

import asyncio
import logging
from datetime import UTC, datetime, timedelta
from typing import Annotated, Literal, cast
from urllib.parse import unquote

from fastapi import APIRouter, Path, Query, Request, Response
from pydantic import AfterValidator, Field, TypeAdapter, ValidationError
from pydantic_core import from_json

from folkmoot.errors import ConflictError, InputError, NoWorkerError
from folkmoot.models import Case, Item, Name, Position, Status, Value, options_and_meanings
from folkmoot.server.api.ownership import id_in_use, may_resend, may_see, only_submitter, visible_case
from folkmoot.server.request_model import IdempotencyKey, Note, RequestModel
from folkmoot.server.service import Admin, Anyone, Reviewer, ServiceCall, Submitter
from folkmoot.tasks import Task

log = logging.getLogger(__name__)
router = APIRouter(tags=["cases"])

WAIT_SECONDS = 180.0

Id = Annotated[str, Path(description="The case's id, percent-encoded."), AfterValidator(unquote)]

_load_item = TypeAdapter(Item).validator.validate_json
_dump_case = TypeAdapter(Case).serializer.to_json
_ITEM = {"application/json": {"schema": {"$ref": "#/components/schemas/Item"}}}


class Resolution(RequestModel):
    """The reviewer's name is that of the token."""

    decision: Position
    note: Note = ""


class Cancellation(RequestModel):
    note: Note = ""


class Waiting(RequestModel):
    wait: bool = Field(True, description="False returns as soon as the item is stored.")
    timeout: float = Field(WAIT_SECONDS, gt=0, le=3600, description="Seconds to wait for the votes.")


class Listing(RequestModel):
    status: Status | None = None
    task: Name | None = None
    category: Name | None = None
    search: str | None = Field(None, description="Words that the case's text, id or data must all hold.")
    answered_by: Name | None = Field(
        None, description="A reviewer. The cases come in the order of the answers."
    )
    order: Literal["newest", "oldest", "queue"] = "newest"
    after: Name | None = Field(None, description="The `next` of the page before.")
    limit: int = Field(50, ge=1, le=200)


class Page(Value):
    """`next` is null on the last page. An earlier page may hold fewer cases than were asked for."""

    cases: list[Case]
    next: str | None


class TaskList(Value):
    tasks: list[Task]


class Claimed(Value):
    case_id: str
    reviewer: str
    until: datetime


def _shown(case: Case, status: int = 200) -> Response:
    """Every role gets a blind review without its votes: a back end may show what it gets to a reviewer."""
    return Response(_dump_case(case.for_backend()), status, media_type="application/json")


def _as_seen_by(call: ServiceCall, case: Case, *, in_queue: bool = False) -> Case:
    """A case queued for a recheck is a review to whoever may answer it, and shows its decision to others.

    An admin's token may be a back end's, so it gets the review only in the queue.
    """
    reviewing = (in_queue or call.caller.role == "reviewer") and case.awaits(call.name)
    return case.for_reviewer() if reviewing else case.for_backend()


def _item_in(body: bytes) -> Item:
    """As in Python, `options` may be a mapping to their meanings. A list takes the quicker way."""
    try:
        try:
            return cast(Item, _load_item(body))
        except ValidationError as error:
            if not any(e["loc"] == ("options",) and isinstance(e["input"], dict) for e in error.errors()):
                raise
        fields = from_json(body)
        return Item.model_validate(fields | options_and_meanings(fields["options"]))
    except ValidationError as error:
        raise InputError.from_validation(error) from None


async def submit_body(
    call: ServiceCall, body: bytes, wait: bool = True, timeout: float = WAIT_SECONDS
) -> Response:
    item = _item_in(body)
    call.council.tasks.require_question(item)
    try:
        case = await _submit(call, item, wait, timeout)
    except ConflictError:
        if may_see(call, await call.council.get(item.id)):
            raise
        raise id_in_use(item.id) from None
    if not may_resend(call, case):
        raise id_in_use(item.id)
    return _shown(case, 202 if case.status == "pending" else 200)


async def _submit(call: ServiceCall, item: Item, wait: bool, timeout: float) -> Case:
    if wait:
        try:
            async with asyncio.timeout(timeout):
                return await call.council.dispatch(item, submitter=call.name)
        except TimeoutError:
            pass
        except NoWorkerError as error:
            log.warning("%s", error)
    return await call.council.submit(item, submitter=call.name)


@router.post(
    "/cases",
    response_model=Case,
    responses={202: {"model": Case, "description": "Stored, and still pending"}},
    openapi_extra={"requestBody": {"required": True, "content": _ITEM}},
)
async def submit(call: Submitter, request: Request, waiting: Annotated[Waiting, Query()]) -> Response:
    """Decide an item. Sending it again gives the same case, and asks no agent twice."""
    return await submit_body(call, await request.body(), waiting.wait, waiting.timeout)


@router.get("/cases", response_model=Page)
async def list_cases(call: Anyone, listing: Annotated[Listing, Query()]) -> Response:
    """One page of cases. The order `queue` is the most urgent first, then the oldest.

    A submitter gets only the cases that it sent.
    """
    if listing.order == "queue" and listing.status not in (None, "review"):
        raise InputError("Only reviews are in the queue. Leave out the status, or choose another order.")
    status = "review" if listing.order == "queue" else listing.status
    found = await call.council.cases(
        status,
        task=listing.task,
        category=listing.category,
        submitter=only_submitter(call),
        search=listing.search,
        answered_by=listing.answered_by,
        order=listing.order,
        after=listing.after,
        limit=listing.limit + 1,
    )
    seen = [_as_seen_by(call, case, in_queue=status == "review") for case in found[: listing.limit]]
    cases = [case for case in seen if status in (None, case.status)]
    page = Page(cases=cases, next=seen[-1].id if len(found) > len(seen) else None)
    return Response(page.model_dump_json(), media_type="application/json")


@router.get("/tasks")
async def list_tasks(call: Anyone) -> TaskList:
    """Each task's options, their meanings and its guidelines: the words that the agents are given."""
    return TaskList(tasks=list(call.council.tasks.values()))


@router.get("/cases/{id}", response_model=Case)
async def get_case(call: Anyone, id: Id) -> Response:
    """One case. A blind review has no ballots, verdict or debate until it is answered."""
    return _shown(_as_seen_by(call, await visible_case(call, id)))


@router.post("/cases/{id}/resolution", response_model=Case)
async def resolve(call: Reviewer, id: Id, body: Resolution) -> Response:
    """Answer a review, at once. It needs no claim, but another person's claim refuses it."""
    return _shown(await call.claims.resolve(id, body.decision, call.name, body.note))


@router.post("/cases/{id}/correction", response_model=Case)
async def correct(
    call: Reviewer, id: Id, body: Resolution, idempotency_key: IdempotencyKey = None
) -> Response:
    """Overrule an answer or an automatic decision. Both are kept. A repeat returns the case as it is."""
    case = await call.council.correct(
        id, body.decision, reviewer=call.name, note=body.note, idempotency_key=idempotency_key or None
    )
    return _shown(case)


@router.post("/cases/{id}/claim")
async def claim(call: Reviewer, id: Id) -> Claimed:
    """Keep others off a review for two minutes. Claim it again to renew that."""
    held = await call.claims.claim(id, call.name)
    return Claimed(case_id=id, reviewer=call.name, until=datetime.now(UTC) + timedelta(seconds=held.seconds))


@router.delete("/cases/{id}/claim", status_code=204)
async def release(call: Reviewer, id: Id, anyone: bool = False) -> None:
    """Give up your claim. With `anyone`, an admin ends whoever's it is."""
    await call.release(id, anyone=anyone)


@router.post("/cases/{id}/retry", response_model=Case)
async def retry(call: Reviewer, id: Id) -> Response:
    """Ask the agents that failed on a review again, and judge it afresh."""
    return _shown(await call.claims.retry(id, call.name))


@router.post("/cases/{id}/cancellation", response_model=Case)
async def cancel(call: Submitter, id: Id, body: Cancellation | None = None) -> Response:
    """Withdraw a pending case or a review."""
    await visible_case(call, id)
    return _shown(await call.council.cancel(id, actor=call.name, note=body.note if body else ""))


@router.post("/cases/{id}/reveal", response_model=Case)
async def reveal(call: Admin, id: Id) -> Response:
    """Show a blind review's votes to everyone. Its answer then does not count towards the measured error."""
    return _shown(await call.council.reveal(id, actor=call.name))


@router.post("/cases/{id}/erasure", response_model=Case)
async def erase(call: Admin, id: Id) -> Response:
    """Remove a case's text, data, reasoning and notes for good, cancelling it if it is open."""
    return _shown(await call.council.erase(id, actor=call.name))
