"""Where tasks have policies of their own, show each policy only the cases that it decides."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from hashlib import blake2b

import orjson

from folkmoot.events import Change
from folkmoot.policies.protocol import Learner, Policy


class _Limited:
    """A learner that sees only these tasks' cases, or with `others` only the cases of all the rest."""

    def __init__(self, learner: Learner, tasks: Collection[str], *, others: bool) -> None:
        self._learner = learner
        self._tasks = frozenset(tasks)
        self._others = others
        digest = blake2b(orjson.dumps(sorted(tasks)), digest_size=8).hexdigest()
        self.key = f"{learner.key}/{'except' if others else 'tasks'}/{digest}"

    def observe(self, change: Change) -> None:
        if (change.case.item.task in self._tasks) != self._others:
            self._learner.observe(change)

    def snapshot(self) -> bytes:
        return self._learner.snapshot()

    def restore(self, snapshot: bytes | None) -> None:
        self._learner.restore(snapshot)


def policy_learners(default: Policy, by_task: Mapping[str, Policy]) -> list[Learner]:
    """One learner for each policy object that learns, even if several tasks share that object."""
    own = {task: policy for task, policy in by_task.items() if policy is not default}
    learners: list[Learner] = []
    if isinstance(default, Learner):
        learners.append(_Limited(default, own, others=True) if own else default)
    for policy in {id(policy): policy for policy in own.values()}.values():
        if isinstance(policy, Learner):
            learners.append(_Limited(policy, [task for task in own if own[task] is policy], others=False))
    return learners
