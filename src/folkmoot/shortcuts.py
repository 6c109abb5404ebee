"""The keyboard shortcut for each answer, which the terminal and the inbox share."""

from __future__ import annotations

import re
from collections import Counter

from folkmoot.models import Case

_COMMANDS = "nqrstu?/"
_STARTS_WITH_NUMBER = re.compile(r"[-+\u2212.]?\d")
_STARTS_WITH_ONE_DIGIT = re.compile(r"[0-9](?![.,]?\d)")


def offered_answers(case: Case) -> tuple[str, ...]:
    """The options, or for an open answer the agents' positions."""
    item = case.item
    positions = {item.key(ballot.position): ballot.position for ballot in case.ballots if ballot.position}
    return item.options or tuple(positions.values())


def answer_keys(case: Case) -> dict[str, str]:
    """Map a key to each answer that can have one. The other answers must be typed."""
    answers = offered_answers(case)
    own = {answer.lower(): answer for answer in answers}
    # An answer such as "B" or "2" is its own key: pressing 1 to say "2" would invite slips.
    if len(own) == len(answers) and all(len(k) == 1 and k.isascii() and k not in _COMMANDS for k in own):
        return own
    if not any(map(_STARTS_WITH_NUMBER.match, answers)):
        return dict(zip("123456789", answers, strict=False))
    # Among numbers, a digit means only itself. On a scale up to 10, "1" has no key, because "10" starts so.
    starts = Counter(answer[0] for answer in answers)
    return {a[0]: a for a in answers if _STARTS_WITH_ONE_DIGIT.match(a) and starts[a[0]] == 1}


def typing_keys(case: Case) -> str:
    """The keys that begin typing a number, so that its later digits are not taken for shortcuts."""
    keys = answer_keys(case)
    if not any(map(_STARTS_WITH_NUMBER.match, offered_answers(case))):
        return ""
    return "".join(key for key in "0123456789-+." if key not in keys)
