"""The keyboard shortcut for each answer, which the terminal and the inbox share."""

from __future__ import annotations

from folkmoot.models import Case

_COMMANDS = "nqrstu?/"


def answer_keys(case: Case) -> dict[str, str]:
    """Map a key to each answer: to the options, or for an open answer to the agents' positions."""
    item = case.item
    positions = {item.key(ballot.position): ballot.position for ballot in case.ballots if ballot.position}
    answers = item.options or tuple(positions.values())
    own = {answer.lower(): answer for answer in answers}
    # An answer such as "B" or "2" is its own key: pressing 1 to say "2" would invite slips.
    if len(own) == len(answers) and all(len(k) == 1 and k.isascii() and k not in _COMMANDS for k in own):
        return own
    return dict(zip("123456789", answers, strict=False))
