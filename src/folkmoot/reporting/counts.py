"""The sums that a report is made from. Their size does not grow with the number of cases."""

from __future__ import annotations

from dataclasses import dataclass, field

# It cannot be the key of a real category, which has no line break.
OTHER_CATEGORIES = "\n"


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
class Stretch:
    """The cases submitted from `start` until the next stretch starts. `hidden` are open blind reviews."""

    start: float
    end: float
    cases: int = 0
    alone: int = 0
    hidden: int = 0
    bands: dict[int, Band] = field(default_factory=dict)


@dataclass(slots=True)
class Work:
    """What one agent was asked to do. `priced` counts the ballots whose cost is known."""

    asked: int = 0
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float = 0.0
    priced: int = 0
    failures: dict[str, int] = field(default_factory=dict)


@dataclass(slots=True)
class Agreement:
    """One agent's votes beside people's answers: three plain counts, then three weighted sums."""

    agreed: int = 0
    answered: int = 0
    upheld: int = 0
    voted: float = 0.0
    right: float = 0.0
    panel_right: float = 0.0


@dataclass(slots=True)
class Group:
    """Within a category, the cases that could be decided alone, or those that could not.

    `weight` is the number of cases that the answered ones stand for. `voters` and `misses` are weighted
    sums, over those, of how many agents voted and how many of them were wrong.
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


@dataclass(slots=True)
class Category:
    alone: int = 0
    easy: Group = field(default_factory=Group)
    hard: Group = field(default_factory=Group)


@dataclass(slots=True)
class Counts:
    """An agent is keyed by its name and version, with a line break between them.

    A category is keyed by its task and its `category_key`, with a tab between them. `spellings` has the
    first spelling of each.
    """

    policy: str | None = None
    statuses: dict[str, int] = field(default_factory=dict)
    reasons: dict[str, int] = field(default_factory=dict)
    stretch_size: int = 25
    stretches: list[Stretch] = field(default_factory=list)
    categories: dict[str, Category] = field(default_factory=dict)
    spellings: dict[str, str] = field(default_factory=dict)
    work: dict[str, Work] = field(default_factory=dict)
    hidden_work: dict[str, Work] = field(default_factory=dict)
    # Whether the calls made on a blind review could show how the votes fell.
    uneven_work: bool = False
    pooled: int = 0
    overruled: int = 0
    shadow: int = 0
    shadow_answered: int = 0
    shadow_wrong: int = 0
    upheld: int = 0
    upheld_cases: list[str] = field(default_factory=list)
    # Spot checks that are being judged again, by case id, with their first chance.
    reopened: dict[str, float] = field(default_factory=dict)


def absorb(total: object, part: object, scale: float = 1) -> None:
    """Add every number in `part` to its place in `total`, which has the same type."""
    if isinstance(total, dict) and isinstance(part, dict):
        for key, value in part.items():
            if isinstance(value, int | float):
                total[key] = total.get(key, 0) + value * scale
            else:
                absorb(total.setdefault(key, type(value)()), value, scale)
        return
    for name in part.__slots__:  # type: ignore[attr-defined]
        value = getattr(part, name)
        if isinstance(value, int | float):
            setattr(total, name, getattr(total, name) + value * scale)
        else:
            absorb(getattr(total, name), value, scale)
