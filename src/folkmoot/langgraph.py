"""A council as a node in a LangGraph graph. For a graph on a council, see `LangGraphAgent`."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Mapping
from typing import Any

from folkmoot.errors import ConflictError, InputError
from folkmoot.extras import require
from folkmoot.facade.blocking import BlockingCouncil
from folkmoot.facade.council import Council
from folkmoot.models import Case, Item
from folkmoot.tasks import Tasks

# A review is pending again while somebody retries it, and `decide` then waits for its new verdict.
_OPEN = ("pending", "review")


def council_node(
    council: Council | BlockingCouncil, item: Callable[[Any], Item], *, output_key: str = "case"
) -> Callable[[Any], Any]:
    """A node that decides `item(state)`, and writes the case's id, status and decision to `output_key`.

    On a review it interrupts with `{"case": ..., "error": None}`. Resume with `{"decision": ..., "reviewer":
    ...}`, or with `True` once the case has been answered elsewhere. The agents are never asked again.
    A `Council` suits `ainvoke`; a `BlockingCouncil` suits `invoke` as well. If the item has a task or
    meanings, the interrupt also has the "guidelines" and "meanings" that the agents were given.
    """
    # LangGraph runs a node again from its start when it resumes, but keeps what a task returned.
    task = require("langgraph.func", "langgraph").task

    def update(case: Case) -> dict[str, Any]:
        return {output_key: case.for_backend().model_dump(include={"id", "status", "decision"})}

    if isinstance(council, BlockingCouncil):

        def blocking_node(state: Any) -> dict[str, Any]:
            def decide() -> str:
                return council.decide(_with_id(item(state), step)).id

            step, error = _step(), None
            id = task(decide)().result()
            while (case := council.get(id)).status in _OPEN:
                if case.status == "pending":
                    council.decide(case.item)
                    continue
                try:
                    council.resolve(id, **_ask(case, council.council.tasks, error))
                except (InputError, ConflictError) as refused:
                    error = str(refused)
            return update(case)

        return blocking_node

    async def node(state: Any) -> dict[str, Any]:
        async def decide() -> str:
            return (await council.decide(_with_id(item(state), step))).id

        step, error = _step(), None
        id = await task(decide)()
        while (case := await council.get(id)).status in _OPEN:
            if case.status == "pending":
                await council.decide(case.item)
                continue
            try:
                await council.resolve(id, **_ask(case, council.tasks, error))
            except (InputError, ConflictError) as refused:
                # LangGraph replays a bad answer at each later resume, so raising would jam the thread.
                error = str(refused)
        return update(case)

    return node


def _step() -> str:
    """Names this run of this node. It is the same after a crash, and new in each turn of a loop."""
    from langgraph.config import get_config

    return str(get_config()["configurable"]["checkpoint_ns"])


def _with_id(item: Item, step: str) -> Item:
    if not isinstance(item, Item) or "id" in item.model_fields_set:
        return item
    return item.replace(id=hashlib.sha256(step.encode()).hexdigest()[:32])


def _ask(case: Case, tasks: Tasks, error: str | None) -> dict[str, Any]:
    from langgraph.types import interrupt

    question: dict[str, Any] = {"case": case.for_reviewer().model_dump(mode="json"), "error": error}
    if (task := tasks.of(case.item)) or case.item.meanings:
        question |= {"guidelines": task.guidelines if task else "", "meanings": tasks.meanings(case.item)}
    answer = interrupt(question)
    if not (isinstance(answer, Mapping) and {"decision", "reviewer"} <= answer.keys()):
        raise InputError('The case has no answer yet. Resume with {"decision": ..., "reviewer": ...}.')
    return {key: answer[key] for key in ("decision", "reviewer", "note") if key in answer}
