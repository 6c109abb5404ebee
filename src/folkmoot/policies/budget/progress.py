"""How far a task's warm-up has come, as figures for a page."""

from __future__ import annotations

from typing import NamedTuple

from folkmoot.policies.budget.explanations import status
from folkmoot.policies.budget.limits import Budget
from folkmoot.policies.budget.task_state import TaskState
from folkmoot.policies.budget.warm_up import fewest_answers


class WarmUp(NamedTuple):
    """A task's blind `answers`, and the `fewest` that can be enough to start deciding it alone.

    `obstacle` says in words what else holds it up, if anything does.
    """

    answers: int
    fewest: int
    obstacle: str | None = None


def warm_up_of(state: TaskState, budget: Budget) -> WarmUp | None:
    """None if the task's live cases are decided alone, or if it has only had runs."""
    if state.result.is_automating or (len(state.labels) and not state.cases):
        return None
    fewest = fewest_answers(budget)
    held_up = state.result.failure or state.restart_cause or state.answers >= fewest
    return WarmUp(state.answers, fewest, status(state, budget) if held_up else None)
