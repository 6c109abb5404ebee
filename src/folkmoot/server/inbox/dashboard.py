"""The dashboard."""

from fastapi import APIRouter, Request
from starlette.responses import Response

from folkmoot.models import Name
from folkmoot.reporting.charts import charts
from folkmoot.reporting.words import sections
from folkmoot.server.inbox.layout import page
from folkmoot.server.service import Reviewer

router = APIRouter()

_ROWS = 50


@router.get("/dashboard")
async def dashboard_page(call: Reviewer, request: Request, task: Name | None = None) -> Response:
    report, admin = await call.council.report(task=task), call.caller.role == "admin"
    return await page(
        call,
        request,
        "dashboard",
        tasks=list(call.council.tasks),
        task=task,
        report=report,
        sections=sections(report),
        charts=charts(report),
        destinations=await call.council.destinations() if admin else [],
        failed=await call.council.failed_deliveries(limit=_ROWS) if admin else [],
    )
