"""Read the answer to a question that has no options."""

from __future__ import annotations

import re
from collections.abc import Iterator

from folkmoot.models import MAX_POSITION
from folkmoot.reader.choices import ABSTAINS, Choices
from folkmoot.reader.markup import fold
from folkmoot.reader.phrases import CONDITION, ends, rest_of_sentence
from folkmoot.reader.sentences import Stance, is_asserted

_THE_ANSWER = re.compile(r"\b(?:my|the) (?:(?:final|correct|right) )?answer is:? ")
_LOOKS_LIKE_ANSWER = re.compile(r"[*\"$]*+(?:-?\d|[A-Z]).{0,200}")
_EXPLANATION = re.compile(
    r"(?<=\w{3})[*\"]{0,2}\. |(?<=\d)[*\"]{0,2}\. |[.,;]? \(?(?:[Cc]onfidence|[Rr]eason(?:ing)?)\b|"
    r",? (?:because|since) | [\u2013\u2014] "
)
_NO_ANSWER = re.compile(
    r"(?:i (?:do|can|am|have|would|need|will)|i'[md]|let(?:'s| me| us) |to (?:find|solve|answer) |first,|we |"
    r"sorry|unknown\Z|unclear|unsure|not sure|n/a\Z|it depends|cannot |unable |(?:the|my) (?:\w++ )?answer |"
    r"[<\[]\w[\w ]*+[>\]]\Z|\W*+\Z)"
)
_LONGEST_ANSWER = 12
"""In words. What runs longer after a label is the working, not the answer."""


def open_answer(value: str, choices: Choices, *, exact: bool = False) -> str | None:
    """The answer that a label gives when there are no options. An `exact` one, from JSON, is not trimmed."""
    answer = value.strip()
    if not exact:
        answer = _EXPLANATION.split(answer, maxsplit=1)[0].rstrip(".,").strip('*`"\u201c\u201d ').rstrip(".")
        answer = answer[1:-1] if answer.startswith("$") and answer.endswith("$") else answer
    folded = fold(answer)
    if (mention := choices.at(folded, 2 * folded.startswith("i "))) and ends(folded, mention.end):
        return ABSTAINS
    if not answer or answer.isspace() or len(answer) > MAX_POSITION or "\x00" in answer:
        return None
    working = answer.count(" ") >= _LONGEST_ANSWER or "\\boxed" in answer or answer.endswith(("?", ":"))
    return answer if exact or not (working or _NO_ANSWER.match(folded)) else None


def in_sentences(text: str, folded: str, choices: Choices) -> Iterator[Stance]:
    """A figure or a name after "the answer is". Lower case there is more often "not clear" or "simple"."""
    for lead in _THE_ANSWER.finditer(folded):
        stated = _LOOKS_LIKE_ANSWER.match(text, lead.end())
        answer = open_answer(stated[0], choices) if stated else None
        settled = answer and " or " not in answer and not CONDITION.search(answer)
        asked = rest_of_sentence(folded, lead.end()).endswith("?")
        if answer and settled and not asked and is_asserted(folded, lead.start()):
            yield Stance(answer, "plain")
