"""Guards force a review whatever the policy says: rules on the item, and agents' vetoes.

They fail closed: a guard that cannot be evaluated holds the case, and says why.
"""

from __future__ import annotations

import difflib
import inspect
import logging
import math
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any, Literal

from folkmoot.errors import ConfigError
from folkmoot.models import Ballot, Item, category_key, normalise
from folkmoot.policies.conditions import (
    Condition,
    Unclear,
    containing,
    equal_to,
    find,
    fold,
    is_missing,
    on_number,
)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Rule:
    """Send an item to review when `test(item)` is true, or cannot be evaluated.

    The test finds the item's private fields in `item.data` too. With `task` or `category`, each a name
    or a list of names, the rule applies to those items only. An `optional` rule passes an item that
    lacks the field it reads, which a test shows by raising `KeyError`.
    """

    name: str
    test: Callable[[Item], object]
    _: KW_ONLY
    optional: bool = False
    task: str | Sequence[str] | None = None
    category: str | Sequence[str] | None = None

    def __post_init__(self) -> None:
        if not all(names and all(names) for names in self._scope.values()):
            raise ConfigError(f"The rule {self.name!r} has an empty task or category. Name one, or omit it.")

    @classmethod
    def on(
        cls,
        field: str,
        *,
        name: str | None = None,
        over: float | None = None,
        under: float | None = None,
        equals: str | float | bool | None = None,
        contains: str | None = None,
        decimal: Literal[".", ","] | None = None,
        optional: bool = False,
        task: str | Sequence[str] | None = None,
        category: str | Sequence[str] | None = None,
    ) -> Rule:
        """A rule on "text", "category" or a path such as "data.amount". All its conditions must hold.

        `decimal` is the decimal mark of numbers that come as text. Without it, both marks are tried.
        """
        first, _, path = field.partition(".")
        if not (first == "data" if path else field in ("text", "category")):
            raise ConfigError(f'A rule\'s field is "text", "category" or "data.NAME"; got {field!r}.')
        given = {"over": over, "under": under, "equals": equals, "contains": contains}
        words = " and ".join(f"{word} {limit}" for word, limit in given.items() if limit is not None)
        if not words:
            raise ConfigError(f"The rule on {field} needs one of over, under, equals and contains.")
        if decimal not in (None, ".", ","):
            raise ConfigError(f'The rule on {field}: decimal must be "." or ","; got {decimal!r}.')
        conditions = _conditions(field, over, under, equals, contains, decimal)
        name = name or f"{field.rpartition('.')[2]} {words}"
        test = _FieldTest(field, fold(path), conditions)
        return cls(name, test, optional=optional, task=task, category=category)

    @cached_property
    def _scope(self) -> dict[str, set[str]]:
        """For each of "task" and "category" that limits this rule, the names that it applies to."""
        return {
            attribute: set(map(_scope_key, [names] if isinstance(names, str) else names))
            for attribute, names in (("task", self.task), ("category", self.category))
            if names is not None
        }

    def applies_to(self, item: Item) -> bool:
        return all(_scope_key(getattr(item, attribute)) in names for attribute, names in self._scope.items())

    def reads(self, key: str) -> bool:
        """Whether this rule may read that key of an item's data. A function may read any."""
        return not isinstance(self.test, _FieldTest) or f"{self.test.path}.".startswith(f"{fold(key)}.")

    def objection(self, item: Item) -> str | None:
        """Why this rule holds the item, if it does."""
        try:
            return f"The rule {self.name!r} requires a review." if self._holds(item) else None
        except Unclear as error:
            return f"The rule {self.name!r} could not be checked on this item: {error}."
        except Exception as error:
            log.warning("Rule %r raised %s on case %r", self.name, type(error).__name__, item.id)
            return f"The rule {self.name!r} could not be checked on this item ({type(error).__name__})."

    def _holds(self, item: Item) -> bool:
        if self._scope and not self.applies_to(item):
            return False
        if item.private and not isinstance(self.test, _FieldTest):
            item = item.replace(data=item.data | item.private)
        try:
            result = self.test(item)
        except (KeyError, _Missing):
            if self.optional:
                return False
            raise
        if not isinstance(result, bool) and inspect.isawaitable(result):
            if inspect.iscoroutine(result):
                result.close()
            raise Unclear("its test is async. Make it a plain function")
        return bool(result)


def _scope_key(name: str | None) -> str:
    return category_key(name and fold(name))


class _Missing(Unclear):
    """The item lacks a rule's field, or the field is null or blank."""


