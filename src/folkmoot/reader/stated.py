"""The position that the value of a label, tag, box or JSON field states."""

from __future__ import annotations

import re

from folkmoot.models import MAX_POSITION
from folkmoot.reader import english, markup
from folkmoot.reader.answers import has_unknown_remark, open_answer, whole_option
from folkmoot.reader.choices import Choices
from folkmoot.reader.clauses import in_clauses
from folkmoot.reader.failures import ASKS_FOR_FACTS
from folkmoot.reader.labels import Labelled
from folkmoot.reader.phrases import RETRACTION, ends, pauses, rest_of_sentence
from folkmoot.reader.prose import stances

_FORMATTING = re.compile(r"\\(?:text|math|boxed)[a-z]*+|\\[()\[\] ]|<(?:b|strong|em|code)>(?=[^<]*+</)")
_LIST_MARKS = re.compile(r"\A(?:[\W_]|x(?=[)\]])|(?:or|and|also|actually|no|wait)\b(?=.*\w))*+")


def position_of(label: Labelled, choices: Choices) -> str | None:
    """The value must be one option in whole, or an English sentence that votes. Otherwise this is None."""
    if not choices.options:
        return None if label.loose else open_answer(label.value, choices)
    value = label.value[:MAX_POSITION].strip()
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
    if not (choice := whole_option(plain, choices)) or has_unknown_remark(plain, choice, choices):
        return None
    is_stray = loose and choice.mention.everyday and not choice.mention.own  # "Result: pass", of a test run
    is_waiting = choice.position != choice.mention.position and ASKS_FOR_FACTS.search(plain)
    return None if is_stray or is_waiting else choice.position


def _sentence(value: str, choices: Choices) -> str | None:
    """As in "Verdict: I recommend approving the refund"."""
    folded = markup.without_quotes(markup.fold(value))
    first = next(in_clauses(rest_of_sentence(folded, 0), choices, at_edge=True, previous=""), None)
    if not first or RETRACTION.search(folded) or (first.voice == "negated" and ASKS_FOR_FACTS.search(folded)):
        return None
    agree = all(stance.position == first.position for stance in stances(value, folded, choices))
    return first.position if agree and not rest_of_sentence(folded, 0).endswith("?") else None


def _lists_another(below: str, position: str, choices: Choices) -> bool:
    """Whether a line under the answer opens with another option, so that the answer is one of a list."""
    for line in markup.without_struck(markup.fold(below)).splitlines():
        for text in (line, _LIST_MARKS.sub("", line)):
            other = choices.at(text, 0)
            if other and other.position != position and (pauses if other.own else ends)(text, other.end):
                return True
    return False
