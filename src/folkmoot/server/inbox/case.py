"""The page of one case. Reading it changes nothing."""

from fastapi import APIRouter, Request
from starlette.responses import Response

from folkmoot.deliberation import review_case
from folkmoot.models import Name
from folkmoot.server.inbox.history import history
from folkmoot.server.inbox.layout import page
from folkmoot.server.service import Reviewer
from folkmoot.shortcuts import answer_keys, offered_answers, typing_keys
from folkmoot.threads import in_thread

router = APIRouter()


@router.get("/case")
async def case_page(
    call: Reviewer, request: Request, id: str, task: Name | None = None, category: Name | None = None
) -> Response:
    changes = await call.council.history(id)
    whole = changes[-1].case
    # Whoever gave the first answer to a case that waits for a second one can still see and correct it.
    case = whole.for_reviewer() if whole.awaits(call.name) else whole.for_backend()
    own_task = call.council.tasks.of(case.item)
    return await page(
        call,
        request,
        "case",
        case=case,
        review=await in_thread(review_case, case),
        history=history(changes, case),
        answers=offered_answers(case),
        keys={answer: key for key, answer in answer_keys(case).items()},
        typing_keys=typing_keys(case),
        guidelines=own_task.guidelines if own_task else "",
        meanings=call.council.tasks.meanings(case.item),
        task=task,
        category=category,
    )
