"""The part of an item that the text model reads, and what is known of its answer. This needs no numpy."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from folkmoot.models import Ballot, Item

# Of a longer text, the model reads the first two thirds of this and the last third.
MOST_CHARACTERS = 1_500
MOST_FIELDS = 64
_LONGEST_VALUE = 80
# A number falls into one bin of each width, on a log scale, so that nearer numbers share more bins.
_BINS_PER_DOUBLING = (0.25, 0.5, 1, 2, 4, 8)


class Excerpt(NamedTuple):
    """An item's text, cut to a bounded length, and a token for each fact in its data."""

    text: str
    fields: tuple[str, ...] = ()


class Example(NamedTuple):
    """A case to learn from: a person's `answer` if it has one, and the positions that agents voted for.

    `stands_for` is how many cases like it the answer represents: more than one for a random spot check.
    """

    excerpt: Excerpt
    options: tuple[str, ...]
    answer: str | None = None
    weight: float = 1.0
    votes: tuple[str, ...] = ()
    stands_for: float = 1.0


def example_of(
    item: Item, answer: str | None = None, weight: float = 1.0, ballots: Sequence[Ballot] = ()
) -> Example:
    return Example(excerpt_of(item), item.options or (), answer, weight, positions(ballots))


def positions(ballots: Sequence[Ballot]) -> tuple[str, ...]:
    return tuple([ballot.vote.position for ballot in ballots if ballot.vote and ballot.vote.position])


def excerpt_of(item: Item) -> Excerpt:
    """Reads `text` and `data`, and never `private`. Data values of several words count as text too."""
    if not item.data:
        return Excerpt(_cut(item.text))
    texts, fields = [_cut(item.text)], []
    for name, value in sorted(islice(_leaves("", item.data), MOST_FIELDS), key=lambda leaf: leaf[0]):
        if isinstance(value, (int, float)) and not isinstance(value, bool):
            fields += _number_tokens(name, value)
        elif len(value := _cut(str(value))) > _LONGEST_VALUE:
            texts.append(value)
        else:
            fields += [f"{name}={value.casefold()}#{copy}" for copy in range(3)]
            if " " in value:
                texts.append(value)
    return Excerpt(_cut(" ".join(texts)), tuple(fields))


def _cut(text: str) -> str:
    third = MOST_CHARACTERS // 3
    return text if len(text) <= MOST_CHARACTERS else f"{text[: 2 * third]} {text[1 - third :]}"


def _leaves(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict) and value:
        for key, inner in islice(value.items(), MOST_FIELDS):
            yield from _leaves(f"{name}.{key[:_LONGEST_VALUE]}"[-_LONGEST_VALUE:], inner)
    elif isinstance(value, list) and value:
        for inner in value[:MOST_FIELDS]:
            yield from _leaves(name, inner)
    else:
        yield name, value


def _number_tokens(name: str, value: float) -> list[str]:
    if not value:
        return [f"{name}=0#{bins}" for bins in _BINS_PER_DOUBLING]
    size = math.log2(abs(value))
    return [f"{name}={value < 0}{math.floor(size * bins)}#{bins}" for bins in _BINS_PER_DOUBLING]
