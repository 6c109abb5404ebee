"""The rule of evidence: what each kind of label is worth. The policy, trust and the report all ask here."""

from __future__ import annotations

from typing import Literal, NamedTuple

from folkmoot.events import Change
from folkmoot.models import Case

Source = Literal["blind", "shown", "correction", "outcome", "run", "history", "sample", "second"]


class Worth(NamedTuple):
    """One row of the rule.

    `teaches` is the label's weight when the scorer is fitted. `earns` says whether it counts towards
    automation in its case's scope; a label that does not can still take automation away. `measures` says
    which estimate of the error it enters.
    """

    teaches: float
    earns: Literal["yes", "on_probation", "no"]
    measures: Literal["by_chance_drawn", "known_error", "its_run", "its_sample", "reviewers", "nothing"]


WORTH: dict[Source, Worth] = {
    # A blind answer to a live case.
    "blind": Worth(1.0, "yes", "by_chance_drawn"),
    # People tend to adopt the advice that they see, so an answer with the votes on show is discounted.
    "shown": Worth(0.5, "no", "nothing"),
    # Corrections and later outcomes are no random sample: they come where somebody looked or complained.
    "correction": Worth(1.0, "no", "known_error"),
    "outcome": Worth(1.0, "no", "known_error"),
    # A blind answer on a run's row. Its scope is that run.
    "run": Worth(1.0, "yes", "its_run"),
    # History may be rosier than live traffic, and a new prompt may have been fitted to old cases.
    "history": Worth(1.0, "on_probation", "nothing"),
    # A blind answer in a sample drawn from the cases decided alone.
    "sample": Worth(1.0, "yes", "its_sample"),
    # A second reviewer's blind answer.
    "second": Worth(0.0, "no", "reviewers"),
}


class Label(NamedTuple):
    """What somebody says the right answer to a case is. `replaces` is the label that it overrules, if any."""

    decision: str
    source: Source
    replaces: str | None = None

    @property
    def worth(self) -> Worth:
        return WORTH[self.source]


def label_of(change: Change) -> Label | None:
    """The label that this change gives its case, if it gives one."""
    answer, case = change.event.answer, change.case
    if answer is None:
        return None
    if change.event.kind == "corrected":
        overruled = case.answers[-2].decision if len(case.answers) > 1 else None
        return Label(answer.decision, "correction", overruled)
    if not answer.blind:
        return Label(answer.decision, "shown")
    return Label(answer.decision, "run" if case.run else "blind")


class Scope(NamedTuple):
    """Where automation is earned and errors are counted: one run, or the live cases of one task."""

    kind: Literal["task", "run"]
    name: str


def scope_of(case: Case) -> Scope:
    """Items with no task share the task named ""."""
    return Scope("run", case.run) if case.run else Scope("task", case.item.task or "")
