"""Read a stated answer: the value of a label or JSON field, or a sentence such as "Denied".

The answer must be one option in whole. Only known decoration may stand around it,
though an explanation may follow it.
"""

from __future__ import annotations

import re
from typing import NamedTuple

from folkmoot.models import MAX_POSITION
from folkmoot.reader import english
from folkmoot.reader.choices import ABSTAINS, CROSSES, TOKEN, Choices, Mention
from folkmoot.reader.markup import fold
from folkmoot.reader.phrases import (
    CONDITION,
    DECORATION,
    REASON,
    ends,
    is_open,
    past_object,
    pauses,
    rest_of_sentence,
)

_REMARKS = r"with (?:(?:a few|some|one|two|minor|small) )*+(?:comment|nit|note|suggestion)s?"
_KNOWN_ENDING = re.compile(
    rf"{DECORATION}(?<= )(?:{_REMARKS}|wins|"
    r"is (?:\w+ly |much )?(?:the )?(?:better|best|correct)(?: answer)?)\b"
)
_UNTIL = re.compile(r"[ *]++(?:until|unless)\b")
_ASIDE = re.compile(rf"{DECORATION}[(\[]++([^)\]]*+)")
_KNOWN_ASIDE = re.compile(
    rf"{_REMARKS}|(?:because|since|reason)\b.*|(?:[\w.%]++ ){{0,2}}confiden.*|[\d.]++%?|poster|oral|spotlight"
)
_ENGLISH = re.compile(r"\b(?:the|this|that|it|they|there|and|but|with|because|since|are|has|confidence|i)\b")


class Choice(NamedTuple):
    """A position, the phrase that gave it, and where that phrase and its object end."""

    position: str
    mention: Mention
    end: int


def whole_option(folded: str, choices: Choices) -> Choice | None:
    """The option that a text consists of, up to its first pause. None if the rest puts it in doubt."""
    negated = crossed = False
    for token in TOKEN.finditer(folded):
        mention = choices.at(folded, token.start())
        if mention and (end := _end_of(folded, mention, choices)) is not None:
            position = choices.negated(mention.position) if negated else mention.position
            if position is None or (crossed and not choices.is_negative(position)):
                return None
            in_doubt = is_open(folded, mention, position, choices) or _is_qualified(
                folded, end, position, choices
            )
            return None if in_doubt else Choice(position, mention, end)
        if token[0] in CROSSES:
            crossed = True
        elif token[0] in english.NEGATIONS and not negated:
            negated = True
        elif token[0] not in english.FILLERS or (mention and mention.own) or token.end() > 60:
            return None
    return None


def _end_of(text: str, mention: Mention, choices: Choices) -> int | None:
    """Where the answer ends, with its object ("approve the refund"). None if unknown words follow."""
    end = (len(mention.phrase) > 2 and past_object(text, mention, choices)) or mention.end
    if ending := _KNOWN_ENDING.match(text, end):
        end = ending.end()
    return end if pauses(text, end) or _UNTIL.match(text, end) else None


def _is_qualified(text: str, end: int, position: str, choices: Choices) -> bool:
    """Whether the rest of the sentence is a question, or makes the answer depend on something."""
    rest = rest_of_sentence(text, end)
    if not (condition := CONDITION.search(REASON.split(rest, maxsplit=1)[0])):
        return rest.endswith("?")
    # After a refusal, a condition may say what would lift it: "Denied; resubmit if you find the receipt".
    has_own_verb = set(re.findall(r"\w++", rest[: condition.start()])) - {"but", "and", "only", "just"}
    return not (choices.refuses(position) and (has_own_verb or condition[0] in ("until", "unless")))


def has_unknown_remark(folded: str, choice: Choice, choices: Choices) -> bool:
    """Whether an answer is followed by a remark that could change it, and that the reader cannot judge.

    That is an aside in brackets, or a clause after a comma that is not in English. After a letter or a
    number, an aside is taken to be that option's text: "B (Paris)".
    """
    if aside := _ASIDE.match(folded, choice.end):
        scale = re.match(r"out of|/", aside[1])
        same = whole_option(f"{choice.mention.phrase} {aside[1]}" if scale else aside[1], choices)
        is_code = choice.mention.everyday and choice.mention.phrase not in english.EVERYDAY and not scale
        return not (
            is_code or _KNOWN_ASIDE.fullmatch(aside[1]) or (same and same.position == choice.position)
        )
    clause = re.match(rf"{DECORATION}[,\u3001](.*\w)", rest_of_sentence(folded, choice.end))
    return bool(clause and not _ENGLISH.search(clause[1]) and not choice.mention.is_english)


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
