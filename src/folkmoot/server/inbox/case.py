"""The page of one case. Reading it changes nothing."""

from fastapi import APIRouter, Request
from starlette.responses import Response

from folkmoot.deliberation import review_case
from folkmoot.models import Name
from folkmoot.server.inbox.layout import page
from folkmoot.server.service import Reviewer
from folkmoot.shortcuts import answer_keys
from folkmoot.threads import in_thread

router = APIRouter()


@router.get("/case")
async def case_page(
    call: Reviewer, request: Request, id: str, task: Name | None = None, category: Name | None = None
) -> Response:
    case = (await call.council.get(id)).for_reviewer()
    keys = {answer: key for key, answer in answer_keys(case).items()}
    review = await in_thread(review_case, case)
    own = call.council.tasks.of(case.item)
    return await page(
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
