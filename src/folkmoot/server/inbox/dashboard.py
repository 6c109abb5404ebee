"""The dashboard: the report's figures for one task and period."""

from datetime import UTC, datetime, time, timedelta
from typing import Literal

from fastapi import APIRouter, Request
from starlette.responses import Response

from folkmoot.models import Name
from folkmoot.operations.base import runtime_of
from folkmoot.policies.budget.progress import WarmUp
from folkmoot.reporting.charts import charts
from folkmoot.reporting.report import Report
from folkmoot.server.inbox import figures
from folkmoot.server.inbox.first_steps import first_steps
from folkmoot.server.inbox.layout import page
from folkmoot.server.inbox.queue import task_names
from folkmoot.server.service import Reviewer, ServiceCall
from folkmoot.store import finding
from folkmoot.store.sql import built_in

router = APIRouter()

Days = Literal["1", "7", "30", "90"]

# Each period is made of whole days in UTC, and ends with today.
PERIODS: dict[Days | None, str] = {
    "1": "Today",
    "7": "7 days",
    "30": "30 days",
    "90": "90 days",
    None: "All time",
}


def start_of(days: Days | None) -> datetime | None:
    return datetime.combine(datetime.now(UTC), time(), UTC) - timedelta(int(days) - 1) if days else None


@router.get("/dashboard")
async def dashboard_page(
    call: Reviewer, request: Request, task: Name | None = None, days: Days | None = None
) -> Response:
    council = call.council
    store = built_in(council.store, "the inbox")
    report = await council.report(task=task, since=start_of(days))
    destinations = await council.destinations() if call.caller.role == "admin" else []
    tasks = await task_names(call)
    return await page(
        call,
        request,
        "dashboard",
        first_steps=await first_steps(call),
        tasks=tasks,
        task=task,
        periods=PERIODS,
        days=days,
        report=report,
        charts=charts(report),
        waiting=sum(group.reviews for group in await finding.waiting(store) if task in (None, group.task)),
        age=await finding.queue_age(store, task),
        warm_ups=await _warm_ups(call, [task] if task else _with_untasked(tasks, report)),
        agreement=await council.agreement(task=task),
        shadow=await council.shadow(),
        failed=sum(destination.failed for destination in destinations),
        show=figures,
    )


def _with_untasked(tasks: list[str], report: Report) -> list[str | None]:
    untasked = not tasks or any(budget.task == "" for budget in report.budgets)
    return [*tasks, None] if untasked else [*tasks]


async def _warm_ups(call: ServiceCall, tasks: list[str | None]) -> dict[str | None, WarmUp]:
    """The tasks whose policy has a warm-up, and does not decide their live cases alone yet."""
    judge = (await runtime_of(call.council)).runner.judge
    found = {}
    for task in tasks:
        warm_up = getattr(judge.policy_for(task), "warm_up", None)
        if progress := warm_up and warm_up(task):
            found[task] = progress
    return found
