"""Digests by which a start knows that it would only repeat the last one."""

from __future__ import annotations

from collections.abc import Iterable
from hashlib import blake2b
from typing import Any

import orjson

from folkmoot.council.panel import Panel
from folkmoot.models import Item
from folkmoot.policies.judge import Judge
from folkmoot.policies.protocol import Policy


def digest(*values: object) -> str:
    return blake2b(_encode(values), digest_size=16).hexdigest()


def items_digest(pages: Iterable[list[Item]]) -> str:
    """Of all that the items hold, in their order. An id that was made up for an item is left out."""
    total = blake2b(digest_size=16)
    for page in pages:
        for item in page:
            total.update(item.model_dump_json(exclude_unset=True).encode())
    return total.hexdigest()


def panel_digest(panel: Panel) -> str:
    """Of all that says who sits on an item, and with which words."""
    members = [(member.name, member.version, member.seat) for member in panel.members]
    on_tasks = {name: [member.version for member in panel.on_task(name)] for name in panel.tasks}
    return digest(members, panel.top_k, on_tasks, [task.model_dump() for task in panel.tasks.values()])


def judging_digest(judge: Judge, policy: Policy, items: Iterable[Item] | None) -> str | None:
    """Of the settings under which a round is held, or None if some of them cannot be compared.

    A rule may be any function, so it is known by what it says of the items.
    """
    key = getattr(policy, "key", None)
    if key is None or (judge.rules and items is None):
        return None
    objections = blake2b(digest_size=16)
    for item in items if items is not None and judge.rules else ():
        objections.update(bytes([bool(rule.objection(item)) for rule in judge.rules]))
    settings = judge.vetoes, judge.quorum, judge.shadow, judge.shadow_switch, judge.seed
    return digest(key, getattr(policy, "learn_text", None), objections.hexdigest(), settings)


def _encode(value: object) -> bytes:
    return orjson.dumps(value, default=_as_json, option=orjson.OPT_SORT_KEYS)


def _as_json(value: Any) -> Any:
    if isinstance(value, set | frozenset):
        return sorted(value)
    if hasattr(value, "model_fields_set") or hasattr(value, "keys"):
        return dict(value)
    return list(value) if isinstance(value, Iterable) else str(value)
