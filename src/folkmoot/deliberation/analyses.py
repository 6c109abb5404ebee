"""Analyses: votes with an author and a problem. One author counts once on a problem."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Generic, Protocol, TypeVar

from folkmoot.errors import InputError
from folkmoot.models import Name, Share, Text, Vote, normalise
from folkmoot.ranges import NON_NEGATIVE
from folkmoot.tally import fill_confidences, spelling

UNNAMED = "problem"

Weights = Mapping[str, float] | None


class Analysis(Vote):
    """One author's position on one problem, with the argument for it.

    `text` is what the author concludes, and `reasoning` is why. `quality`, if given, is used in place of
    the score from `argument_quality`.
    """

    author: Name
    problem: Name = UNNAMED
    text: Text = ""
    caveats: tuple[Text, ...] = ()
    quality: Share | None = None

    @property
    def argument(self) -> str:
        """All that the author wrote for the position."""
        return "\n".join(dict.fromkeys(filter(None, (self.text, self.reasoning))))


class _Authored(Protocol):
    """Anything that has an author and is about a problem."""

    @property
    def author(self) -> str: ...

    @property
    def problem(self) -> str: ...


_Entry = TypeVar("_Entry", bound=_Authored)


class Collection(Generic[_Entry]):
    """Entries by author and problem. A later entry for the same pair replaces the earlier one."""

    holds: type[_Entry]

    def __init__(self, entries: Iterable[_Entry] = ()) -> None:
        self._problems: dict[str, dict[str, _Entry]] = {}
        for entry in entries:
            self.add(entry)

    def add(self, entry: _Entry) -> None:
        if not isinstance(entry, self.holds):
            raise InputError(f"Expected {self.holds.__name__} values, not a {type(entry).__name__}.")
        self._problems.setdefault(entry.problem, {})[entry.author] = entry

    @property
    def problems(self) -> list[str]:
        return sorted(self._problems)

    def on(self, problem: str) -> list[_Entry]:
        """The entries on one problem, in order of author."""
        entries = self._problems.get(problem, {})
        return [entries[author] for author in sorted(entries)]

    def by(self, author: str) -> list[_Entry]:
        """The entries by one author, in order of problem."""
        return [entry for problem in self.problems if (entry := self._problems[problem].get(author))]

    def __iter__(self) -> Iterator[_Entry]:
        return (entry for problem in self.problems for entry in self.on(problem))

    def __len__(self) -> int:
        return sum(map(len, self._problems.values()))


class Analyses(Collection[Analysis]):
    """A collection of analyses, which can be looked up by problem or by author."""

    holds = Analysis


class Selection:
    """The analyses that count on one problem, in order of author, with each position spelled one way."""

    def __init__(self, problem: str, analyses: list[Analysis], key: Callable[[str], str]) -> None:
        spellings: dict[str, list[str]] = {}
        for analysis in analyses:
            if analysis.position:
                spellings.setdefault(key(analysis.position), []).append(analysis.position)
        self._key = key
        self._names = {side: spelling(written) for side, written in spellings.items()}
        self.problem = problem
        self.analyses = [one.replace(position=self.side(one.position)) for one in analyses]
        self.voters = [analysis for analysis in self.analyses if analysis.position]
        filled = fill_confidences([voter.confidence for voter in self.voters])
        self.confidence = {voter.author: value for voter, value in zip(self.voters, filled, strict=True)}

    def __iter__(self) -> Iterator[Analysis]:
        return iter(self.analyses)

    def side(self, position: str | None) -> str | None:
        """A position as the analyses spell it."""
        return position and self._names.get(self._key(position), position)

    def weights(self, given: Weights) -> dict[str, float]:
        """Each voter's weight. A voter who is not given one has weight 1."""
        weights = {voter.author: (given or {}).get(voter.author, 1.0) for voter in self.voters}
        for author, weight in weights.items():
            NON_NEGATIVE.check(f"The weight of {author!r}", weight)
        return weights


def select(
    analyses: Iterable[Analysis], problem: str | None = None, key: Callable[[str], str] = normalise
) -> Selection:
    """The analyses of one problem. `problem` may be left out when they are all about the same one."""
    if isinstance(analyses, Selection) and problem in (None, analyses.problem):
        return analyses
    held = Analyses(analyses)
    if problem is None:
        if len(held.problems) > 1:
            raise InputError(
                f"These analyses are about {len(held.problems)} problems. Name one as `problem`."
            )
        (problem,) = held.problems or [UNNAMED]
    return Selection(problem, held.on(problem), key)
