"""The counts for each stretch of time, so that a report on any period only has to add them up.

The cases in a stretch grow as the square root of the number of cases. A period takes the stretches that lie
inside it, and counts again the cases of the two at most that its ends cut. Only a small stretch runs past
midnight in UTC, so a period of whole days has little or nothing to count again.

A snapshot holds the stretches in compressed blocks. A block is unpacked when it is first needed, and packed
again only after it has changed.
"""

from __future__ import annotations

import zlib
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache

import orjson
from pydantic import TypeAdapter

from folkmoot.reporting.counts import Stretch, joined

# A report shows its figures over time in about this many steps at most.
_STEPS = 64
_BLOCK = 16
_DAY = 86_400
# The most cases in a stretch that runs past midnight.
_SMALL = 100


@dataclass(slots=True)
class _Index:
    """`size` is the number of cases that fills a stretch, and `earlier` counts those before the last one."""

    size: int = 25
    earlier: int = 0
    starts: list[float] = field(default_factory=list)


@cache
def _block_type() -> TypeAdapter[list[Stretch]]:
    return TypeAdapter(list[Stretch])


def to_json(value: object) -> bytes:
    return orjson.dumps(value, default=vars, option=orjson.OPT_NON_STR_KEYS)


class Timeline:
    """The stretches in order of time. They do not overlap."""

    def __init__(self, snapshot: bytes | None = None) -> None:
        self._index = _Index()
        # Each block is in one of these two, or in both, by its number.
        self._packed: dict[int, bytes] = {}
        self._unpacked: dict[int, list[Stretch]] = {}
        # The sums of several stretches, by how many are joined and by the number of the group.
        self._sums: dict[int, dict[int, Stretch]] = {}
        # The stretches whose block in `_packed` and whose sums are out of date.
        self._changed: set[int] = set()
        if snapshot is not None:
            self._restore(snapshot)

    def __len__(self) -> int:
        return len(self._index.starts)

    def __iter__(self) -> Iterator[Stretch]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, place: int) -> Stretch:
        number = place // _BLOCK
        if (block := self._unpacked.get(number)) is None:
            block = self._unpacked[number] = _block_type().validate_json(
                zlib.decompress(self._packed[number])
            )
        return block[place % _BLOCK]

    def snapshot(self) -> bytes:
        self._drop_outdated()
        for number, block in self._unpacked.items():
            if number not in self._packed:
                self._packed[number] = zlib.compress(to_json(block), 3)
        blocks = [block for _, block in sorted(self._packed.items())]
        packed = b"".join(blocks)
        return to_json([self._index, list(map(len, blocks)), zlib.crc32(packed)]) + b"\n" + packed

    def _restore(self, snapshot: bytes) -> None:
        head, _, packed = snapshot.partition(b"\n")
        index, lengths, checksum = orjson.loads(head)
        if zlib.crc32(packed) != checksum:  # found now, the damage is repaired by reading the log again
            raise ValueError("The counts in the snapshot are damaged.")
        self._index, offset = _Index(**index), 0
        for number, length in enumerate(lengths):
            self._packed[number] = packed[offset : offset + length]
            offset += length

    def _drop_outdated(self) -> None:
        for place in self._changed:
            self._packed.pop(place // _BLOCK, None)
            for step, sums in self._sums.items():
                sums.pop(place // step, None)
        self._changed.clear()

    def to_change(self, at: float) -> Stretch:
        """The stretch that counts a case submitted at this time. The caller may change its counts."""
        starts = self._index.starts
        if not starts:
            return self._append(Stretch(at, at))
        place = last = len(starts) - 1
        if at < starts[last]:
            place = max(0, bisect_right(starts, at) - 1)
        stretch = self[place]
        if at > stretch.end:
            size = self._index.size
            if place == last and stretch.cases >= (
                size if _one_day(stretch.start, at) else min(size, _SMALL)
            ):
                return self._follow(stretch, at)
            stretch.end = at
        elif at < stretch.start:
            starts[place] = stretch.start = at
        self._changed.add(place)
        return stretch

    def _follow(self, last: Stretch, at: float) -> Stretch:
        index = self._index
        index.earlier += last.cases
        if index.earlier >= index.size * max(_STEPS, index.size):
            self._join_pairs()
        # A new day's stretch starts at midnight, so that it also takes that day's cases that are judged late.
        return self._append(Stretch(at if _one_day(last.end, at) else at // _DAY * _DAY, at))

    def _append(self, stretch: Stretch) -> Stretch:
        place = len(self)
        self._unpacked.setdefault(place // _BLOCK, []).append(stretch)
        self._index.starts.append(stretch.start)
        self._changed.add(place)
        return stretch

    def _join_pairs(self) -> None:
        waiting = list(self)[::-1]
        self._index.size *= 2
        self._index.starts, self._packed, self._unpacked, self._sums = [], {}, {}, {}
        self._changed.clear()
        while waiting:
            one = waiting.pop()
            if waiting and (_one_day(one.start, waiting[-1].end) or one.cases + waiting[-1].cases <= _SMALL):
                one = joined([one, waiting.pop()])
            self._append(one)

    def within(self, start: float, end: float) -> list[Stretch]:
        """The stretches that lie wholly in this period, joined if there are many.

        They are copies that later cases do not change. Reports share them, so the caller must not either.
        """
        self._drop_outdated()
        first, stop, step = bisect_left(self._index.starts, start), bisect_left(self._index.starts, end), 1
        if first < stop and self[stop - 1].end >= end:
            stop -= 1
        if first >= stop:
            return []
        while stop - first > step * _STEPS:
            step *= 2
        sums, found = self._sums.setdefault(step, {}), []
        for number in range(first // step, (stop - 1) // step + 1):
            group = range(number * step, min((number + 1) * step, len(self)))
            if group.start < first or group.stop > stop:
                found.append(joined([self[place] for place in group if first <= place < stop]))
                continue
            if number not in sums:
                sums[number] = joined([self[place] for place in group])
            found.append(sums[number])
        return found

    def cut_by(self, start: float, end: float) -> list[Stretch]:
        """The stretches, two at most, that lie partly in this period."""
        before = [(bisect_left(self._index.starts, at) - 1, at) for at in (start, end)]
        places = {place for place, at in before if place >= 0 and at <= self[place].end}
        return [self[place] for place in sorted(places)]


def _one_day(first: float, second: float) -> bool:
    return first // _DAY == second // _DAY
