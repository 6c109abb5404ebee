"""Words that a user adds to those that the reader knows."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import Field, StringConstraints

from folkmoot.errors import InputError
from folkmoot.models import Position, Value

Phrase = Annotated[str, StringConstraints(strip_whitespace=True, max_length=200, pattern=r"\w")]


class Vocabulary(Value):
    """More words for `read_vote`, in any language and letter case.

    `synonyms` maps an option to other ways of writing it. `in_favour` and `against` put words, or options,
    on one side of a proposal. `abstain` lists ways to abstain, `labels` the words and JSON keys that
    announce a vote, and `subjects` the names for the item, as in "I support this invoice".
    """

    synonyms: dict[Position, tuple[Phrase, ...]] = Field(default_factory=dict)
    in_favour: tuple[Phrase, ...] = ()
    against: tuple[Phrase, ...] = ()
    abstain: tuple[Phrase, ...] = ()
    labels: tuple[Phrase, ...] = ()
    subjects: tuple[Phrase, ...] = ()

    def __hash__(self) -> int:
        return hash((frozenset(self.synonyms.items()), self.in_favour, self.against, self.labels))


Words = Vocabulary | Mapping[str, Any] | None
"""A vocabulary, or its fields as a config file gives them."""

_BUILT_IN_ONLY = Vocabulary()


def as_vocabulary(words: Words) -> Vocabulary:
    if words is None or isinstance(words, Vocabulary):
        return words or _BUILT_IN_ONLY
    if not isinstance(words, Mapping):
        raise InputError(f"vocabulary must be a Vocabulary or its fields, not {type(words).__name__}.")
    return Vocabulary(**words)
