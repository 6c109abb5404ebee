"""A task: one question that is asked of many items, in the same words for agents and for people."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from hashlib import blake2b
from typing import Annotated

import orjson
from pydantic import Field, InstanceOf

from folkmoot.errors import ConfigError, InputError
from folkmoot.models import GivenOptions, Item, Name, Options, Text, Value, options_and_meanings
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
    _given_numbers: tuple[object, ...] = ()

    def __init__(
        self,
        name: str,
        *,
        options: GivenOptions | None = None,
        guidelines: str = "",
        ordered: bool = False,
        policy: Policy | None = None,
    ) -> None:
        fields = options_and_meanings(options)
        super().__init__(name=name, guidelines=guidelines, ordered=ordered, policy=policy, **fields)
        if self.options and options is not None:
            self._given_numbers = tuple(option for option in options if not isinstance(option, str))
        if ordered and not self.options:
            raise InputError(f"Task {name!r} is ordered but has no options. List the steps of its scale.")

    @property
    def given_options(self) -> tuple[object, ...]:
        """The options in the type in which they were given, for the decisions in a data frame."""
        all_numbers = len(self._given_numbers) == len(self.options or ())
        return self._given_numbers if all_numbers else self.options or ()

    @property
    def version(self) -> str:
        """A short digest of the words that agents are given. It changes when they are edited."""
        options = self.options if self.ordered else sorted(self.options or ())
        words = orjson.dumps(
            [options, self.ordered, self.meanings, self.guidelines], option=orjson.OPT_SORT_KEYS
        )
        return blake2b(words, digest_size=4).hexdigest()


class Tasks(Mapping[str, Task]):
    """A council's tasks, by name."""

    def __init__(self, tasks: Iterable[Task] | Mapping[str, Task] = ()) -> None:
        if isinstance(tasks, Task | str):
            raise ConfigError("tasks must be a list, such as tasks=[Task(name, options=...)].")
        self._by_name: dict[str, Task] = {}
        for task in tasks.values() if isinstance(tasks, Mapping) else tasks:
            if not isinstance(task, Task):
                raise ConfigError(f"Each task must be a Task(name, options=...); got {task!r}.")
            if task.name in self._by_name:
                raise ConfigError(f"Two tasks are named {task.name!r}; give each its own name.")
            self._by_name[task.name] = task

    def __getitem__(self, name: str) -> Task:
        return self._by_name[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._by_name)

    def __len__(self) -> int:
        return len(self._by_name)

    def require(self, name: str) -> Task:
        """The task of this name. An unknown name raises an `InputError` that lists the known ones."""
        if task := self._by_name.get(name):
            return task
        fix = (
            f"Choose from: {', '.join(self)}." if self else "Define it in the config, or in Council(tasks=)."
        )
        raise InputError(f"There is no task named {name!r}. {fix}")

    def require_question(self, item: Item) -> None:
        """Raise if there are tasks, and the item has neither one of them nor options."""
        if not (item.task or item.options) and self:
            raise no_question(self, "An item")

    def of(self, item: Item) -> Task | None:
        """The item's task. None if it names none, or if it is a stored item whose task has been removed."""
        return self._by_name.get(item.task) if item.task else None

    def complete(self, item: Item) -> Item:
        """The item with its task's options, unless it gives its own.

        The guidelines and meanings are not copied, so editing them does not make it a different item.
        """
        if not isinstance(item, Item):
            raise InputError(f"Expected an Item(id, text, options), not a {type(item).__name__}.")
        if item.task is None:
            return item
        options = self.require(item.task).options
        return item.replace(options=options) if options and not item.options else item

    def meanings(self, item: Item) -> dict[str, str]:
        """What each of the item's options means, where that is known. Its own meanings come first."""
        task = self.of(item)
        known = {**((task and task.meanings) or {}), **(item.meanings or {})}
        return {option: known[option] for option in item.options or () if option in known}


def no_question(tasks: Iterable[str], what: str) -> InputError:
    """For input with neither a task nor options. Where there are tasks, one has most likely been left out."""
    return InputError(
        f"{what} has no task and no options. Give it options, or a task: {', '.join(tasks)}. "
        "For open answers, define a task that has no options."
    )
