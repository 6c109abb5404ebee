"""A policy as it will be once it has been refitted on everything in the log."""

from __future__ import annotations

from collections.abc import Mapping
from copy import copy
from typing import Protocol, runtime_checkable

from folkmoot.policies.protocol import Learner, Policy
from folkmoot.threads import in_thread


@runtime_checkable
class Forecasting(Policy, Learner, Protocol):
    """A policy that learns in refits, and can forecast how much it will decide alone."""

    def refitted(self, versions: Mapping[str, str] | None = None, task: str | None = None) -> Forecasting: ...

    def expected_share(self, task: str | None = None, max_error: float | None = None) -> float: ...


async def refitted(
    policy: Policy, versions: Mapping[str, str] | None = None, task: str | None = None
) -> Policy:
    """A refitted copy, computed off the event loop. A policy that needs no refit is returned as it is."""
    if not isinstance(policy, Forecasting):
        return policy
    # The event loop goes on changing the policy, so the thread gets a state of its own.
    frozen = copy(policy)
    frozen.restore(policy.snapshot())
    return await in_thread(frozen.refitted, versions, task)


async def expected_share(fitted: Policy, task: str | None, max_error: float | None = None) -> float | None:
    """The share of a task's cases that a `refitted` policy expects to decide alone, if it can tell."""
    if not isinstance(fitted, Forecasting):
        return None
    return await in_thread(fitted.expected_share, task, max_error)
