"""Votes that a reply announces: "Verdict: keep", a heading with the vote below it, a tag, a box, a key."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from folkmoot.models import MAX_POSITION
from folkmoot.reader import english, markup
from folkmoot.reader.choices import Choices
from folkmoot.reader.failures import ASKS_FOR_FACTS, RETRACTION
from folkmoot.reader.open_answers import open_answer
from folkmoot.reader.phrases import ends, has_unknown_remark, pauses, rest_of_sentence, whole_option
from folkmoot.reader.sentences import in_clauses, stances

_QUALIFIERS = (
    r"(?:(?:my|our|the|final|new|updated|revised|overall|review|correct|best|recommended|selected|short|"
    r"total)[ _-]?){0,3}"
)
# A label opens a line, or follows punctuation or a word such as "so", or begins with "my" or "final".
_BEFORE = r"""[\n.,!;|\x00\u2014\u3002 (*_](?:(?<=\n)(?P<line>(?:[^\w\n]|[\d_])*+)|(?<![\n (*_])[ *_]*+
    |(?:so|thus|therefore|hence)[ *_]*+|(?=my\ |our\ |final\ ))"""
_AFTER = r"""[*_"']{0,3}(?:\ \([^()\n]{1,60}\))?[*_ ]*+
    (?:(?P<mark>(?:is)?:|=|->|[\u2192|]|[-\u2013\u2014](?=\ ))[*_ \t]*+(?:\n\s*+)?|\n(?:[-=]{3,}\n)?\s*+)"""
_TAG = re.compile(r"<([\w -]{1,40})>\s*+([^<]{1,2000}+)</")
_BOX = re.compile(r"\\boxed\{(?:\\\w++\{([^{}]{1,200})\}|((?:[^{}]|\{[^{}]{0,50}\}){1,200}))\}")
_BRACKETS = re.compile(r"\[\[([^\[\]\n]{1,200})\]\](?!\()")
_RESULT = re.compile(r"\[result\]:? *+([^\n]{1,200})")
_OR = re.compile(r"[$* ]*+(?:or|&)\s")
_NEGATES = re.compile(r"(?:\bnot |\\neq? |[\u2260\xac] ?|[-\u2212])[$*]*+\Z")
_NEXT_SECTION = re.compile(r"^(?:#|[\w *]{4,40}:[* ]*+$)", re.MULTILINE)
_FORMATTING = re.compile(r"\\(?:text|math|boxed)[a-z]*+|\\[()\[\] ]|<(?:b|strong|em|code)>(?=[^<]*+</)")
_LIST_MARKS = re.compile(r"\A(?:[\W_]|x(?=[)\]])|(?:or|and|also|actually|no|wait)\b(?=.*\w))*+")


class Labelled(NamedTuple):
    """What follows a label on its line, as it was written. A `loose` label may be about something else.

    `below` holds the lines that come next, which show whether the value is only the first entry of a list.
    """

    value: str
    loose: bool
    below: str = ""

    @property
    def is_short(self) -> bool:
        """A value of up to four words is meant as the answer. A longer one may be a remark."""
        return self.value.count(" ") < 4


def is_loose(key: str, choices: Choices) -> bool | None:
    """Whether a JSON key or a tag is a loose label or a strict one. None when it is no label."""
    key = markup.fold(key).strip()
    for name in (key, key.replace("_", " "), re.sub(_QUALIFIERS, "", key, count=1)):
        if name in choices.labels or name in english.LOOSE_LABELS:
            return name not in choices.labels
    return None


@lru_cache(maxsize=64)
def _label_pattern(strict: frozenset[str]) -> re.Pattern[str]:
    names = "|".join(map(re.escape, sorted(strict | english.LOOSE_LABELS)))
    return re.compile(f"{_BEFORE}{_QUALIFIERS}(?P<name>{names})(?=(?P<after>{_AFTER}))", re.VERBOSE)


def find(text: str, folded: str, choices: Choices) -> Iterator[Labelled]:
    """Every labelled value. `folded` is `text` in lower case and with its quotations blanked."""
    text, folded = f"\n{text}", f"\n{folded}"
    for label in _label_pattern(choices.labels).finditer(folded):
        opens_line = label["line"] is not None
        if opens_line or (label["mark"] and not markup.introduces_quote(folded, label.start("name"))):
            start = label.end("after")
            value, _, below = text[start : start + MAX_POSITION + 1].partition("\n")
            # A list that starts under its label may run on for many lines. One beside it has no gaps.
            below = _NEXT_SECTION.split(below)[0] if "\n" in label["after"] else below.partition("\n")[0]
            yield Labelled(value, label["name"] not in choices.labels, below)
    for tag in _TAG.finditer(folded):
        loose = is_loose(tag[1], choices)
        if loose is not None and not markup.introduces_quote(folded, tag.start()):
            value, _, below = text[tag.start(2) : tag.end(2)].partition("\n")
            yield Labelled(value, loose, below)
    for pattern in (_BOX, _BRACKETS, _RESULT):
        for box in pattern.finditer(folded):
            if pattern is _RESULT or not markup.introduces_quote(folded, box.start()):
                doubt = _NEGATES.search(folded, max(box.start() - 10, 0), box.start())
                doubt = doubt or _OR.match(folded, box.end())
                value = text[slice(*box.span(box.lastindex or 0))]
                # "[[A>>B]]" is a verdict, but longer text in double brackets is often a wiki link.
                yield Labelled(f"{value}?" if doubt else value, pattern is _BRACKETS and len(value) > 4)


def position_of(label: Labelled, choices: Choices) -> str | None:
    """The value must be one option in whole, or an English sentence that votes. Otherwise this is None."""
    if not choices.options:
        return None if label.loose else open_answer(label.value, choices)
    value = label.value[:MAX_POSITION].strip()
    if RETRACTION.search(markup.fold(value)):
        return None
    position = choices.spelled(value) or _decorated(value, label.loose, choices)
    position = _sentence(value, choices) if position is None else position
    return None if position is None or _lists_another(label.below, position, choices) else position


def attempts_answer(label: Labelled, choices: Choices) -> bool:
    """Whether a value that could not be read was meant as the answer, as in "Final answer: not A"."""
    folded = markup.fold(label.value[:200])
    if not choices.options or not (first := next(choices.mentions(folded), None)):
        return False
    opens = first.own and english.FILLERS.issuperset(re.findall(r"[^\W_]++", folded[: first.start]))
    return (opens and label.is_short) if label.loose else (opens or label.is_short)


def _decorated(value: str, loose: bool, choices: Choices) -> str | None:
    plain = _FORMATTING.sub(" ", markup.without_struck(markup.fold(value)))
    plain = re.sub(r"\A<([\w ]++)>\Z", r"\1", plain)
    if loose:
        plain = re.sub(r"(?<=\d) ?/ ?(?=\d)", " out of ", plain)  # After "Score:", 2/3 is not two options.
    if not (answer := whole_option(plain, choices)) or has_unknown_remark(plain, answer, choices):
        return None
    is_stray = loose and answer.everyday and not answer.own  # "Result: pass", of a test run
    is_waiting = answer.negated and ASKS_FOR_FACTS.search(plain)
    return None if is_stray or is_waiting else answer.position


def _sentence(value: str, choices: Choices) -> str | None:
    """As in "Verdict: I recommend approving the refund"."""
    folded = markup.without_quotes(markup.fold(value))
    first = next(in_clauses(rest_of_sentence(folded, 0), choices, at_edge=True, previous=""), None)
    if not first or (first.voice == "negated" and ASKS_FOR_FACTS.search(folded)):
        return None
    agree = all(stance.position == first.position for stance in stances(folded, choices))
    return first.position if agree else None


def _lists_another(below: str, position: str, choices: Choices) -> bool:
    """Whether a line under the answer opens with another option, so that the answer is one of a list."""
    for line in markup.without_struck(markup.fold(below)).splitlines():
        for text in (line, _LIST_MARKS.sub("", line)):
            other = choices.at(text, 0)
            if other and other.position != position and (pauses if other.own else ends)(text, other.end):
                return True
    return False