@dataclass(frozen=True)
class _FieldTest:
    """The test that `Rule.on` builds. `path` is the folded path inside the data, or "" for another field."""

    field: str
    path: str
    conditions: Sequence[Condition]

    def __call__(self, item: Item) -> bool:
        try:
            if self.path:
                found = [*find(item.data, self.path), *find(item.private, self.path)]
            else:
                found = [getattr(item, self.field)]
            values = [value for value in found if self.field == "text" or not is_missing(value)]
            if values:
                return any(map(self._meets_all, values))
        except Unclear as error:
            raise Unclear(f"{self.field} {error}") from None
        raise _Missing(f"{self.field} is missing")

    def _meets_all(self, value: Any) -> bool:
        return all(condition(value) for condition in self.conditions)


def _conditions(
    field: str,
    over: float | None,
    under: float | None,
    equals: str | float | bool | None,
    contains: str | None,
    decimal: str | None,
) -> list[Condition]:
    """The conditions of `Rule.on`. One that no value can meet is refused: it would guard nothing."""
    conditions = []
    if contains is not None:
        if not (isinstance(contains, str) and fold(contains)):
            raise ConfigError(f"The rule on {field}: contains must be some text; got {contains!r}.")
        conditions.append(containing(contains))
    if equals is not None:
        if not (fold(equals) if isinstance(equals, str) else _is_finite(equals)):
            raise ConfigError(f"The rule on {field}: equals must be one word or number; got {equals!r}.")
        conditions.append(equal_to(equals, decimal))
    if limits := [limit for limit in (over, under) if limit is not None]:
        if not all(_is_finite(limit) and not isinstance(limit, bool) for limit in limits):
            raise ConfigError(f"The rule on {field}: over and under must be numbers; got {limits}.")
        low = Decimal("-inf" if over is None else str(over))
        high = Decimal("inf" if under is None else str(under))
        if low >= high:
            raise ConfigError(
                f"The rule on {field} can never hold: no number is over {over} and under {under}. "
                "To hold both ends, write two rules."
            )
        conditions.append(on_number(lambda number: low < number < high, decimal))
    return conditions


def _is_finite(number: object) -> bool:
    return isinstance(number, int | float | Decimal) and math.isfinite(number)


def without_unread(rules: Sequence[Rule], item: Item) -> Item:
    """The item without the private fields that no rule reads, so that those are never stored."""
    if not item.private:
        return item
    kept = {key: value for key, value in item.private.items() if any(rule.reads(key) for rule in rules)}
    return item.replace(private=kept or None)


def rule_problems(rules: Sequence[Rule], items: Iterable[Item]) -> list[str]:
    """Sentences on the rules that cannot be checked on some of these rows, or that apply to none of them."""
    if not rules:
        return []
    unchecked: Counter[tuple[str, str]] = Counter()
    unused = dict(enumerate(rules))
    total = 0
    for item in items:
        total += 1
        for place, rule in enumerate(rules):
            if not rule.applies_to(item):
                continue
            try:
                rule.test(item) if isinstance(rule.test, _FieldTest) else rule._holds(item)
            except Exception as error:
                if rule.optional and isinstance(error, _Missing):
                    continue
                why = str(error) if isinstance(error, Unclear) else f"it raises {type(error).__name__}"
                unchecked[rule.name, why] += 1
            unused.pop(place, None)
    problems = [
        f"The rule {name!r} cannot be checked on {count:,} of {total:,} rows, which go to review: {why}."
        for (name, why), count in unchecked.items()
    ]
    return problems + [
        f"The rule {rule.name!r} applies to no row. Check its field, task and category."
        for rule in unused.values()
        if total
    ]


def veto(
    item: Item, ballots: tuple[Ballot, ...], winner: str, vetoes: Mapping[str, Collection[str]]
) -> str | None:
    """Why a veto stops `winner`, if one does. Only the holder's own vote for `winner` lifts its veto."""
    positions = {ballot.agent: ballot.position for ballot in ballots}
    for holder, vetoed in vetoes.items():
        position = positions.get(holder)
        if position is not None and item.key(position) == item.key(winner):
            continue
        stance = "gave no vote" if position is None else "opposed it"
        if normalise(winner) in map(normalise, vetoed):
            return f"{holder} holds a veto over {winner!r} and {stance}."
        if (word := _misspelt(item, winner, vetoed)) is not None:
            return (
                f"{holder} holds a veto over {word!r}, which is not an option here. "
                f"It may mean {winner!r}, and {holder} {stance}. Check the veto's spelling."
            )
    return None


def _misspelt(item: Item, winner: str, vetoed: Collection[str]) -> str | None:
    """A vetoed word that is none of the item's options or, for an open answer, is nearly the winner."""
    if not item.options:
        return next(iter(difflib.get_close_matches(normalise(winner), sorted(vetoed), 1, 0.8)), None)
    options = set(map(normalise, item.options))
    return min((word for word in vetoed if normalise(word) not in options), default=None)
