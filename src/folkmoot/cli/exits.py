"""Exit codes."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from folkmoot.models import Case

DONE = 0
FAILED = 1
USAGE = 2
NEEDS_PERSON = 3


def exit_code(case: Case) -> int:
    """The code for a case that the agents were just asked about. It needs the whole case."""
    if case.decision is not None:
        return DONE
    # With save_calls, the text model may send a case to review before any agent is asked.
    asked = [ballot for ballot in case.ballots if ballot.state != "skipped"]
    answered = any(ballot.vote for ballot in asked) or (case.text_scores and not asked)
    return NEEDS_PERSON if case.status == "review" and answered else FAILED
