"""A task: one question that is asked of many items, in the same words for agents and for people."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from hashlib import blake2b
from typing import Annotated, Any

import orjson
from pydantic import Field, InstanceOf

from folkmoot.models import Name, Options, Text, Value, options_and_meanings
from folkmoot.policies.protocol import Policy


class Task(Value):
    """The options of a question, what each of them means, and the guidelines for choosing.

    Args:
        name: What items give as their `task`.
        options: A list, or a mapping from each option to its meaning. None asks for open answers.
        guidelines: The instructions that agents and reviewers are both given.
        ordered: The options are a scale, so they are never shuffled.
        policy: Decides this task's cases in place of the council's policy.
    """

    name: Name
    options: Options | None = None
    meanings: dict[str, Text] | None = None
    guidelines: Text = ""
    ordered: bool = False
    policy: Annotated[InstanceOf[Policy] | None, Field(exclude=True)] = None

    def __init__(
        self,
        name: str,
        *,
        options: Sequence[str] | Mapping[str, str] | None = None,
        guidelines: str = "",
        ordered: bool = False,
        policy: Policy | None = None,
    ) -> None:
        fields: dict[str, Any] = {"guidelines": guidelines, "ordered": ordered, "policy": policy}
        self._fill({"name": name, **options_and_meanings(options), **fields})

    @cached_property
    def version(self) -> str:
        """A short digest of the words that agents are given. It changes when they are edited."""
        options = self.options if self.ordered else sorted(self.options or ())
        words = orjson.dumps([options, self.meanings, self.guidelines], option=orjson.OPT_SORT_KEYS)
        return blake2b(words, digest_size=4).hexdigest()
