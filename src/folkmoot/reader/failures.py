"""Recognise what only looks like a vote: an error, a request for facts, a joke, a score on another scale."""

from __future__ import annotations

import re

from folkmoot.reader import english

_OPENING = 300
"""An error says what it is within this many characters. Later, the same words are about the item."""

_OPENS_AS_ERROR = re.compile(
    r"\W*+(?:\w{0,40}(?:error|exception)\b|fatal|traceback|(?:http\S*+ )?[45]\d\d\b\W++[a-z])"
)
_ERROR = re.compile(
    r"\b(?:(?:missing |no )?(?:api[ _-]?key|credentials)(?: (?:is |are )?missing)?|"
    r"(?:access|auth|bearer|invalid|expired)[ _]token|token (?:has )?expired|"
    r"authenticat\w++|(?:unauthori[sz]ed|forbidden)(?! \w)|(?:access|permission) denied|not authori[sz]ed|"
    r"insufficient[ _](?:permission|privilege|credit|scope)s?|rate[ _-]?limit\w*+|too many requests|quota|"
    r"timed out|time-?out|(?:service|server|model) (?:is )?(?:\w+ly )?(?:unavailable|overloaded|not found)|"
    r"(?:server|internal|network|connection|upstream|unexpected) error|an error (?:has )?occurred|"
    r"bad (?:gateway|request)|connection (?:refused|reset|closed)|(?:status|error|http)(?: code)?:? [45]\d\d|"
    r"context (?:length|window)|content[ _](?:filter|management)\w*+|safety (?:system|filter)s?|firewall|"
    r"try again (?:later|in)|could not (?:connect|reach)|your (?:account|plan|key|organi[sz]ation|ip)|"
    r"(?:payload|request|prompt|input) (?:is )?too (?:large|long)|(?:invalid|malformed) (?:request|json))\b"
)
_AROUND_ERROR = re.compile(
    r"(?:[ *_'`]|(?:[45]\d\d|an?|the|you|your|this|is|are|was|has|have|been|not|for|of|by|due to|because|"
    r"please|request|model|internal|current|daily|monthly|invalid|valid|incorrect|bad|expired|"
    r"revoked|provided|exceeded|exhausted|reached|failed|failure|required|blocked|suspended|disabled|error)"
    r"(?![a-z]))*+"
)
ASKS_FOR_FACTS = re.compile(
    r"\b(?:(?:need\w*+|requires?|without|until|pending|insufficient|not enough|little|(?:don't|not) have|"
    r"lacks?) (?:\w++ ){0,3}?(?:info|information|details|context|facts|(?:more|further) \w++)|"
    r"(?:information|details|context) (?:is |are )?(?:needed|required|missing)|"
    r"(?:please|(?:can|could) you) (?:provide|send|share|clarify|confirm|attach|tell|give|upload|specify)|"
    r"(?:i|we)(?: would|'d)? need (?:to (?:see|know)|the|an?|your)|"
    r"(?:until|unless) (?:(?:i|we) (?:see|know|have|get)|you (?:send|tell|provide|share))|before seeing)\b"
)
_WILL_NOT_HELP = re.compile(r"\b(?:i|i'm|i am) (?:cannot|can't|unable to|won't) (?:help|assist|comply)\b")
RETRACTION = re.compile(
    r"[\n.,;!(\[/\u2026\u2013\u2014-][ *_]*+(?:(?:(?:i'm|i am|i was|just|only|lol|haha) ){1,3}"
    r"(?:kidding|joking)\b(?! \w)|(?:kidding|j/?k|scratch that|never ?mind|i take (?:that|it) back|"
    r"(?<= /)s|(?<=\()sarcasm\))\W*+\Z)"
)
_ANY_LABEL = "|".join(sorted(english.LABELS | english.LOOSE_LABELS))
SCALE = re.compile(
    rf"""(?:{_ANY_LABEL})[*\ ]*+[(\[][^()\[\n]{{1,60}}[)\]](?=\**+:)  # "Score (out of 10): 4"
    |(?<=\d\ )\((?:out\ of|of|/|max|scale|%|\d++\W{{1,3}}(?:\d++\)|point|max|best)|\d\ [t=])[^()\n]{{0,40}}
    |scale(?:\ of|\ from)?\W{{1,4}}\d\W{{0,3}}(?:to\ )?\d++|\b\d++-point\ scale""",
    re.VERBOSE,
)
_TOPS_IN_WORDS = {"five": 5, "seven": 7, "ten": 10, "hundred": 100, "percent": 100, "%": 100}


def is_error(folded: str) -> bool:
    return bool(_OPENS_AS_ERROR.match(folded) or _ERROR.search(folded[:_OPENING]))


def is_no_vote(folded: str, voices: set[str]) -> bool:
    """Whether sentences that read as a refusal are an error message, decline to help, or ask for facts."""
    if _WILL_NOT_HELP.search(folded[:_OPENING]):
        return True
    if "own" in voices:
        return False
    if "negated" in voices and (folded.endswith("?") or ASKS_FOR_FACTS.search(folded)):
        return True
    return bool(ASKS_FOR_FACTS.search(folded[:_OPENING])) or is_error(folded)


def gives_error_as_reason(folded: str, option: str) -> bool:
    """Whether a clause is an error message in whole: "invalid API key", but not "it leaks the API key"."""
    clauses = re.split(r'[.,:;!|()\[\]<>"\n\u2013\u2014]| - ', folded[:_OPENING])
    # In a long reply, a lone "timeout" is an entry in a list of topics.
    reasons = {one.strip(" *") for one in clauses if len(folded) <= _OPENING or " " in one.strip()} - {option}
    return any(_ERROR.search(one) and _AROUND_ERROR.fullmatch(_ERROR.sub("", one)) for one in reasons)


def is_another_scale(note: str, top_score: float | None) -> bool:
    """Whether a note such as "out of 10" or "1-10" goes up to a number other than the highest option."""
    tops = [float(figure) for figure in re.findall(r"\d++(?:\.\d++)?", note)]
    tops += [top for word, top in _TOPS_IN_WORDS.items() if word in re.findall("[a-z]++|%", note)]
    return bool(tops and top_score) and max(tops) != top_score
