"""The rule of evidence: what each kind of label is worth. The policy, trust and the report all ask here."""

from __future__ import annotations

from typing import Literal, NamedTuple

from folkmoot.events import Change
from folkmoot.models import Answer, Case, Check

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

    @property
    def sampled(self) -> bool:
        """Whether it is an independent answer that an estimate of the error may count."""
        return self.worth.measures in ("by_chance_drawn", "its_run", "its_sample")


def label_of(change: Change) -> Label | None:
    """The label that this change gives its case, if it gives one."""
    answer, check = change.event.answer, change.event.check
    if check and check.source == "second":
        return Label(check.decision, "second")
    return labels_of(change.case)[-1] if answer or check else None


def labels_of(case: Case) -> list[Label]:
    """What has been said to be the case's right answer, oldest first.

    A second reviewer's answer is left out: it measures the reviewers, and overrules nothing.
    """
    given: list[Answer | Check] = list(case.answers)
    for check in reversed(case.checks):
        if check.source != "second":
            given.insert(check.after_answers, check)
    labels: list[Label] = []
    for answer in given:
        if isinstance(answer, Check):
            source: Source = answer.source if answer.blind or answer.source == "outcome" else "shown"
            labels.append(Label(answer.decision, source, labels[-1].decision if labels else None))
        elif labels:
            labels.append(Label(answer.decision, "correction", labels[-1].decision))
        elif case.history:
            labels.append(Label(answer.decision, "history"))
        elif case.verdict and case.verdict.automatic:
            labels.append(Label(answer.decision, "correction"))
        else:
            labels.append(
                Label(answer.decision, ("run" if case.run else "blind") if answer.blind else "shown")
            )
    return labels


def measured_right(case: Case, recommendation: str | None) -> bool | None:
    """Whether the case's labels show the recommendation to be right. None if they cannot measure it.

    A correction is made with the votes in sight, so it can count against the panel but never for it.
    """
    labels = labels_of(case)
    if not (labels and labels[0].sampled):
        return None
    key = case.item.key
    if recommendation is None or key(labels[-1].decision) != key(recommendation):
        return False
    return True if key(labels[0].decision) == key(recommendation) else None


class Scope(NamedTuple):
    """Where automation is earned and errors are counted: one run, or the live cases of one task."""

    kind: Literal["task", "run"]
    name: str


def scope_of(case: Case) -> Scope:
    """Items with no task share the task named ""."""
    return Scope("run", case.run) if case.run else Scope("task", case.item.task or "")
