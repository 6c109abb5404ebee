"""One line on standard error for each step of a case, as it happens."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Iterator
from contextlib import aclosing

from folkmoot.cli.terminal import remark
from folkmoot.events import Change
from folkmoot.facade.council import Council
from folkmoot.models import Ballot, Case, Item


async def decide_aloud(council: Council, item: Item) -> Case:
    began, after = time.monotonic(), await council.last_seq()

    async def follow() -> None:
        async with aclosing(council.watch(after)) as changes:
            async for change in changes:
                if change.case.id == item.id:
                    for line in _lines(change):
                        remark(f"{time.monotonic() - began:5.1f}s  {line}")
                    if change.case.status != "pending":
                        return

    following = asyncio.create_task(follow())
    try:
        case = await council.decide(item)
        await asyncio.wait([following], timeout=0.5)  # a case that was known has no steps to wait for
        return case
    finally:
        following.cancel()


def _lines(change: Change) -> Iterator[str]:
    """No position is given away: the review may turn out to be blind."""
    event, case = change.event, change.case
    if event.kind in ("submitted", "resumed"):
        yield "Asking the panel"
    known = change.before.ballots if change.before else ()
    yield from (_state(ballot) for ballot in event.ballots or () if ballot not in known)
    if event.kind == "contested":
        yield "The panel disagrees, so it debates"
    if event.kind == "debated" and case.debate:
        number = len(case.debate.rounds)
        news = [f"{agent} changed its vote" for agent in case.changes(number)] or ["no vote changed"]
        failures = [_state(ballot) for ballot in case.debate.rounds[-1] if ballot.failure]
        yield f"Round {number}: {', '.join(news + failures)}"
    if event.debate and event.debate.arbiter:
        yield _state(event.debate.arbiter)


def _state(ballot: Ballot) -> str:
    return f"{ballot.agent} {ballot.state}" + (f" ({ballot.failure.cause})" if ballot.failure else "")
