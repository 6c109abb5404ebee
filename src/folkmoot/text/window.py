"""The cases that one task's text model learns from, and when it is refitted.

Refits are counted in events, and never depend on a text or on a fit's result. So every process has the same
model at the same place in the log, also one that reads the log after a case was erased.
"""

from __future__ import annotations

from collections import OrderedDict
from dataclasses import dataclass, field
from typing import Any

from folkmoot.text.excerpt import Example, Excerpt
from folkmoot.text.limits import LEAST_ANSWERS, MOST_ANSWERS, most_examples

# A refit is due when the answers have grown by a tenth. Its cost grows with the square of their number, so
# from a few hundred answers on, the gap does too.
ANSWER_GROWTH = 0.1
SQUARED_ANSWERS_PER_NEW_ONE = 3_000
NEW_ANSWERS = (10, 1_000)
# One is also due when the cases with votes have grown by half.
CASE_GROWTH = 0.5
NEW_CASES = (50, 20_000)
# A refit of n examples takes effect n cubed over this many events later, which gives it time to finish.
_CUBED_EXAMPLES_PER_EVENT = 6_000_000
# A young task's model improves quickly, so after m events the delay is at most m squared over this.
_SQUARED_AGE_PER_EVENT = 30_000


@dataclass(slots=True, eq=False)
class Entry:
    """One case. A snapshot has no `content`, so that is None until it has been read from the store again."""

    case_id: str
    answer: str | None
    weight: float
    votes: tuple[str, ...]
    stands_for: float = 1.0
    erased: bool = False
    content: tuple[Excerpt, tuple[str, ...]] | None = None

    @property
    def example(self) -> Example | None:
        return self.content and Example(*self.content, self.answer, self.weight, self.votes, self.stands_for)


Entries = dict[str, Entry]


@dataclass(eq=False)
class Window:
    """A task's newest cases, by id.

    Attributes:
        current: What the model in force is fitted on.
        coming: What its successor is fitted on, which takes over after `events_to_wait`.
    """

    answered: OrderedDict[str, Entry] = field(default_factory=OrderedDict)
    voted: OrderedDict[str, Entry] = field(default_factory=OrderedDict)
    current: Entries = field(default_factory=dict)
    coming: Entries = field(default_factory=dict)
    events_to_wait: int = 0
    answers: int = 0
    cases: int = 0
    answers_due: int = LEAST_ANSWERS
    cases_due: int = 0
    most_options: int = 0

    def add(self, entry: Entry, options: int) -> None:
        """`options` is how many the case has."""
        self.most_options = max(self.most_options, options)
        self.voted.pop(entry.case_id, None)
        if entry.answer is None:
            self.cases += 1
            self.voted[entry.case_id] = entry
        else:
            self.answers += 1
            self.answered[entry.case_id] = entry
            if len(self.answered) > MOST_ANSWERS:
                self.answered.popitem(last=False)
        if len(self.answered) + len(self.voted) > most_examples(len(self.answered), self.most_options):
            self.voted.popitem(last=False)
        if self.coming:
            self.events_to_wait -= 1
        elif self.answers >= self.answers_due or 0 < self.cases_due <= self.cases:
            self.coming = {**self.voted, **self.answered}
            to_finish = len(self.coming) ** 3 // _CUBED_EXAMPLES_PER_EVENT
            longest = (self.cases + self.answers) ** 2 // _SQUARED_AGE_PER_EVENT
            self.events_to_wait = 1 + min(to_finish, longest)
            gap = max(ANSWER_GROWTH * self.answers, self.answers**2 / SQUARED_ANSWERS_PER_NEW_ONE)
            self.answers_due = self.answers + _within(NEW_ANSWERS, gap)
            self.cases_due = self.cases + _within(NEW_CASES, CASE_GROWTH * self.cases)
        if self.coming and not self.events_to_wait:
            self.current, self.coming = self.coming, {}

    def erase(self, case_id: str) -> None:
        """The case keeps its place, empty. A set that held it is replaced by a copy, and so fitted anew."""
        for entries in self._parts:
            if entry := entries.get(case_id):
                entry.erased, entry.content = True, None
        if case_id in self.current:
            self.current = dict(self.current)
        if case_id in self.coming:
            self.coming = dict(self.coming)

    @property
    def _parts(self) -> tuple[Entries, ...]:
        return self.answered, self.voted, self.current, self.coming

    def saved(self) -> list[Any]:
        """Ids, answers and counts, with nothing that derives from a text."""
        entries = list(dict.fromkeys([entry for part in self._parts for entry in part.values()]))
        places = {entry: place for place, entry in enumerate(entries)}
        return [
            [(e.case_id, e.answer, e.weight, e.votes, e.stands_for, e.erased) for e in entries],
            [[places[entry] for entry in part.values()] for part in self._parts],
            [
                self.events_to_wait,
                self.answers,
                self.cases,
                self.answers_due,
                self.cases_due,
                self.most_options,
            ],
        ]

    @classmethod
    def restored(cls, saved: list[Any]) -> Window:
        rows, parts, counts = saved
        entries = [
            Entry(id, answer, weight, tuple(votes), *rest) for id, answer, weight, votes, *rest in rows
        ]
        answered, voted, current, coming = ({entries[n].case_id: entries[n] for n in part} for part in parts)
        return cls(OrderedDict(answered), OrderedDict(voted), current, coming, *counts)


def _within(bounds: tuple[int, int], count: float) -> int:
    return min(bounds[1], max(bounds[0], round(count)))
