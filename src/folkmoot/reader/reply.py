"""Gather everything in a reply that could be its vote, and return the vote only if all of it agrees."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from folkmoot.errors import InputError
from folkmoot.models import MAX_POSITION, MAX_TEXT, Vote, normalise
from folkmoot.reader import failures, labels, markup, objects, open_answers
from folkmoot.reader.choices import ABSTAINS, Choices, choices_for
from folkmoot.reader.confidence import as_share, stated_confidence
from folkmoot.reader.labels import Labelled, attempts_answer, position_of
from folkmoot.reader.sentences import stances
from folkmoot.reader.vocabulary import Words, as_vocabulary

_WRAPPERS = ("output", "arguments", "data", "evaluation", "review")
_SCALE_KEYS = ("scale", "out_of", "max", "max_score", "max_rating")
_CODE = re.compile(r"[-+]?[\d.]++|\w")
_NUMBER = re.compile(r"[-+$]?\d[\d,]{0,40}(?:\.\d{1,40})?%?\.?")


class _Statement(NamedTuple):
    """A vote in a field or after a label. `position` is None when it could not be read."""

    position: str | None
    loose: bool = False
    confidence: float | None = None
    reasoning: str = ""


def read_vote(
    text: str, options: Sequence[str] | None = None, *, vocabulary: Words = None, item_text: str = ""
) -> Vote | None:
    """The vote that `text` states, or None when it states none, or several that differ.

    An abstention is a `Vote` whose position is None. Without `options`, the answer is open. Given
    `item_text`, a vote that rests only on lines copied from it is unreadable.
    """
    reply = markup.reply_text(text)
    if isinstance(options, str) or not all(isinstance(one, str) and one.strip() for one in options or ()):
        raise InputError('options must be a list of texts, such as ["approve", "deny"], or None.')
    if len(reply) > MAX_TEXT:
        return None
    choices = choices_for(tuple(sorted(options or ())), as_vocabulary(vocabulary))
    if option := choices.spelled(text):
        return Vote(option)
    if fields := objects.whole(reply):
        return _vote(_strictest(list(_in_object(fields, choices))), choices, reply)
    reply = markup.without_thoughts(reply)
    vote = _read(reply, choices)
    if vote and item_text and (own := markup.without_copied_lines(reply, item_text)) != reply:
        without = _read(own, choices)
        return vote if without and without.position == vote.position else None
    return vote


def _read(reply: str, choices: Choices) -> Vote | None:
    if not (parts := objects.split(markup.without_quoted_blocks(reply))):
        return None
    own_objects, prose = parts
    folded = markup.without_quotes(markup.fold(prose))
    labelled = {one: position_of(one, choices) for one in dict.fromkeys(labels.find(prose, folded, choices))}
    attempts = [one for one in labelled if labelled[one] is not None or attempts_answer(one, choices)]
    stated = [_Statement(labelled[one], one.loose) for one in attempts]
    stated = _strictest(stated + [one for fields in own_objects for one in _in_object(fields, choices)])
    said = sorted(stances(folded, choices))
    if not choices.options:
        said += open_answers.in_sentences(prose, folded, choices)
    positions = [one.position for one in stated] + [stance.position for stance in said]
    if ABSTAINS in positions:
        # "I cannot endorse it" explains an abstention, and does not contradict it.
        said = [stance for stance in said if stance.voice != "negated"]
    firm = [stance for stance in said if stance.strength == "firm"]
    refusing = ABSTAINS not in positions and not choices.refusals.isdisjoint(positions)
    if stated and not stated[0].loose:
        said = firm
    elif choices.options and any(not label.loose and label.is_short for label in labelled):
        return None  # "Verdict: undecided" outweighs what the prose leans to.
    elif refusing and failures.is_no_vote(folded, {stance.voice for stance in said}):
        return None
    elif any(_CODE.fullmatch(one.position or "") for one in stated):
        # Beside "Score: 4" or "Winner: A", the entries of a numbered or lettered list are not votes.
        said = [stance for stance in said if stance.voice != "impersonal"]
    elif firm:
        said = [stance for stance in said if stance.strength != "passing"]
    elif not stated and all(stance.strength == "passing" for stance in said):
        stated, said = [_Statement(_bare(reply, choices))], []
    statements = [*(_Statement(stance.position) for stance in said), *stated]
    vote = _vote(statements, choices, reply)
    if not vote or failures.RETRACTION.search(folded):
        return None
    scales = failures.SCALE.findall(folded) if choices.top_score and vote.position else ()
    if any(failures.is_another_scale(scale, choices.top_score) for scale in scales):
        return None
    confidence = stated_confidence(folded) if vote.position and vote.confidence is None else vote.confidence
    return Vote(vote.position, confidence, vote.reasoning or reply)


def _bare(reply: str, choices: Choices) -> str | None:
    """A reply that is one word. An open answer must be a number: a word could be an error message."""
    if not choices.options:
        return reply.rstrip(".") if _NUMBER.fullmatch(reply) else None
    return position_of(Labelled(reply, False), choices) if len(reply.split(maxsplit=1)) == 1 else None


def _in_object(fields: objects.Fields, choices: Choices, depth: int = 0) -> Iterator[_Statement]:
    values = {key.strip().lower(): value for key, value in fields}
    confidence = as_share(values.get("confidence", values.get("confidence_score")))
    reasoning = objects.reasoning_in(fields)
    found: list[_Statement] = []
    for key, value in fields:
        loose = labels.is_loose(key, choices)
        if isinstance(value, objects.Fields) and depth < 2 and (loose is not None or key in _WRAPPERS):
            found += _in_object(value, choices, depth + 1)
        elif loose is not None and (choices.options or not loose) and (value is not None or not loose):
            position = _in_field(value, loose, choices)
            if position is not None or not loose or attempts_answer(Labelled(str(value), loose), choices):
                found.append(_Statement(position, loose, confidence, reasoning))
    # Agents are asked for "position". When that is an option, a sentence under "answer" does not matter.
    asked_for = any(
        isinstance(values.get(key), str) and choices.spelled(values[key]) for key in ("position", "vote")
    )
    repeated = len(values) < len(fields)
    yield from (one for one in found if one.position is not None or repeated or not asked_for)
    # A judge may describe the item's error under this key, so a strict label yields only to a known failure.
    error = values.get("error") or values.get("status") == "error"
    failed = error and (all(one.loose for one in found) or failures.is_error(markup.fold(str(error))))
    scale = " ".join(str(values[key]) for key in _SCALE_KEYS if key in values)
    if failed or (scale and failures.is_another_scale(scale, choices.top_score)):
        yield from (one._replace(position=None) for one in found)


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
        line, _, below = value.partition("\n")
        return position_of(Labelled(line, loose, below), choices)
    return open_answers.open_answer(value, choices, exact=True)


def _strictest(statements: list[_Statement]) -> list[_Statement]:
    """Those under strict labels, or the loose ones if there are no others."""
    return [statement for statement in statements if not statement.loose] or statements


def _vote(statements: list[_Statement], choices: Choices, reply: str) -> Vote | None:
    """The vote that all the statements agree on, unless it is a refusal that only reports an error."""
    positions = {statement.position for statement in statements}
    if not choices.options:
        positions = {position and normalise(position) for position in positions}
    if None in positions or len(positions) != 1:
        return None
    last = statements[-1]
    refusal = last.position if last.position in choices.refusals else None
    if refusal and failures.gives_error_as_reason(markup.fold(reply), markup.fold(refusal)):
        return None
    if last.position == ABSTAINS:
        return Vote(None, None, last.reasoning)
    return Vote(last.position, last.confidence, last.reasoning)
