"""The one weighted tally, for any number of options and for open answers."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, cast

# Shares that differ by less are equal: 0.1 + 0.2 against 0.3 is a tie.
TOLERANCE = 1e-9


class Tally(NamedTuple):
    """The result of adding up weighted votes.

    `sides` holds each position's weight, heaviest first. `leader` is None on a tie or when no vote has
    weight. `share` is the heaviest side's part of all the weight, and `margin` its lead over the next.
    """

    leader: str | None
    share: float
    margin: float
    sides: dict[str, float]

    def reaches(self, share: float) -> bool:
        return self.leader is not None and self.share >= share - TOLERANCE


def tally(weighted: Iterable[tuple[str, float]], key: Callable[[str], str] = str) -> Tally:
    """Add up (position, weight) pairs, in a way that their order cannot change.

    Positions with the same `key` form one side, named by its commonest spelling.
    """
    groups: dict[str, tuple[list[str], list[float]]] = {}
    for position, weight in weighted:
        if group := groups.get(side := key(position)):
            group[0].append(position)
            group[1].append(weight)
        else:
            groups[side] = [position], [weight]
    ranked = sorted([(-math.fsum(weights), spelling(names)) for names, weights in groups.values()])
    sides = {position: -weight for weight, position in ranked}
    total = math.fsum(sides.values())
    if total <= 0:
        return Tally(None, 0.0, 0.0, sides)
    share = -ranked[0][0] / total
    margin = share + ranked[1][0] / total if len(ranked) > 1 else share
    return Tally(ranked[0][1] if margin > TOLERANCE else None, share, margin, sides)


def spelling(spellings: Sequence[str]) -> str:
    """The commonest way in which one answer was written. Ties go to the shortest, then the first in order."""
    if spellings.count(spellings[0]) == len(spellings):
        return spellings[0]
    counts = Counter(spellings)
    return min(counts, key=lambda text: (-counts[text], len(text), text))


def fill_confidences(stated: Sequence[float | None]) -> list[float]:
    """Give a vote without a confidence the lowest one stated in its case, or 1 if none is stated."""
    if None not in stated:
        return cast("list[float]", list(stated))
    lowest = min([confidence for confidence in stated if confidence is not None], default=1.0)
    return [lowest if confidence is None else confidence for confidence in stated]


def has_quorum(voted: int, asked: int, quorum: int | None = None) -> bool:
    """Whether enough agents took a position. By default that is more than half of those asked."""
    return voted >= quorum if quorum else 2 * voted > asked
