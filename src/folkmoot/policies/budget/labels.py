"""The labelled cases that one task remembers."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from folkmoot.models import Case
from folkmoot.policies.budget.constants import MOST_LABELS
from folkmoot.policies.budget.votes import AgentVote, CaseVotes, Example
from folkmoot.policies.evidence import Label


class Labelled(NamedTuple):
    """One remembered case.

    Attributes:
        later_votes: What other versions of its agents have since said about it.
        own: It is a live case or history of this task, and not a run's row.
    """

    example: Example
    later_votes: tuple[AgentVote, ...] = ()
    own: bool = True


@dataclass
class Labels:
    """The newest labels of three kinds, by the hash of their case.

    Labels on safe-looking cases are few and costly, so they are kept apart, where neither the many on
    doubtful cases nor those of a large run can push them out.
    """

    safe: dict[int, Labelled] = field(default_factory=dict)
    doubtful: dict[int, Labelled] = field(default_factory=dict)
    outside: dict[int, Labelled] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.safe) + len(self.doubtful) + len(self.outside)

    def items(self) -> Iterator[tuple[int, Labelled]]:
        for kind in (self.outside, self.doubtful, self.safe):
            yield from kind.items()

    def get(self, key: int) -> Labelled | None:
        return self.safe.get(key) or self.doubtful.get(key) or self.outside.get(key)

    def add(self, key: int, labelled: Labelled, *, safe: bool) -> None:
        kind = self.outside if labelled.example.outside else self.safe if safe else self.doubtful
        kind[key] = labelled
        if len(kind) > MOST_LABELS:
            del kind[next(iter(kind))]

    def replace(self, key: int, labelled: Labelled) -> None:
        next(kind for kind in (self.safe, self.doubtful, self.outside) if key in kind)[key] = labelled

    def revise(self, revised: Callable[[Labelled], Example]) -> None:
        """Change every example. One that has no vote left is forgotten."""
        entries = [(key, one._replace(example=revised(one)), key in self.safe) for key, one in self.items()]
        self.safe, self.doubtful, self.outside = {}, {}, {}
        for key, labelled, safe in entries:
            if labelled.example.votes.can_be_scored:
                self.add(key, labelled, safe=safe)


def example_of(case: Case, case_votes: CaseVotes, label: Label) -> Example:
    """A label that earns no automation is marked with the recommendation, which may have shaped it."""
    advice = None
    if label.worth.earns == "no":
        advice = (label.source, case_votes.choice(case.recommendation) if case.recommendation else "")
    return Example(case_votes.votes, case_votes.choice(label.decision), label.worth.teaches, advice)


def revised(example: Example, answer: str, best: str) -> Example:
    """Apply a correction, unless it would erase an error that a blind answer found in the `best` choice."""
    return example if example.is_proof and answer == best else example._replace(answer=answer)
