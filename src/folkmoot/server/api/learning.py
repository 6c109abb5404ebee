"""Learning from history, qualifying new versions of the agents, and judging the backlog again."""

from fastapi import APIRouter
from pydantic import Field

from folkmoot.models import Item, Name, Position
from folkmoot.operations.asking import Lesson
from folkmoot.operations.backlog import Rejudged
from folkmoot.operations.comparison import Qualification
from folkmoot.operations.qualifying import CASES_A_TASK
from folkmoot.server.request_model import RequestModel
from folkmoot.server.service import Admin

router = APIRouter(tags=["learning"])


class Spending(RequestModel):
    max_cost: float | None = Field(None, ge=0, le=1e9, description="The most US dollars for this request.")
    dry_run: bool = Field(False, description="Only estimate the calls and their cost.")


class LabelledItem(RequestModel):
    item: Item
    label: Position


class History(Spending):
    pairs: list[LabelledItem] = Field(max_length=10_000)


class Trial(Spending):
    task: Name | None = None
    limit: int = Field(CASES_A_TASK, ge=1, le=10_000, description="The most cases for each task.")


class Rejudging(RequestModel):
    task: Name | None = None
    dry_run: bool = Field(False, description="Only count the cases.")


@router.post("/learn")
async def learn(call: Admin, body: History) -> Lesson:
    """Learn from items with known answers. Send it again to resume. Mix the labels within each request."""
    for pair in body.pairs:
        call.council.tasks.require_question(pair.item)
    pairs = [(pair.item, pair.label) for pair in body.pairs]
    return await call.council.learn(pairs, reviewer=call.name, max_cost=body.max_cost, dry_run=body.dry_run)


@router.post("/qualify")
async def qualify(call: Admin, body: Trial | None = None) -> Qualification:
    """Ask the service's agents about the answered cases that their versions have not seen."""
    return await call.council.qualify(**(body or Trial.model_validate({})).model_dump())


@router.post("/rejudge")
async def rejudge(call: Admin, body: Rejudging | None = None) -> Rejudged:
    """Decide the waiting reviews that the policy now covers."""
    return await call.council.rejudge(**(body.model_dump() if body else {}))
