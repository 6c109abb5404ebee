"""What people have done to a case, as its page lists it."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from folkmoot.events import Change
from folkmoot.models import Case

# The steps of the voting are left out, since the votes themselves are on the page.
_WORDS = {
    "submitted": "Submitted",
    "decided": "Decided by the panel",
    "escalated": "Sent to review",
    "revealed": "Votes revealed",
    "retried": "Failed agents asked again",
    "resolved": "Answered",
    "corrected": "Corrected",
    "sampled": "Drawn for a sample",
    "checked": "Checked",
    "unchecked": "Left unchecked",
    "reported": "Outcome reported",
    "cancelled": "Cancelled",
    "expired": "Expired",
    "erased": "Erased",
}
# A history of nothing but these would only repeat the case's status.
_ROUTINE = ("submitted", "decided", "escalated")


class Entry(NamedTuple):
    what: str
    who: str | None
    at: datetime
    decision: str | None = None
    blind: bool = False
    note: str = ""


def history(changes: Sequence[Change], shown: Case) -> list[Entry]:
    """The entries that go with `shown`, the case as its viewer may see it."""
    if shown.hidden and shown.status == "review":
        return []  # even the times would tell a spot check or a sample from a disagreement
    if shown.hidden or shown.status != changes[-1].case.status:
        changes = [each for each in changes if each.event.kind in ("submitted", "revealed", "retried")]
    if all(each.event.kind in _ROUTINE or each.event.kind not in _WORDS for each in changes):
        return []
    # Of an erased open answer only a digest is left.
    readable = bool(shown.item.options) or not shown.erased
    # Erasing a case again changes nothing in it.
    changes = [each for each in changes if not (each.before and each.before.erased)]
    entries = [_entry(change) for change in changes if change.event.kind in _WORDS]
    return entries if readable else [entry._replace(decision=None) for entry in entries]


def _entry(change: Change) -> Entry:
    event = change.event
    what = _WORDS[event.kind]
    if answer := event.answer:
        return Entry(what, answer.reviewer, event.at, answer.decision, answer.blind, answer.note)
    if check := event.check:
        return Entry(what, check.by, event.at, check.decision, check.blind, check.note)
    decision = change.case.decision if event.kind == "decided" else None
    return Entry(what, event.actor, event.at, decision, note=event.note or "")
