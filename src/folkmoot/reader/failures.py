"""Recognise replies that sound like a refusal and are no vote: errors, and requests for more facts."""

from __future__ import annotations

import re

from folkmoot.reader.clauses import Stance

OPENING = 300
"""An error says what it is within this many characters. Later, the same words are about the item."""

ERROR = re.compile(
    r"\A\W*+(?:\w{0,40}(?:error|exception)\b|fatal|traceback|(?:http\S*+ )?[45]\d\d\b\W++[a-z])|\b(?:"
    r"api[ _-]?key|(?:access|auth|bearer|invalid|expired)[ _]token|token (?:has )?expired|credentials|"
    r"authenticat\w++|(?:unauthori[sz]ed|forbidden)(?! \w)|(?:access|permission) denied|not authori[sz]ed|"
    r"insufficient[ _](?:permission|privilege|credit|scope)s?|rate[ _-]?limit\w*+|too many requests|quota|"
    r"timed out|time-?out|(?:service|server|model) (?:is )?(?:\w+ly )?(?:unavailable|overloaded|not found)|"
    r"(?:server|internal|network|connection|upstream|unexpected) error|an error (?:has )?occurred|"
    r"bad (?:gateway|request)|connection (?:refused|reset|closed)|(?:status|error|http)(?: code)?:? [45]\d\d|"
    r"context (?:length|window)|content[ _](?:filter|management)\w*+|safety (?:system|filter)s?|firewall|"
    r"try again (?:later|in)|could not (?:connect|reach)|your (?:account|plan|key|organi[sz]ation|ip)|"
    r"(?:payload|request|prompt|input) (?:is )?too (?:large|long)|(?:invalid|malformed) (?:request|json))\b"
)
ASKS_FOR_FACTS = re.compile(
    r"\b(?:(?:need\w*+|requires?|without|until|pending|insufficient|not enough|(?:don't|not) have|lacks?) "
    r"(?:\w++ ){0,3}?(?:info|information|details|context|facts|(?:more|further) \w++)|"
    r"(?:information|details|context) (?:is |are )?(?:needed|required|missing)|"
    r"(?:please|(?:can|could) you) (?:provide|send|share|clarify|confirm|attach|tell|give|upload|specify)|"
    r"(?:i|we)(?: would|'d)? need (?:to (?:see|know)|the|an?|your)|until (?:i|we) (?:see|know|have|get))\b"
)
_WILL_NOT_HELP = re.compile(r"\b(?:i|i'm|i am) (?:cannot|can't|unable to|won't) (?:help|assist|comply)\b")


def is_no_vote(folded: str, said: list[Stance]) -> bool:
    """Whether what reads as a refusal is an error message, declines to help, or asks for more facts."""
    opening, voices = folded[:OPENING], {stance.voice for stance in said}
    if _WILL_NOT_HELP.search(opening):
        return True
    if "own" in voices:
        return False
    if "negated" in voices and (folded.endswith("?") or ASKS_FOR_FACTS.search(folded)):
        return True
    return bool(ASKS_FOR_FACTS.search(opening) or ERROR.search(opening))
