"""Read a phrase that stands by itself: the value of a label, a JSON field or a sentence such as "Denied"."""

from __future__ import annotations

import re
from typing import NamedTuple

from folkmoot.models import MAX_POSITION
from folkmoot.reader import english
from folkmoot.reader.choices import ABSTAINS, TOKEN, Choices, Mention
from folkmoot.reader.markup import fold

CONDITION = re.compile(
    r"(?<!even )\b(?:if|unless|provided|providing|assuming|until|pending|subject to|as long as|so long as|"
    r"only (?:when|after|with)|on (?:the )?condition|conditional\w*+|contingent|depend\w++)\b"
    r"|(?<!at )\bonce\b(?! again| more)|\b(?:in part|partly|partially|except)\b"
)
REASON = re.compile(r"\b(?:because|since)\b")
_DECORATION = r"""[ \t*_`"'\u201c\u201d)\]}$>]*+"""
_ENDS = re.compile(rf"{_DECORATION}(?:\Z|[\n;!<|\u3002]|\.(?!\w)|[\u2600-\u27bf\U0001f300-\U0001faff])")
_PAUSES = re.compile(rf"{_DECORATION}(?:[,:(\u2013\u2014\u3001]|(?<= )-|--)|[*_]*+[)\]] ")
_GIVES_REASON = re.compile(
    rf"{_DECORATION}(?<= )(?:because|since|due to|given|based on|as(?! (?:a|an|to|though|if)\b)|"
    r"with (?:[\w.%]++ )?confidence|(?:confidence|reason|reasoning)(?=:| \d)|per)\b"
)
_GOES_ON = re.compile(
    rf"{_DECORATION}(?<= )(?:with|without|for|on|in|at|by|but|and|here|now|today|so|despite|outright|"
    r"overall|anyway|regardless|though|although|until|unless|even|from voting|wholeheartedly|completely)\b"
)
_ALTERNATIVE = re.compile(rf"{_DECORATION}(?:,? ?(?:or|nor|and|vs\.?)\b|[,/|&]|-(?=\w))")
_UNDONE = re.compile(rf"{_DECORATION}[:=\u2013\u2014-][ *]*+(?:no|false|none|n/a|0)\b(?! \w)")
_SENTENCE_END = re.compile(r"[.!?](?!\w)|[\n;]")
_OBJECT = re.compile(rf"{_DECORATION} ?(?:(?:with|to|of|on) )?(it|this|that|these|the|your|their)\b")
_AFTERTHOUGHT = re.compile(r"(?:,|\bbut|\bso) (?=[^,]*+\Z)")
_WORD = re.compile(r" ([\w$#-]++(?:'s)?)")
_FILLERS = english.ADVERBS | {"option", "choice", "a", "an", "to", "do", "don", "recommend", "lean", *"#$<>="}


def rest_of_sentence(text: str, start: int) -> str:
    """With its final mark. Long sentences are cut, so that each costs a bounded time."""
    end = _SENTENCE_END.search(text, start, start + 300)
    return text[start : end.end() if end else start + 300]


def ends(text: str, at: int) -> bool:
    return _ENDS.match(text, at) is not None


def pauses(text: str, at: int) -> bool:
    """Whether a phrase that reaches `at` is whole: punctuation or a reason follows it."""
    return bool(ends(text, at) or _PAUSES.match(text, at) or _GIVES_REASON.match(text, at))


def closes(text: str, at: int) -> bool:
    """Whether a phrase is whole, or what follows only adds to it."""
    return pauses(text, at) or _GOES_ON.match(text, at) is not None


