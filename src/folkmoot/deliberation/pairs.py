"""Compare every text with every other, and group the linked ones, in memory that grows with the texts."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Row = NDArray[np.float64]


class Overlaps:
    """An index from each word to the texts that hold it."""

    def __init__(self, texts: Sequence[frozenset[str]]) -> None:
        holders: dict[str, list[int]] = {}
        for number, text in enumerate(texts):
            for word in text:
                holders.setdefault(word, []).append(number)
        self._texts = texts
        self._holders = {word: np.array(numbers) for word, numbers in holders.items() if len(numbers) > 1}
        self.sizes = np.array([len(text) for text in texts])

    def row(self, number: int) -> Row:
        """One text's Jaccard index with each of the others."""
        holders = [self._holders[word] for word in self._texts[number] if word in self._holders]
        if not holders:
            return np.zeros(len(self._texts))
        shared = np.bincount(np.concatenate(holders), minlength=len(self._texts))
        overlaps: Row = shared / (self.sizes + self.sizes[number] - shared)
        return overlaps


class Group(NamedTuple):
    """Texts that are joined to each other by links, directly or through others."""

    members: list[int]
    closest: tuple[int, int]


def linked(count: int, strengths: Callable[[int], Row]) -> list[Group]:
    """The sets of two or more that links join. `strengths(n)` is 0 or more where n has a link, else -1."""
    labels = np.arange(count)
    best: dict[int, tuple[float, int]] = {}
    for number in range(count):
        row = strengths(number)
        row[number] = -1
        nearest = int(row.argmax())
        if row[nearest] >= 0:
            best[number] = float(row[nearest]), nearest
            joined = labels[row >= 0]
            if (joined != labels[number]).any():
                labels[np.isin(labels, joined)] = labels[number]
    members: dict[int, list[int]] = {}
    for number in best:
        members.setdefault(int(labels[number]), []).append(number)
    firsts = [max(numbers, key=lambda number: best[number][0]) for numbers in members.values()]
    return [
        Group(group, (first, best[first][1])) for group, first in zip(members.values(), firsts, strict=True)
    ]
