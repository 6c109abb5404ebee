"""The lists of cases: the queue, each status, a person's own answers, and search."""

from collections import Counter
from contextlib import suppress
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request
from starlette.responses import RedirectResponse, Response

from folkmoot.errors import NotFoundError
from folkmoot.models import Case, Name, Status, category_key
from folkmoot.server.inbox.first_steps import first_steps
from folkmoot.server.inbox.layout import page
from folkmoot.server.inbox.render import link
from folkmoot.server.service import Reviewer, ServiceCall
from folkmoot.store import finding
from folkmoot.store.sql import built_in
from folkmoot.store.words import MAX_SEARCH

router = APIRouter()

View = Status | Literal["mine", "all"]

VIEWS: dict[View, str] = {
    "review": "To review",
    "mine": "Answered by me",
    "decided": "Decided",
    "resolved": "Resolved",
    "pending": "Pending",
    "cancelled": "Cancelled",
    "expired": "Expired",
    "all": "All",
}
_ROWS = 50
_MOST_FILTERS = 40
_EXCERPT = 240


@router.get("/")
async def queue_page(
    call: Reviewer,
    request: Request,
    status: View = "review",
    task: Name | None = None,
    category: Name | None = None,
    after: Name | None = None,
) -> Response:
    call.service.indexer.start()
    return await _list(call, request, status, task, category, after, "")


@router.get("/search")
async def search_page(
    call: Reviewer,
    request: Request,
    q: Annotated[str, Query(max_length=2 * MAX_SEARCH)] = "",
    status: View | None = None,
    task: Name | None = None,
    category: Name | None = None,
    after: Name | None = None,
) -> Response:
    """A case's id, typed into the box, opens that case."""
    if not (query := q.strip()):
        return RedirectResponse("/", 303)
    if status is None:
        with suppress(NotFoundError):
            return RedirectResponse(link("/case", id=(await call.council.get(query)).id), 303)
    return await _list(call, request, status or "all", task, category, after, query)


async def _list(
    call: ServiceCall,
    request: Request,
    view: View,
    task: str | None,
    category: str | None,
    after: str | None,
    query: str,
) -> Response:
    found = await call.council.cases(
        None if view == "all" or view == "mine" else view,
        task=task,
        category=category,
        search=query,
        answered_by=call.name if view == "mine" else None,
        order="queue" if view == "review" else "newest",
        after=after,
        limit=_ROWS + 1,
    )
    shown = [case for case in found[:_ROWS] if _belongs(case, view, call.name)]
    store = built_in(call.council.store, "the inbox")
    waiting = await finding.waiting(store)
    by_task = Counter(dict.fromkeys(await task_names(call), 0))
    by_category = Counter(
        dict.fromkeys([] if task else await finding.in_use(store, "category_key", _MOST_FILTERS), 0)
    )
    for group in waiting:
        if group.task:
            by_task[group.task] += group.reviews
        if group.category and task in (None, group.task):
            by_category[group.category] += group.reviews
    in_task = [group for group in waiting if task in (None, group.task)]
    key = category_key(category) or None

    def address(**changes: str | None) -> str:
        """This list with some of its filters changed, from its first page."""
        filters = {"q": query, "status": view, "task": task, "category": category} | changes
        if not query and filters["status"] == "review":
            filters["status"] = None
        return link("/search" if query else "/", **filters)

    return await page(
        call,
        request,
        "queue",
        rows=[(case.for_reviewer(), _excerpt(case.item.text, query)) for case in shown],
        next_page=address(after=(shown or found[:_ROWS])[-1].id) if len(found) > _ROWS else None,
        waiting=sum(group.reviews for group in waiting),
        waiting_in_task=sum(group.reviews for group in in_task),
        waiting_here=sum(group.reviews for group in in_task if key in (None, group.category)),
        tasks=dict(by_task),
        categories=_largest(by_category, key),
        category_key=key,
        views=VIEWS,
        status=view,
        task=task,
        category=category,
        after=after,
        query=query,
        address=address,
        first_steps=None if found else await first_steps(call),
    )


async def task_names(call: ServiceCall) -> list[str]:
    """The configured tasks, then any others that stored cases have."""
    stored = await finding.in_use(built_in(call.council.store, "the inbox"), "task", _MOST_FILTERS)
    return list(dict.fromkeys([*call.council.tasks, *stored]))


def _belongs(case: Case, view: View, viewer: str) -> bool:
    """A case that waits for a blind recheck must not be seen among the decided ones."""
    if view == "review":
        return case.awaits(viewer)
    return view in ("mine", "all") or not case.recheck


def _largest(counts: Counter[str], chosen: str | None) -> dict[str, int]:
    """The categories with the most reviews, and the chosen one. By name, so that they keep their places."""
    names = {name for name, _ in counts.most_common(_MOST_FILTERS)} | ({chosen} if chosen else set())
    return {name: counts[name] for name in sorted(names)}


def _excerpt(text: str, query: str) -> str:
    """The start of a text or, in a search, the part around the first word that was asked for."""
    place = text.lower().find(query.lower().split()[0]) if query else 0
    if place < _EXCERPT // 4:
        return text[:_EXCERPT].strip()
    start = text.rfind(" ", place - _EXCERPT // 4, place - _EXCERPT // 8) + 1 or place - _EXCERPT // 8
    return "…" + text[start : start + _EXCERPT].strip()