def is_open(text: str, mention: Mention, choices: Choices) -> bool:
    """Whether what follows leaves the choice open: "keep or refuse", "A, B", "Approved: no"."""
    if joined := _ALTERNATIVE.match(text, mention.end):
        other = choices.at(text, joined.end())
        if other and other.position != mention.position and closes(text, other.end):
            return True
        if joined[0].endswith(("or", "/")):
            return True
    rest = rest_of_sentence(text, mention.end)
    for clause in _AFTERTHOUGHT.finditer(rest):
        other = choices.at(rest, clause.end())
        if other and other.position != mention.position and ends(rest, other.end):
            return True
    if choices.opens_another(mention):
        cut = rest.startswith(("_", "-")) or not pauses(text, mention.end)
        if cut or choices.continues(mention, set(TOKEN.findall(rest))):
            return True
    if choices.has_grades(mention) and text.endswith(("ly ", "strong ", "weak "), 0, mention.start):
        return True
    return _UNDONE.match(text, mention.end) is not None and mention.phrase not in english.NO


def past_object(text: str, mention: Mention, choices: Choices) -> int | None:
    """Where a verb's object ends, if it is the item: "it", "this", "the revised proposal"."""
    if not (opening := _OBJECT.match(text, mention.end)):
        # Verdicts drop their articles: "Deny refund".
        noun = _WORD.match(text, mention.end)
        named = noun and noun[1] in choices.subjects and not mention.everyday
        return noun.end() if noun and named and _closes_noun(text, noun.end()) else None
    at = opening.end()
    if opening[1] in ("it", "this", "that") and closes(text, at):
        return at
    if opening[1] in ("it", "that"):
        return None
    # "I deny the chargeback" needs no list of nouns. "I reject the theory" and "I approve of the tone" do.
    any_noun = mention.decisive and (mention.own or opening[1] == "this") and " of " not in opening[0]
    for _ in range(4):
        if not (word := _WORD.match(text, at)) or word[1] in english.AUXILIARIES:
            break
        at = word.end()
        if word[1] in english.IDEAS:
            return at if (opening[1], word[1]) == ("this", "idea") and pauses(text, at) else None
        if text.startswith(" that ", at):
            # A proposition is the item, but "the claim that it was late" is something said in it.
            return at if word[1].startswith(("propos", "statement", "motion")) else None
        if _closes_noun(text, at):
            return at if any_noun or word[1] in choices.subjects else None
    return None


def _closes_noun(text: str, at: int) -> bool:
    return closes(text, at) or text.startswith((" of ", " to ", ' "', " \x00"), at)


class Choice(NamedTuple):
    """A position, the phrase that gave it, and where that phrase and its object end."""

    position: str
    mention: Mention
    end: int


def opening_choice(folded: str, choices: Choices) -> Choice | None:
    """The choice that a text opens with, unless what follows takes it back or puts a condition on it."""
    at, negated = 0, False
    while at < 60 and (token := TOKEN.search(folded, at)):
        mention = choices.at(folded, at)
        if mention and (end := _end_of(folded, mention, choices)) is not None:
            position = choices.negated(mention.position) if negated else mention.position
            if position is None or is_open(folded, mention, choices):
                return None
            qualified = _is_qualified(folded, end, choices.refuses(position))
            return None if qualified else Choice(position, mention, end)
        if token[0] in english.NEGATIONS and not negated:
            negated = True
        elif token[0] not in _FILLERS:
            return None
        at = token.end()
    return None


def _is_qualified(text: str, end: int, refusing: bool) -> bool:
    rest = rest_of_sentence(text, end)
    condition = CONDITION.search(REASON.split(rest, maxsplit=1)[0])
    # After a refusal, a condition says what would lift it: "Denied; resubmit if you find the receipt".
    lifts = condition and refusing and (condition.start() > 4 or condition[0] in ("until", "unless"))
    return rest.endswith("?") or bool(condition and not lifts)


def _end_of(text: str, mention: Mention, choices: Choices) -> int | None:
    if pauses(text, mention.end) or (not mention.everyday and closes(text, mention.end)):
        return mention.end
    return past_object(text, mention, choices) if len(mention.phrase) > 2 else None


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
