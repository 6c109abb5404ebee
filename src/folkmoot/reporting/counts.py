"""The sums that a report is made from. Any two of the same type can be added with `absorb`."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple


@dataclass(slots=True)
class Band:
    """Cases with about the same chance of a check. `lost` checks have no blind answer, and never will."""

    alone: int = 0
    right: int = 0
    right_odds: float = 0.0
    wrong: int = 0
    wrong_odds: float = 0.0
    lost: int = 0
    lost_odds: float = 0.0


@dataclass(slots=True)
class Work:
    """What one agent was asked to do. `priced` counts the ballots whose cost is known.

    Of its votes between `compared` answers, `firsts` went to the one shown first, and `fair_firsts` would
    have without any bias.
    """

    asked: int = 0
    skipped: int = 0
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float = 0.0
    priced: int = 0
    compared: int = 0
    firsts: int = 0
    fair_firsts: float = 0.0
    failures: dict[str, int] = field(default_factory=dict)


@dataclass(slots=True)
class Agreement:
    """One voter beside people's answers: three plain counts, three weighted sums, and the squared weights."""

    agreed: int = 0
    answered: int = 0
    upheld: int = 0
    voted: float = 0.0
    right: float = 0.0
    panel_right: float = 0.0
    squares: float = 0.0


@dataclass(slots=True)
class Group:
    """The cases that could be decided alone, or those that could not.

    `weight` is the number of cases that the answered ones stand for. `voters` and `misses` are weighted
    sums, over those, of how many agents voted and how many of them were wrong. `agreement` is keyed by an
    agent's name and version with a line break between them, and `text` is the same for the text model.
    """

    cases: int = 0
    weight: float = 0.0
    panel_right: float = 0.0
    voters: float = 0.0
    misses: float = 0.0
    voters_squared: float = 0.0
    misses_squared: float = 0.0
    voters_by_misses: float = 0.0
    agreement: dict[str, Agreement] = field(default_factory=dict)
    text: Agreement = field(default_factory=Agreement)


@dataclass(slots=True)
class Category:
    """Some cases, split by whether they could be decided alone (`easy`) or not (`hard`)."""

    alone: int = 0
    easy: Group = field(default_factory=Group)
    hard: Group = field(default_factory=Group)


@dataclass(slots=True)
class Option:
    """The cases decided `alone` as one option, and the number of reviews in which a person chose it.

    The mappings are keyed by the right answer: `checked` has the odds of the spot checks that recommended
    this option, `sampled` the answers in drawn samples, and `known` all decisions shown to be wrong.
    """

    alone: int = 0
    reviewed: int = 0
    checked: dict[str, float] = field(default_factory=dict)
    checked_squares: float = 0.0
    sampled: dict[str, int] = field(default_factory=dict)
    known: dict[str, int] = field(default_factory=dict)


@dataclass(slots=True)
class Counts:
    """All the sums for some cases.

    Attributes:
        hidden: The open blind reviews. They add nothing that depends on their votes.
        known: The cases decided alone whose latest label differs from the decision.
        volunteered: Those of them that no blind answer found, such as corrections and later outcomes.
        overruled: Those of them whose decision was corrected.
        forecast, forecast_cases: The errors that the policy expected, and on how many decisions.
        undone: Spot checks that a second verdict undid. Their cases no longer show that they were checks.
    """

    cases: int = 0
    alone: int = 0
    hidden: int = 0
    known: int = 0
    volunteered: int = 0
    overruled: int = 0
    forecast: float = 0.0
    forecast_cases: int = 0
    without_agents: int = 0
    shadow: int = 0
    shadow_answered: int = 0
    shadow_wrong: int = 0
    upheld: int = 0
    statuses: dict[str, int] = field(default_factory=dict)
    reasons: dict[str, int] = field(default_factory=dict)
    bands: dict[int, Band] = field(default_factory=dict)
    undone: dict[int, Band] = field(default_factory=dict)
    work: dict[str, Work] = field(default_factory=dict)
    hidden_work: dict[str, Work] = field(default_factory=dict)
    options: dict[str, Option] = field(default_factory=dict)
    whole: Category = field(default_factory=Category)


@dataclass(slots=True)
class Stretch:
    """The cases submitted from `start` to `end`.

    `scopes` is keyed by their task and their run with a tab between them; either may be empty.
    """

    start: float
    end: float
    cases: int = 0
    scopes: dict[str, Counts] = field(default_factory=dict)


class Span(NamedTuple):
    """Some of a stretch's scopes, added up."""

    start: float
    end: float
    counts: Counts


_NUMBERS = (int, float)


def absorb(total: Any, part: Any, scale: float = 1) -> None:
    """Add every number in `part` to its place in `total`, which has the same type."""
    if type(part) is dict:
        for key, value in part.items():
            if type(value) in _NUMBERS:
                total[key] = total.get(key, 0) + value * scale
            else:
                absorb(total.get(key) or total.setdefault(key, type(value)()), value, scale)
        return
    for name in part.__slots__:
        if value := getattr(part, name):
            if type(value) in _NUMBERS:
                setattr(total, name, getattr(total, name) + value * scale)
            else:
                absorb(getattr(total, name), value, scale)


def added(parts: Iterable[Counts]) -> Counts:
    """The sum of these counts. It may be one of them, so do not change it."""
    parts = list(parts)
    if len(parts) == 1:
        return parts[0]
    total = Counts()
    for part in parts:
        absorb(total, part)
    return total


def joined(stretches: list[Stretch]) -> Stretch:
    """One stretch in place of several that follow each other."""
    total = Stretch(stretches[0].start, stretches[-1].end, sum(stretch.cases for stretch in stretches))
    for stretch in stretches:
        absorb(total.scopes, stretch.scopes)
    return total


def share(part: float, whole: float) -> float | None:
    """None if there is no whole. A weighted sum keeps a trace of what was added and taken away again."""
    return min(1.0, max(0.0, part / whole)) if whole > 1e-6 else None
