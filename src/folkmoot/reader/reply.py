"""Weigh everything in a reply that could be its vote. A wrong reading is worse than none."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from folkmoot.errors import InputError
from folkmoot.models import MAX_POSITION, MAX_TEXT, Vote, normalise
from folkmoot.reader import markup, objects
from folkmoot.reader.choices import ABSTAINS, Choices, choices_for
from folkmoot.reader.confidence import as_share, stated_confidence
from folkmoot.reader.labels import Labelled, Labels, labels_for
from folkmoot.reader.phrases import open_answer, opening_choice
from folkmoot.reader.prose import stances
from folkmoot.reader.vocabulary import Words, as_vocabulary

_WRAPPERS = ("output", "arguments", "data", "evaluation", "review")
_NUMBER = re.compile(r"[-+$]?\d[\d,]{0,40}(?:\.\d{1,40})?%?\.?")


class _Statement(NamedTuple):
    """A vote in a field or after a label. `position` is None when it could not be read."""

    position: str | None
    loose: bool = False
    confidence: float | None = None
    reasoning: str = ""


def read_vote(text: str, options: Sequence[str] | None = None, *, vocabulary: Words = None) -> Vote | None:
    """The vote that `text` states, or None when it states none, or several that differ.

    An abstention is a `Vote` whose position is None. Without `options`, the answer is open.
    """
    reply = markup.reply_text(text)
    if isinstance(options, str) or not all(_is_option(option) for option in options or ()):
        raise InputError('options must be a list of texts, such as ["approve", "deny"], or None.')
    if len(reply) > MAX_TEXT:
        return None
    vocabulary = as_vocabulary(vocabulary)
    choices = choices_for(tuple(sorted(options or ())), vocabulary)
    if option := choices.spelled(text):
        return Vote(option)
    labels = labels_for(vocabulary.labels)
    if fields := objects.whole(reply):
        return _vote(_strictest(list(_in_object(fields, choices, labels))), choices)
    return _read(markup.without_thoughts(reply), choices, labels)


def _is_option(option: object) -> bool:
    return isinstance(option, str) and bool(option.strip())


def _read(reply: str, choices: Choices, labels: Labels) -> Vote | None:
    if not (parts := objects.split(markup.without_quoted_blocks(reply))):
        return None
    own_objects, prose = parts
    folded = markup.without_quotes(markup.fold(prose))
    labelled = {label: _after_label(label, choices) for label in dict.fromkeys(labels.find(prose, folded))}
    stated = [
        _Statement(position, label.loose) for label, position in labelled.items() if position is not None
    ]
    stated += [found for fields in own_objects for found in _in_object(fields, choices, labels)]
    stated = _strictest(stated)
    said = sorted(stances(prose, folded, choices))
    firm = [stance for stance in said if stance.strength == "firm"]
    # "Verdict: undecided" outweighs what the prose leans to, and "Final answer: not A" an earlier "A".
    unread = [
        markup.fold(label.value)
        for label, position in labelled.items()
        if position is None and choices.options and not label.loose and label.value.count(" ") < 4
    ]
    is_stated = bool(stated) and not stated[0].loose
    if any(not is_stated or choices.may_be_in(value) for value in unread):
        return None
    if is_stated:
        said = firm
    elif firm:
        said = [stance for stance in said if stance.strength != "passing"]
    elif not stated and all(stance.strength == "passing" for stance in said):
        stated, said = [_Statement(_bare(reply, choices))], []
    statements = [*(_Statement(stance.position) for stance in said), *stated]
    return _vote(statements, choices, reply, stated_confidence(folded))


def _bare(reply: str, choices: Choices) -> str | None:
    """A reply that is one word. An open answer must be a number: a word could be an error message."""
    if not choices.options:
        return reply.rstrip(".") if _NUMBER.fullmatch(reply) else None
    word = reply.strip("`*_ .!\n")
    return _after_label(Labelled(word, False), choices) if len(word.split(maxsplit=1)) == 1 else None


def _after_label(label: Labelled, choices: Choices) -> str | None:
    value = label.value[:MAX_POSITION]
    if not choices.options:
        return None if label.loose else open_answer(label.value, choices)
    if option := choices.spelled(value.strip()):
        return option
    folded = markup.fold(value)
    if choice := opening_choice(folded, choices):
        # "Result: pass" is as likely to be about a test run.
        return None if label.loose and choice.mention.everyday and not choice.mention.own else choice.position
    said = stances(value, markup.without_quotes(folded), choices)
    positions = {stance.position for stance in said if stance.strength != "passing"}
    return positions.pop() if len(positions) == 1 else None


def _in_object(
    fields: objects.Fields, choices: Choices, labels: Labels, depth: int = 0
) -> Iterator[_Statement]:
    values = {key.strip().lower(): value for key, value in fields}
    confidence = as_share(values.get("confidence", values.get("confidence_score")))
    reasoning = objects.reasoning_in(fields)
    found: list[_Statement] = []
    for key, value in fields:
        loose = labels.is_loose(key)
        if isinstance(value, objects.Fields) and depth < 2 and (loose is not None or key in _WRAPPERS):
            found += _in_object(value, choices, labels, depth + 1)
        elif loose is not None and (choices.options or not loose) and (value is not None or not loose):
            found.append(_Statement(_in_field(value, loose, choices), loose, confidence, reasoning))
    # The key that agents are asked for settles it when "answer" beside it holds a sentence.
    asked_for = any(
        isinstance(values.get(key), str) and choices.spelled(values[key]) for key in ("position", "vote")
    )
    repeated = len(values) < len(fields)
    yield from (one for one in found if one.position is not None or repeated or not asked_for)


def _in_field(value: Any, loose: bool, choices: Choices) -> str | None:
    if value is None:
        return ABSTAINS
    if isinstance(value, bool):
        value = str(value)
    if not isinstance(value, str) or len(value) > MAX_POSITION:
        return None
    if value in choices.options:
        return value
    value = markup.reply_text(value)
    if choices.options:
        return _after_label(Labelled(value, loose), choices)
    return open_answer(value, choices, exact=True)


def _strictest(statements: list[_Statement]) -> list[_Statement]:
    strict = [statement for statement in statements if not statement.loose]
    return strict or [statement for statement in statements if statement.position is not None]


def _vote(
    statements: list[_Statement], choices: Choices, reply: str = "", confidence: float | None = None
) -> Vote | None:
    """The vote that all the statements agree on."""
    positions = {statement.position for statement in statements}
    if not choices.options:
        positions = {position and normalise(position) for position in positions}
    if None in positions or len(positions) != 1:
        return None
    last = statements[-1]
    reasoning = last.reasoning or reply
    if last.position == ABSTAINS:
        return Vote(None, None, reasoning)
    return Vote(last.position, confidence if last.confidence is None else last.confidence, reasoning)
